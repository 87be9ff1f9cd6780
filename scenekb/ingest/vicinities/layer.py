"""Groups objects into vicinities, and vicinities into zones, anew around whatever has changed."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.box import Box, Point
from scenekb.ingest.layer import Context, Layer
from scenekb.ingest.relations.forms import is_building
from scenekb.ingest.vicinities.level import Level, Members, connection
from scenekb.ingest.vicinities.neighbors import Pairs, near_pairs
from scenekb.scene.graph import RELATIONS
from scenekb.scene.objects import SceneChanges, SceneObject

LINK_M = 0.6  # about a knee's room: a coffee table still belongs to its sofa, but nothing across an aisle does
REACH_M = 0.9
CONNECT_M = 2.0  # the paper's epsilon 3
ZONE_REACH_M = 4.0
_CONTACT_M = 0.05
_LONGEST_M = 10.0
_THINNEST_M = 0.01
_SEARCH_TILE_M = 4.0
_NEARLY_ALL = 0.9  # of the objects: taking the rest too costs less than searching
_BEARING = {*RELATIONS, "CONTAINS", "CONNECTS"}  # the edges that a grouping can depend on


class VicinityLayer(Layer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._state, self._graph = context.state, context.state.graph
        self._vicinities = Level(context.state, "Vicinity", "v", LINK_M, REACH_M)
        self._zones = Level(context.state, "Zone", "z", CONNECT_M, ZONE_REACH_M)

    def update(self, changes: SceneChanges, settled: bool) -> None:
        if touched := self._touched("Object", "Vicinity").union(changes.objects):
            self._update_vicinities(touched)
        if touched := self._touched("Vicinity", "Zone"):
            self._update_zones(touched)

    def _touched(self, *kinds: str) -> set[str]:
        """The nodes of these kinds that were changed, or had an edge changed, since the last checkpoint.

        An object's room or holder can change while the object does not, and a dropped member leaves only its edges.
        """
        pending, nodes = self._graph.pending, self._graph.nodes
        keys = set(pending.nodes)
        if len(keys) < len(nodes) or None in pending.nodes.values():  # else the edges can add none
            keys.update(chain.from_iterable(edge[::2] for edge in pending.edges if edge.type in _BEARING))
        return {key for key in keys if key in nodes and nodes[key].kind in kinds}

    def _update_vicinities(self, touched: set[str]) -> None:
        objects = self._state.objects
        changed = {key for key in touched if key in objects}
        old_groups = self._vicinities.around(touched | self._near(changed, LINK_M))
        ids = changed | self._vicinities.members_of(old_groups)
        objects.read(keys := [*sorted(ids), *sorted(self._near(ids, CONNECT_M))])
        things = [objects[key] for key in keys]
        boxes, labels = _box_array(thing.box for thing in things), [thing.label for thing in things]
        girths_m = _girths_m(things)
        holders = self._holders(things[: len(ids)], girths_m[: len(ids)])
        members = Members([t.id for t in things], len(ids), labels, boxes, girths_m, holders, _pairs(things, boxes))
        self._vicinities.regroup(old_groups, members)

    def _near(self, ids: set[str], within_m: float) -> set[str]:
        """At least the other objects within this distance. One search serves all that are in one tile."""
        objects = self._state.objects
        if len(ids) >= _NEARLY_ALL * len(objects):
            return objects.keys() - ids
        objects.read(ids)
        tiles = defaultdict[tuple[float, ...], list[Point]](list)
        for thing in (objects[key] for key in ids if not _is_backdrop(objects[key])):
            tiles[tuple(value // _SEARCH_TILE_M for value in thing.box.min)] += thing.box
        areas = (Box.around(np.array(corners)).grown(within_m) for corners in tiles.values())
        return {key for area in areas for key in self._state.object_index.overlapping(area)} - ids

    def _holders(self, things: list[SceneObject], girths_m: Floats) -> Ints:
        """A holder must start lower than what it holds, or as low and be larger, which rules out cycles."""
        numbers = {thing.id: number for number, thing in enumerate(things) if not _is_backdrop(thing)}
        holders = np.arange(len(things))
        levels = [(thing.box.min[2], -girth_m) for thing, girth_m in zip(things, girths_m.tolist(), strict=True)]
        for key, number in numbers.items():
            for target in self._graph.targets(key, "ON") or self._graph.targets(key, "IN"):
                if target in numbers and levels[numbers[target]] < levels[number]:
                    holders[number] = numbers[target]
        return holders

    def _update_zones(self, touched: set[str]) -> None:
        nodes, zones = self._graph.nodes, self._zones
        changed = {key for key in touched if nodes[key].kind == "Vicinity"}
        old_groups = zones.around(touched)
        regrouped = changed | zones.members_of(old_groups)
        edges = sorted({connection(key, other) for key in regrouped for other in zones.adjacent(key)})
        ids = [*sorted(regrouped), *sorted({key for a, _, b in edges for key in (a, b)} - regrouped)]
        numbers = {key: number for number, key in enumerate(ids)}
        pairs = Pairs(
            np.array([numbers[edge.source] for edge in edges], int),
            np.array([numbers[edge.target] for edge in edges], int),
            np.array([self._graph.edges[edge]["gap_m"] for edge in edges], float),
            np.array([self._graph.edges[edge]["covisibility"] for edge in edges], int),
        )
        properties = [nodes[key].properties for key in ids]
        boxes = _box_array(Box(p["box_min"], p["box_max"]) for p in properties)
        girths_m = np.cbrt(np.maximum(boxes[:, 1] - boxes[:, 0], _THINNEST_M).prod(1))
        labels, holders = [p["label"] for p in properties], np.arange(len(regrouped))
        zones.regroup(old_groups, Members(ids, len(regrouped), labels, boxes, girths_m, holders, pairs))


def _is_backdrop(thing: SceneObject) -> bool:
    """A floor, wall or carpet touches everything, so it is left as a vicinity of its own."""
    return is_building(thing.label) or thing.label.lower().endswith("carpet") or max(thing.box.size) > _LONGEST_M


def _box_array(boxes: Iterable[Box]) -> Floats:
    return np.fromiter(chain.from_iterable(chain.from_iterable(boxes)), float).reshape(-1, 2, 3)


def _girths_m(things: list[SceneObject]) -> Floats:
    """The cube root of each prism's volume, by the shoelace formula over all footprints at once."""
    if not things:
        return np.zeros(0)
    rings = [thing.prism.footprint_xy for thing in things]
    lengths = np.array([len(ring) for ring in rings])
    starts, corners = np.cumsum(lengths) - lengths, np.concatenate(rings)
    # From each ring's first corner, where the closing edge adds nothing and far coordinates lose no precision.
    x, y = (corners - np.repeat(corners[starts], lengths, axis=0)).T
    areas_m2 = np.abs(np.add.reduceat(x * np.roll(y, -1) - np.roll(x, -1) * y, starts)) / 2
    heights_m = np.array([thing.prism.top_z - thing.prism.bottom_z for thing in things])
    # Rounded, so that equal things tie wherever they stand.
    return np.cbrt(np.maximum(areas_m2, _THINNEST_M**2) * np.maximum(heights_m, _THINNEST_M)).round(6)


def _pairs(things: list[SceneObject], boxes: Floats) -> Pairs:
    """Near things that were seen together. Distance alone decides for those that touch, or that no keyframe saw."""
    kept = np.flatnonzero([not _is_backdrop(thing) for thing in things])
    keyframes = [things[index].keyframes for index in kept.tolist()]
    pairs = near_pairs(boxes[kept], keyframes, CONNECT_M)
    is_unseen = np.array([not sample for sample in keyframes], bool)
    by_distance = (pairs.gap_m <= _CONTACT_M) | is_unseen[pairs.first] | is_unseen[pairs.second]
    pairs = pairs.where((pairs.covisibility > 0) | by_distance)
    return pairs._replace(first=kept[pairs.first], second=kept[pairs.second])
