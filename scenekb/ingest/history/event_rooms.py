"""The room in which each event ended, and for a move the one in which it began."""

from collections import defaultdict

import shapely

from scenekb.ingest.space.floors import floor_at
from scenekb.scene.graph import EdgeType, Properties
from scenekb.scene.working_graph import WorkingGraph

_BEYOND_M = 1.0  # what stands in a cupboard or hangs on a wall lies outside the room's free space
_ENDS: dict[EdgeType, str] = {"AT": "position", "FROM": "from_position"}


class EventRooms:
    def __init__(self, graph: WorkingGraph) -> None:
        self._graph = graph
        self._rooms = {key: node.properties for key, node in graph.nodes.items() if node.kind == "Room"}

    def update(self, new: set[str], events: set[str]) -> None:
        nodes = self._graph.nodes
        rooms = {key: n.properties for key, n in self._graph.pending.nodes.items() if n and n.kind == "Room"}
        gone = self._rooms.keys() - nodes.keys()
        # A room's earlier outline counts too: it may have shrunk away from an event.
        redrawn = [*rooms.values(), *(self._rooms[key] for key in (*gone, *rooms) if key in self._rooms)]
        self._rooms = {key: room for key, room in self._rooms.items() if key not in gone} | rooms
        if redrawn and events:
            x0, y0, x1, y1 = shapely.total_bounds(shapely.buffer(_outlines(redrawn), _BEYOND_M, quad_segs=2)).tolist()
            ends = ((key, nodes[key].properties.get(name)) for key in events for name in _ENDS.values())
            new = new | {key for key, at in ends if at and x0 <= at[0] <= x1 and y0 <= at[1] <= y1}
        if new and self._rooms:
            self._house(sorted(new))

    def _house(self, events: list[str]) -> None:
        storeys = defaultdict(list)
        for key, room in sorted(self._rooms.items()):
            storeys[str(room["position"][2])].append(key)
        heights = {storey: float(storey) for storey in storeys}
        trees = {storey: shapely.STRtree(_outlines([self._rooms[k] for k in keys])) for storey, keys in storeys.items()}
        for key in events:
            for edge_type, name in _ENDS.items():
                if position := self._graph.nodes[key].properties.get(name):
                    storey = floor_at(heights, position[2])
                    rows = trees[storey].query_nearest(shapely.Point(position[:2]), max_distance=_BEYOND_M)
                    self._graph.set_targets(key, edge_type, [storeys[storey][row] for row in sorted(rows)[:1]])


def _outlines(rooms: list[Properties]) -> list[shapely.Geometry]:
    return list(shapely.from_geojson([room["outline"] for room in rooms]))
