"""Places groups of things in a room, so that a robot can still reach every doorway and every group."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from scenekb.geometry.arrays import Pose
from scenekb.sources.simulator.arrangements import GROUPS, Group, Item
from scenekb.sources.simulator.catalog import kind_of
from scenekb.sources.simulator.floor_plan import Doorway, Room
from scenekb.sources.simulator.things import Thing, upright_pose

_AISLE_M = 0.72
_GAP_M = 0.15  # between two groups
_TRIES_PER_GROUP = 60
_TRIES_PER_ROOM = 40


class Furnisher:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._numbers: Counter[str] = Counter()

    def furnish(self, room: Room, doorways: list[Doorway]) -> list[Thing]:
        """A group is left out only if no arrangement tried has space for it."""
        groups = [(group, self.build(group)) for group in GROUPS[room.kind] if self._rng.random() < group.chance]
        best: list[list[Thing]] = []
        for _ in range(_TRIES_PER_ROOM):
            best = max(best, self._arrange(room, doorways, groups), key=len)
            if len(best) == len(groups):
                break
        return [thing for things in best for thing in things]

    def build(self, group: Group) -> list[Thing]:
        """The group's things in its own frame. Its furniture of one kind matches; what that holds differs."""
        shade = int(self._rng.integers(60))
        return [thing for item in group.items for thing in self._build(item, None, shade)]

    def _build(self, item: Item, holder: Thing | None, shade: int) -> Iterator[Thing]:
        self._numbers[item.label] += 1
        number, colors = self._numbers[item.label], kind_of(item.label).colors
        color = colors[(shade + (number if holder else 0)) % len(colors)]
        thing_id = f"{item.label.replace(' ', '_')}_{number}"
        thing = Thing(thing_id, item.label, color, (item.x, item.y, item.hung_at_m), item.yaw_deg)
        if holder:
            surface = upright_pose((*holder.position[:2], holder.surface_z), holder.yaw_deg)
            thing = replace(thing.carried(surface), holder=holder.id)
        yield thing
        for held in item.holds:
            yield from self._build(held, thing, shade)

    def _arrange(
        self, room: Room, doorways: list[Doorway], groups: list[tuple[Group, list[Thing]]]
    ) -> list[list[Thing]]:
        placed: list[list[Thing]] = []
        taken: list[shapely.Polygon] = []
        thresholds = [doorway.passage(0.8) for doorway in doorways]
        floor = shapely.union_all([room.outline, *thresholds])
        stops = [shapely.Point(doorway.center_xy) for doorway in doorways]
        for group, things in groups:
            extent = shapely.total_bounds([thing.footprint for thing in things])
            x0, y0, x1, y1 = extent
            outline_and_stop = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [(x0 + x1) / 2, y1 + _AISLE_M * 0.6]])
            for _ in range(_TRIES_PER_GROUP):
                pose = self._propose(room, extent, group.against_wall)
                points = outline_and_stop @ pose[:2, :2].T + pose[:2, 3]
                area, stop = shapely.Polygon(points[:4]), shapely.Point(points[4])
                is_clear = room.outline.contains(area) and not shapely.dwithin(area, taken + thresholds, _GAP_M).any()
                if is_clear and _joins(floor, [*taken, area], [*stops, stop]):
                    placed.append([thing.carried(pose) for thing in things])
                    taken.append(area)
                    stops.append(stop)
                    break
        return placed

    def _propose(self, room: Room, extent: tuple[float, float, float, float], against_wall: bool) -> Pose:
        """home_T_group, with the group's back towards one of the four walls."""
        quarter_turns = int(self._rng.integers(4))
        x0, y0, x1, y1 = room.outline.bounds
        half_width, half_depth = np.roll(((x1 - x0) / 2, (y1 - y0) / 2), quarter_turns)
        left, back, right, front = extent
        inset_m = 0.005 if against_wall else 0.3
        slack_x = 2 * (half_width - inset_m) - (right - left)
        slack_y = 0 if against_wall else 2 * (half_depth - inset_m) - (front - back)
        x, y = self._rng.random(2) * (slack_x, slack_y) + inset_m - (half_width + left, half_depth + back)
        return upright_pose(((x0 + x1) / 2, (y0 + y1) / 2, 0), 90 * quarter_turns) @ upright_pose((x, y, 0), 0)


def _joins(floor: shapely.Geometry, taken: list[shapely.Polygon], stops: list[shapely.Point]) -> bool:
    passable = floor.difference(shapely.union_all(taken)).buffer(-_AISLE_M / 2, quad_segs=3)
    return any(shapely.contains(part, stops).all() for part in shapely.get_parts(passable))
