"""Keeps the graph's rooms in step with the enclosures, and every place and object in exactly one of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
import shapely

from scenekb.geometry.box import Box
from scenekb.ingest.space.enclosures import Enclosures
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import CELL_M
from scenekb.ingest.space.naming import Landmark, RoomNamer
from scenekb.ingest.space.open_plan import Anchor, Part, divide_by_anchors, divide_by_things
from scenekb.ingest.space.room_edits import edited
from scenekb.ingest.space.room_links import link_room
from scenekb.ingest.space.shapes import Shapes
from scenekb.scene.graph import Edge, NodeKind
from scenekb.scene.map_state import MapState

_AT_WALL_M = 0.15  # a thing on a wall has its centre just outside the room
_SEARCHES_M = (1.0, 4.0, 16.0, 1e9)

Outlines = dict[str, shapely.Geometry]


class Rooms:
    def __init__(self, state: MapState, enclosures: Enclosures, namer: RoomNamer) -> None:
        self._state, self._graph, self._enclosures, self._namer = state, state.graph, enclosures, namer
        self.outlines = Shapes(state, "room")

    def update(self, areas_m: Outlines, heights: Mapping[str, float], unsettled: set[str]) -> None:
        """`areas_m`, by floor, is where rooms may differ now. `unsettled` are the changed places and objects."""
        had_rooms = bool(self.outlines)
        labels: dict[str, str | None] = {}
        members_of = self._by_floor(unsettled, heights)
        for floor in sorted({*areas_m, *members_of}):
            area_m = shapely.union_all([areas_m.get(floor), *self._new_ground(floor, members_of.get(floor, []))])
            if not area_m.is_empty:
                parts, displaced = self._rebuild(floor, area_m, members_of.get(floor, []), heights)
                labels |= {room: part.label for room, part in parts.items()}
                unsettled = unsettled | displaced
        if not self.outlines:
            return
        if not had_rooms:
            unsettled = unsettled | self._state.objects.keys()
        for floor, members in self._by_floor(unsettled, heights).items():
            for room in self._settle(floor, members, heights):
                labels.setdefault(room, self._state.record("room_label", room))
        for room, label in sorted(labels.items()):
            self._describe(room, label, heights)

    def _new_ground(self, floor: str, members: list[str]) -> Any:
        """The places among these that lie in no room, and may make one."""
        points = self._positions([key for key in members if key not in self._state.objects])
        if not len(points):
            return points
        near = list(self.outlines.in_bounds(floor, shapely.total_bounds(points), _AT_WALL_M).values())
        return np.delete(points, shapely.STRtree(points).query(np.array(near, object), "dwithin", _AT_WALL_M)[1])

    def _rebuild(
        self, floor: str, area_m: shapely.Geometry, newcomers: list[str], heights: Mapping[str, float]
    ) -> tuple[dict[str, Part], set[str]]:
        """Divides the spaces around the area again. Returns their rooms, and what may now be in another room."""
        edits = [edit for edit in self._state.edits("room") if floor_at(heights, edit["z"]) == floor]
        # A merged room lies in several spaces, which can only be divided again together.
        merged = [shapely.multipoints(edit["points_xy"]) for edit in edits if edit["action"] == "merge"]
        spaces, earlier = self._around(floor, shapely.union_all([area_m, *merged]))
        nearby = self._near(self._members(earlier).union(newcomers), [*spaces, *earlier.values()])
        members = self._by_floor(nearby, heights).get(floor, [])
        tree = shapely.STRtree(self._positions(members))
        parts = _identified(edited(self._divide(floor, spaces, members, tree), edits), earlier, self._state)
        gone = sorted(earlier.keys() - parts.keys())
        displaced = self._members(gone)
        for room in gone:
            self._graph.drop_node(room)
            self.outlines.drop(room)
            self._state.drop_record("room_label", room)
        reshaped = {}
        for room, (outline_m, _) in parts.items():
            if outline_m != earlier.get(room):
                reshaped[room] = outline_m ^ earlier[room] if room in earlier else outline_m
                self.outlines.put(room, floor, outline_m)
            if room not in earlier:
                self._graph.put_node("Room", room, {})
                self._graph.put_edge(Edge(floor, "CONTAINS", room))
        for room, change_m in reshaped.items():
            if not change_m.is_empty:
                link_room(self._graph, self.outlines, self._enclosures, room, change_m)
                displaced.update(members[row] for row in tree.query(change_m, "dwithin", _SEARCHES_M[0]))
        return parts, displaced

    def _around(self, floor: str, area_m: shapely.Geometry) -> tuple[list[shapely.Geometry], Outlines]:
        """The spaces that the area touches, and the rooms that they were until now."""
        earlier = self.outlines.near(floor, area_m)
        # The area may lie wholly in a hole that an outline covers and its enclosure does not.
        corners = [shapely.get_point(outline.convex_hull.exterior, 0) for outline in earlier.values()]
        spaces = self._enclosures.spaces_near(floor, shapely.union_all([area_m, *corners]))
        for space in spaces:
            near = self.outlines.near(floor, space)
            earlier |= {room: outline for room, outline in near.items() if (outline & space).area > outline.area / 2}
        return spaces, earlier

    def _divide(self, floor: str, spaces: list[shapely.Geometry], members: list[str], tree: Any) -> list[Part]:
        anchors = [Anchor(*anchor) for anchor in self._state.record("anchors", floor, ())]
        anchor_tree = shapely.STRtree(_points([anchor[:2] for anchor in anchors]))
        objects, parts = self._state.objects, []
        for space in spaces:
            given = [anchors[row] for row in sorted(anchor_tree.query(space, "dwithin", CELL_M))]
            # Where no robot could stand is no room: the view through a window, or in a mirror.
            if not given and all(members[row] in objects for row in tree.query(space, "contains")):
                continue
            held = (members[row] for row in sorted(tree.query(space, "dwithin", _AT_WALL_M)))
            things = self._landmarks(key for key in held if key in objects)
            parts += divide_by_anchors(space, given) if given else divide_by_things(space, things, self._namer)
        return parts

    def _settle(self, floor: str, members: list[str], heights: Mapping[str, float]) -> set[str]:
        """Puts each member in the nearest room. Returns the rooms that hold one or lost one."""
        changed = set()
        floors = sorted(heights, key=lambda other: abs(heights[other] - heights[floor]))
        for member, room in zip(members, self._nearest(floors, self._positions(members)), strict=True):
            before = self._graph.sources(member, "CONTAINS", "Room")
            if before != [room]:
                for other in before:
                    self._graph.drop_edge(Edge(other, "CONTAINS", member))
                self._graph.put_edge(Edge(room, "CONTAINS", member))
            changed |= {room, *before}
        return changed

    def _nearest(self, floors: list[str], points: Any) -> list[str]:
        """For each point, the nearest room on the first of these floors that has any."""
        rooms = np.full(len(points), "", object)
        for floor in floors:
            for within_m in _SEARCHES_M:
                rows = np.flatnonzero(rooms == "")
                if len(rows) and (near := self.outlines.in_bounds(floor, shapely.total_bounds(points[rows]), within_m)):
                    ids, outlines = np.array(list(near), object), list(near.values())
                    holding, held = shapely.STRtree(points[rows]).query(outlines, "intersects")
                    rooms[rows[held]] = ids[holding]
                    rows = np.flatnonzero(rooms == "")
                    outside, nearest = shapely.STRtree(outlines).query_nearest(
                        points[rows], within_m, all_matches=False
                    )
                    rooms[rows[outside]] = ids[nearest]
        return rooms.tolist()

    def _describe(self, room: str, label: str | None, heights: Mapping[str, float]) -> None:
        state, outline_m = self._state, self.outlines.get(room)
        state.put_record("room_label", room, label)
        if label is None:
            things = self._landmarks(self._own_objects(room, outline_m))
            looks = (state.record("place_appearance", key) for key in self._graph.targets(room, "CONTAINS", "Place"))
            label = self._namer.name(outline_m, things, (look[0] for look in looks if look), state.model)
        center = outline_m.centroid if outline_m.contains(outline_m.centroid) else outline_m.point_on_surface()
        properties = {
            "label": label,
            "position": [round(center.x, 3), round(center.y, 3), heights[self.outlines.floor(room)]],
            "area_m2": round(outline_m.area, 2),
            "outline": shapely.to_geojson(shapely.orient_polygons(outline_m)),
        }
        self._graph.put_node("Room", room, properties)

    def _own_objects(self, room: str, outline_m: shapely.Geometry) -> list[str]:
        """Without those far outside, which it holds only for want of a nearer room."""
        x0, y0, x1, y1 = outline_m.bounds
        near = self._state.object_index.overlapping(Box((x0, y0, -inf), (x1, y1, inf)).grown(_SEARCHES_M[0]))
        return [key for key in near if Edge(room, "CONTAINS", key) in self._graph.edges]

    def _members(self, rooms: Iterable[str]) -> set[str]:
        kinds: tuple[NodeKind, ...] = ("Place", "Object")
        return {key for room in rooms for kind in kinds for key in self._graph.targets(room, "CONTAINS", kind)}

    def _near(self, members: set[str], shapes_m: list[shapely.Geometry]) -> set[str]:
        """A room also holds whatever lies outside all rooms and is nearest to it, which may be most of an import."""
        x0, y0, x1, y1 = (shapely.total_bounds(shapes_m or None) + np.array([-1, -1, 1, 1]) * _SEARCHES_M[0]).tolist()
        positions = ((key, self._graph.nodes[key].properties["position"]) for key in members)
        return {key for key, (x, y, _) in positions if x0 <= x <= x1 and y0 <= y <= y1}

    def _landmarks(self, object_ids: Iterable[str]) -> list[Landmark]:
        return [Landmark.of(self._graph.nodes[key].properties) for key in object_ids]

    def _by_floor(self, members: set[str], heights: Mapping[str, float]) -> dict[str, list[str]]:
        by_floor, nodes = defaultdict(list), self._graph.nodes
        for key in sorted(key for key in members if key in nodes):
            by_floor[floor_at(heights, nodes[key].properties["position"][2])].append(key)
        return by_floor

    def _positions(self, members: list[str]) -> Any:
        return _points([self._graph.nodes[key].properties["position"][:2] for key in members])


def _identified(parts: list[Part], earlier: Outlines, state: MapState) -> dict[str, Part]:
    """Each earlier room's id goes to the part that overlaps it most."""
    ids, outlines = list(earlier), list(earlier.values())
    tree = shapely.STRtree(outlines)
    overlaps = [
        (-(part.outline_m & outlines[row]).area, ids[row], number)
        for number, part in enumerate(parts)
        for row in tree.query(part.outline_m, "intersects")
    ]
    heirs: dict[int, str] = {}
    for negated_m2, room, number in sorted(overlaps):
        if negated_m2 < -0.1 and number not in heirs and room not in heirs.values():
            heirs[number] = room
    return {heirs.get(number) or state.new_id("r"): part for number, part in enumerate(parts)}


def _points(xy: Sequence[Any] | np.ndarray) -> Any:
    return shapely.points(np.reshape(xy, (-1, 2)))
