"""Keeps NEAR, from each object to the place that it is reached from."""

from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.box import Box
from scenekb.ingest.layer import Context, Layer
from scenekb.ingest.space.floors import STOREY_M
from scenekb.scene.graph import Edge
from scenekb.scene.objects import SceneChanges

FARTHEST_M = 2.0  # places lie up to 1.5 m apart
_WIDE_ENOUGH_M = 0.25  # the radius that routes assume
_CANDIDATES = 16
_MATTER = ("CONTAINS", "NEAR")
_DONE = ("map", "has near")


class ApproachLayer(Layer):
    """That is the place of its own room, so not behind a wall, that is nearest to its box and lies on a way."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._state, self._graph = context.state, context.state.graph

    def update(self, changes: SceneChanges, settled: bool) -> None:
        if not self._state.record("floors", "heights"):
            return
        by_room = defaultdict(list)
        for key in sorted(self._concerned(changes)):
            rooms = self._graph.sources(key, "CONTAINS", "Room")
            if rooms and "carried_by" not in self._graph.nodes[key].properties:
                by_room[rooms[0]].append(key)
            else:
                self._graph.set_targets(key, "NEAR", [])
        for room, objects in by_room.items():
            self._link(
                objects, [key for key in self._graph.targets(room, "CONTAINS", "Place") if self._is_on_a_way(key)]
            )

    def _concerned(self, changes: SceneChanges) -> set[str]:
        state, nodes, pending = self._state, self._graph.nodes, self._graph.pending
        if not state.record(*_DONE):
            state.put_record(*_DONE, True)
            return set(state.objects)
        keys = changes.places.union(pending.nodes)
        keys.update(end for source, kind, target in pending.edges if kind in _MATTER for end in (source, target))
        objects = {key for key in keys if key in state.objects}
        if len(objects) < len(state.objects):
            for x, y, z in (nodes[k].properties["position"] for k in keys if k in nodes and nodes[k].kind == "Place"):
                objects.update(state.object_index.overlapping(Box((x, y, z), (x, y, z + STOREY_M)).grown(FARTHEST_M)))
        return objects

    def _is_on_a_way(self, place: str) -> bool:
        links = [Edge(place, "CONNECTS", other) for other in self._graph.targets(place, "CONNECTS")]
        links += [Edge(other, "CONNECTS", place) for other in self._graph.sources(place, "CONNECTS")]
        widths_m = [self._graph.edges[link]["clearance_m"] for link in links]
        return bool(max(widths_m, default=self._graph.nodes[place].properties["clearance_m"]) >= _WIDE_ENOUGH_M)

    def _link(self, objects: list[str], places: list[str]) -> None:
        nodes = self._graph.nodes
        gaps_m, best = np.full(len(objects), np.inf), np.zeros(len(objects), int)
        if places:
            spots = np.array([nodes[key].properties["position"][:2] for key in places])
            low, high = (np.array([[nodes[k].properties[end][:2]] for k in objects]) for end in ("box_min", "box_max"))
            near = KDTree(spots).query((low + high)[:, 0] / 2, range(1, min(_CANDIDATES, len(places)) + 1))[1]
            all_gaps_m = np.linalg.norm(spots[near] - spots[near].clip(low, high), axis=-1).round(2)
            gaps_m, best = all_gaps_m.min(1), near[np.arange(len(objects)), all_gaps_m.argmin(1)]
        for key, row, gap_m in zip(objects, best.tolist(), gaps_m.tolist(), strict=True):
            wanted = places[row] if gap_m <= FARTHEST_M else None
            for place in self._graph.targets(key, "NEAR"):
                if place != wanted:
                    self._graph.drop_edge(Edge(key, "NEAR", place))
            if wanted:
                self._graph.put_edge(Edge(key, "NEAR", wanted), {"distance_m": gap_m})
