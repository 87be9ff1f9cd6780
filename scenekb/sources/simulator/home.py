"""A furnished home and its ground truth, in the home frame: metres, Z up, the floor at 0."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
import shapely

from scenekb.errors import InvalidInput, Missing
from scenekb.geometry.box import Box
from scenekb.geometry.poses import invert
from scenekb.scene.graph import Edge
from scenekb.sources.simulator.catalog import kind_of
from scenekb.sources.simulator.floor_plan import Doorway, Room, generate_plan, walls_of
from scenekb.sources.simulator.furnishing import Furnisher
from scenekb.sources.simulator.things import Thing

MAX_ROOMS = 1000


@dataclass(frozen=True)
class Home:
    """An edit returns another home, and leaves this one as it is."""

    rooms: tuple[Room, ...]
    doorways: tuple[Doorway, ...]
    things: tuple[Thing, ...]

    def thing(self, thing_id: str) -> Thing:
        for thing in self.things:
            if thing.id == thing_id:
                return thing
        raise Missing(f"This home has no {thing_id!r}. Ids look like 'mug_1'; `Home.things` lists them.")

    def labelled(self, label: str) -> list[Thing]:
        return [thing for thing in self.things if thing.label == label]

    def room_of(self, thing: Thing) -> Room:
        return min(self.rooms, key=lambda room: room.outline.distance(thing.footprint.centroid))

    def things_in(self, room: Room) -> list[Thing]:
        return [self.things[index] for index in sorted(self._thing_index.query(room.outline, "intersects"))]

    def doorways_of(self, room: Room) -> list[Doorway]:
        return self._doorways_by_room[room.id]

    def walls_of(self, room: Room) -> list[Box]:
        return walls_of(room, self.doorways_of(room))

    @cached_property
    def _thing_index(self) -> shapely.STRtree:
        return shapely.STRtree([thing.footprint for thing in self.things])

    @cached_property
    def _doorways_by_room(self) -> dict[str, list[Doorway]]:
        return _by_room(self.doorways)

    @property
    def relations(self) -> list[Edge]:
        containers = {thing.id for thing in self.things if thing.is_container}
        return [Edge(t.id, "IN" if t.holder in containers else "ON", t.holder) for t in self.things if t.holder]

    def obstacles_in(self, room: Room) -> shapely.Geometry:
        """Seen from above: the room's walls, and its things."""
        walls = [shapely.box(*wall.min[:2], *wall.max[:2]) for wall in self.walls_of(room) if wall.min[2] == 0]
        return shapely.union_all(walls + [thing.footprint for thing in self.things_in(room)])

    @cached_property
    def obstacles(self) -> shapely.Geometry:
        return shapely.union_all([self.obstacles_in(room) for room in self.rooms])

    def without(self, thing_id: str) -> "Home":
        """What it holds goes with it."""
        gone = self._with_load(thing_id)
        return replace(self, things=tuple(thing for thing in self.things if thing.id not in gone))

    def adding(
        self, label: str, xy: tuple[float, float] | None = None, on: str | None = None, color: str | None = None
    ) -> "Home":
        """The new thing is the last of `things`. It is placed as by `moving`."""
        taken = {thing.id for thing in self.things}
        thing_id = next(name for n in count(1) if (name := f"{label.replace(' ', '_')}_{n}") not in taken)
        thing = Thing(thing_id, label, color or kind_of(label).colors[0], (0.0, 0.0, 0.0))
        return replace(self, things=(*self.things, thing)).moving(thing_id, xy, on)

    def moving(
        self, thing_id: str, xy: tuple[float, float] | None = None, on: str | None = None, turn_deg: float = 0.0
    ) -> "Home":
        """Onto another thing, or else the floor, with what it holds. With no `xy`, to the clearest spot there."""
        thing, load = self.thing(thing_id), self._with_load(thing_id)
        if on in load:
            raise InvalidInput(f"{thing_id} cannot be put on {on}, which moves with it. Choose another holder.")
        holder = self.thing(on) if on else None
        x, y = xy or self.without(thing_id)._clearest_spot(holder)
        moved = replace(thing, position=(x, y, holder.surface_z if holder else 0.0), yaw_deg=thing.yaw_deg + turn_deg)
        motion = moved.home_T_thing @ invert(thing.home_T_thing)
        edited = {t.id: t.carried(motion) for t in self.things if t.id in load} | {thing_id: replace(moved, holder=on)}
        return replace(self, things=tuple(edited.get(t.id, t) for t in self.things))

    def _with_load(self, thing_id: str) -> set[str]:
        held = (self._with_load(thing.id) for thing in self.things if thing.holder == thing_id)
        return {self.thing(thing_id).id}.union(*held)

    def _clearest_spot(self, holder: Thing | None) -> tuple[float, float]:
        surface = holder.footprint if holder else shapely.union_all([room.outline for room in self.rooms])
        taken = [thing.footprint for thing in self.things if thing.holder == (holder and holder.id)]
        radius = shapely.maximum_inscribed_circle(surface.difference(shapely.union_all(taken)), 0.01)
        return radius.coords[0]


def _by_room(doorways: Iterable[Doorway]) -> dict[str, list[Doorway]]:
    by_room = defaultdict(list)
    for doorway in doorways:
        for room_id in doorway.rooms:
            by_room[room_id].append(doorway)
    return by_room


def generate_home(seed: int = 0, rooms: int = 4) -> Home:
    """Rooms come in this order, which then repeats: kitchen, living room, bedroom, office, hallway, bathroom."""
    if seed < 0 or not 1 <= rooms <= MAX_ROOMS:
        raise InvalidInput(f"A home needs a seed of 0 or more and 1 to {MAX_ROOMS} rooms, not {seed} and {rooms}.")
    rng = np.random.default_rng(seed)
    plan, doorways = generate_plan(rng, rooms)
    furnisher, by_room = Furnisher(rng), _by_room(doorways)
    things = [thing for room in plan for thing in furnisher.furnish(room, by_room[room.id])]
    return Home(tuple(plan), tuple(doorways), tuple(things))
