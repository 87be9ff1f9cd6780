"""Seeded, furnished homes with ground truth, and RGB-D tours of them. See docs/reference/simulator.md."""

from scenekb.sources.simulator.home import Home, generate_home
from scenekb.sources.simulator.recording import SimulatedRecording, Walk
from scenekb.sources.simulator.sensor import Sensor
from scenekb.sources.simulator.small_kitchen import small_kitchen
from scenekb.sources.simulator.things import Thing
from scenekb.sources.simulator.tour import look_at, plan_tour

__all__ = [
    "Home",
    "Sensor",
    "SimulatedRecording",
    "Thing",
    "Walk",
    "generate_home",
    "look_at",
    "plan_tour",
    "small_kitchen",
]
