"""One fixed room and a short tour of it, for when a whole home costs too much."""

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.sources.simulator.arrangements import DINING, REFRIGERATOR, TRASH_CAN
from scenekb.sources.simulator.floor_plan import make_room
from scenekb.sources.simulator.furnishing import Furnisher
from scenekb.sources.simulator.home import Home
from scenekb.sources.simulator.things import upright_pose
from scenekb.sources.simulator.tour import look_at


def small_kitchen() -> tuple[Home, list[Pose]]:
    """A laid table with two chairs, a refrigerator and a trash can, seen in 15 frames."""
    rng = np.random.default_rng(0)
    furnisher = Furnisher(rng)
    placements = (DINING, 0.0, 0.0), (REFRIGERATOR, -1.5, -1.6), (TRASH_CAN, 1.3, -1.7)
    things = [t.carried(upright_pose((x, y, 0), 0)) for group, x, y in placements for t in furnisher.build(group)]
    home = Home((make_room(rng, "room_1", "kitchen", (-2.2, -2.0, 2.2, 1.8)),), (), tuple(things))
    arc = [(1.5 * np.cos(angle), 1.05 * np.sin(angle), 1.35) for angle in np.radians(np.linspace(-20, 200, 11))]
    tour = [look_at(position, (0.0, -0.1, 0.6)) for position in arc]
    tour += [look_at((x, y, 1.35), (-1.5, -1.3, 0.85)) for x, y in ((-1.6, 0.7), (-1.1, 0.9))]
    tour += [look_at((x, y, 1.35), (1.3, -1.7, 0.4)) for x, y in ((1.2, 0.2), (1.6, -0.3))]
    return home, tour
