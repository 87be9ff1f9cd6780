"""Keeps the relations between objects up to date."""

from collections.abc import Iterable, Mapping

from scenekb.geometry.box import Box
from scenekb.ingest.layer import Layer
from scenekb.ingest.relations.degrees import MAX_GAP_ACROSS_M, MAX_GAP_UP_M
from scenekb.ingest.relations.relate import relate
from scenekb.ingest.relations.walls import Walls, rehoused
from scenekb.scene.graph import RELATIONS, Edge
from scenekb.scene.objects import SceneChanges, SceneObject

# When more than this share of the objects is concerned, one pass over the map costs less than a search for each.
_WHOLE_MAP_SHARE = 0.1


class RelationLayer(Layer):
    def update(self, changes: SceneChanges, settled: bool) -> None:
        self._relate_around(changes.objects)

    def _relate_around(self, earlier: Mapping[str, SceneObject | None]) -> None:
        objects, graph = self.context.state.objects, self.context.state.graph
        changed = [thing for key, before in earlier.items() for thing in (before, objects.get(key)) if thing]
        subjects = self._within_reach(changed)
        near = self._within_reach(subjects)
        related = list(relate(_at_rest(subjects), _at_rest(near), Walls(self.context.state, near).part))
        # New objects have no edges yet, and asking the graph about each would double the cost of an import.
        old = (thing.id for thing in subjects if earlier.get(thing.id, thing) is not None)
        stale = {Edge(key, kind, target) for key in old for kind in RELATIONS for target in graph.targets(key, kind)}
        for edge in sorted(stale.difference(related)):
            graph.drop_edge(edge)
        for edge in related:
            graph.put_edge(edge)

    def _within_reach(self, things: list[SceneObject]) -> list[SceneObject]:
        state = self.context.state
        keys: Iterable[str] = state.objects
        if len(things) <= _WHOLE_MAP_SHARE * len(state.objects):
            keys = {key for thing in things for key in state.object_index.overlapping(_reach(thing.box))}
        state.objects.read(keys)
        return [state.objects[key] for key in sorted(keys)]


class WallLayer(RelationLayer):
    """Relates again, once the rooms are known, what a wall between rooms may now part or no longer part."""

    def update(self, changes: SceneChanges, settled: bool) -> None:
        state = self.context.state
        if keys := rehoused(state):
            self._relate_around({key: state.objects[key] for key in keys})


def _at_rest(things: list[SceneObject]) -> list[SceneObject]:
    return [thing for thing in things if not thing.carried_by]


def _reach(box: Box) -> Box:
    (x0, y0, z0), (x1, y1, z1) = box.grown(MAX_GAP_ACROSS_M + 0.01)
    further_m = MAX_GAP_UP_M - MAX_GAP_ACROSS_M
    return Box((x0, y0, z0 - further_m), (x1, y1, z1 + further_m))
