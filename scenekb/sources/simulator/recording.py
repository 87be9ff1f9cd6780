"""A tour of a home, with the interface of a recording read from disk."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats, Pose
from scenekb.scene.frame import Frame
from scenekb.sources.simulator.home import Home
from scenekb.sources.simulator.renderer import STRUCTURE, Renderer, Rendering
from scenekb.sources.simulator.sensor import Sensor
from scenekb.sources.simulator.things import Thing

FRAME_PERIOD_NS = 500_000_000


class Walk(NamedTuple):
    """A person who walks in a straight line during some frames, and is absent from the others."""

    start_xy: tuple[float, float]
    end_xy: tuple[float, float]
    frames: range

    def person(self, index: int) -> Thing:
        x, y = np.linspace(self.start_xy, self.end_xy, len(self.frames))[self.frames.index(index)].tolist()
        dx, dy = np.subtract(self.end_xy, self.start_xy)
        return Thing("passer_by", "person", "red", (x, y, 0.0), math.degrees(math.atan2(-dx, dy)))


@dataclass(frozen=True, eq=False)
class SimulatedRecording:
    """Frames are rendered when asked for, and are the same each time."""

    home: Home
    tour: Sequence[Pose]  # each frame's true home_T_camera
    masks: Literal["none", "unlabelled", "labelled"] = "none"
    sensor: Sensor = field(default_factory=Sensor)
    world_T_home: Pose = field(default_factory=lambda: np.eye(4))
    walks: Sequence[Walk] = ()
    start_ns: int = 0
    noise_seed: int = 0

    format = "simulator"

    @property
    def frame_count(self) -> int:
        return len(self.tour)

    @property
    def up_world(self) -> Floats:
        return self.world_T_home[:3, 2]

    @property
    def skipped(self) -> Counter[str]:
        return Counter()

    @property
    def notes(self) -> list[str]:
        given = {"unlabelled": "instance masks", "labelled": "instance masks and labels"}.get(self.masks)
        return ["The scene is generated."] + ([f"The simulator supplies its true {given}."] if given else [])

    @cached_property
    def identity(self) -> str:
        content = {f.name: getattr(self, f.name) for f in fields(self)}
        content |= {name: np.round(content[name], 5).tolist() for name in ("tour", "world_T_home")}
        return hashlib.sha256(repr(content).encode()).hexdigest()[:12]

    def frames(self, wanted: Callable[[int, Pose], bool] | None = None) -> Iterator[tuple[int, Frame]]:
        for index, home_T_camera in enumerate(self.sensor.drifted(self.tour) if self.sensor.drift else self.tour):
            rng = np.random.default_rng((self.noise_seed, index))
            timestamp_ns = self.start_ns + index * FRAME_PERIOD_NS
            world_T_camera = self.world_T_home @ self.sensor.measured_pose(home_T_camera, rng)
            if wanted is None or wanted(timestamp_ns, world_T_camera):
                yield index, self._frame(index, timestamp_ns, world_T_camera, rng)

    def visible(self, index: int) -> dict[str, int]:
        """The ids of the things in a frame, each with its number of pixels."""
        rendering, things = self._render(index)
        shown, pixels = np.unique(rendering.things[rendering.things != STRUCTURE], return_counts=True)
        return {things[number].id: int(count) for number, count in zip(shown, pixels, strict=True)}

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self.home, self.sensor.camera)

    def _render(self, index: int) -> tuple[Rendering, tuple[Thing, ...]]:
        visitors = tuple(walk.person(index) for walk in self.walks if index in walk.frames)
        return self._renderer.render(self.tour[index], visitors), self.home.things + visitors

    def _frame(self, index: int, timestamp_ns: int, world_T_camera: Pose, rng: np.random.Generator) -> Frame:
        (color, depth_m, shown), things = self._render(index)
        masks, labels = None, {}
        if self.masks != "none":
            # Shuffled, so that a number says nothing about the same thing in another frame.
            order = np.random.default_rng(index).permutation(np.flatnonzero(np.bincount(shown.ravel() + 1)[1:]))
            numbers = np.zeros(len(things) + 1, np.uint16)
            numbers[order] = np.arange(1, len(order) + 1)
            masks = numbers.take(shown)
            labels = {int(numbers[i]): things[i].label for i in order if self.masks == "labelled"}
        camera, depth_m = self.sensor.camera, self.sensor.measured_depth(depth_m, rng)
        return Frame(timestamp_ns, color, depth_m, camera, camera, world_T_camera, masks=masks, mask_labels=labels)
