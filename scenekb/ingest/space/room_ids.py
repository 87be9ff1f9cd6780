"""A room that comes back, as when an edit is undone or a door is seen again, gets back its id."""

from collections.abc import Sequence

import shapely

from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.shapes import Shapes
from scenekb.scene.graph import Edge
from scenekb.scene.map_state import MapState

_SAME_IOU = 0.6
_AT_WALL_M = 0.5


class RoomIds:
    def __init__(self, state: MapState, outlines: Shapes) -> None:
        self._state, self._graph, self._outlines = state, state.graph, outlines
        self._known = Shapes(state, "known room")  # each room's last outline, whether or not it is still there
        self._issued = state.record("counter", "r", 0)

    def label_at(self, position: Sequence[float]) -> str | None:
        """Of the room that was last published there."""
        if not (heights := self._state.record("floors", "heights")):
            return None
        near = self._known.near(floor_at(heights, position[2]), point := shapely.Point(position[:2]), _AT_WALL_M)
        room = min((key for key in near if key in self._graph.nodes), key=lambda k: near[k].distance(point), default="")
        return self._graph.nodes[room].properties.get("label") if room else None

    def restore(self) -> None:
        """Call after the rooms are updated, before their new ids are published."""
        changed = sorted(key for key, node in self._graph.pending.nodes.items() if node and node.kind == "Room")
        for room in changed:
            floor, outline_m = self._outlines.floor(room), self._outlines.get(room)
            near = self._known.near(floor, outline_m) if int(room[1:]) > self._issued else {}
            fits = {
                former: (shape & outline_m).area / (shape | outline_m).area
                for former, shape in near.items()
                if former not in self._graph.nodes
            }
            if fits and fits[former := max(fits, key=fits.__getitem__)] >= _SAME_IOU:
                self._rename(room, former)
                room = former
            self._known.put(room, floor, outline_m)
        self._issued = self._state.record("counter", "r", 0)

    def _rename(self, old: str, new: str) -> None:
        state, graph = self._state, self._graph
        graph.put_node("Room", new, graph.nodes[old].properties)
        for floor in graph.sources(old, "CONTAINS"):
            graph.put_edge(Edge(floor, "CONTAINS", new))
        graph.set_targets(new, "CONTAINS", graph.targets(old, "CONTAINS"))
        for other in graph.targets(old, "CONNECTS") + graph.sources(old, "CONNECTS"):
            way = graph.edges[Edge(min(old, other), "CONNECTS", max(old, other))]
            graph.put_edge(Edge(min(new, other), "CONNECTS", max(new, other)), way)
        graph.drop_node(old)
        self._outlines.put(new, self._outlines.floor(old), self._outlines.get(old))
        self._outlines.drop(old)
        state.put_record("room_label", new, state.record("room_label", old))
        state.drop_record("room_label", old)
