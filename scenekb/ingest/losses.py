"""What a map loses with one deployment although others saw it too. Those only confirmed it, and kept no images."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Bools, Floats
from scenekb.geometry.poses import transform
from scenekb.ingest.intake import VISITED_CELL_M
from scenekb.scene.graph import Properties
from scenekb.scene.map_state import MapState

_MOVED_M = 0.5
_NEAR_M = 3.0  # from the middle of a cell that the camera was in, to a place on the floor
_MOST_NAMED = 8


class Witnessed(NamedTuple):
    removed: str
    objects: dict[str, Properties]
    spots_m: dict[str, Floats]  # by deployment: where it went, and the map has free space


def witnessed(state: MapState, removed: str) -> Witnessed:
    objects = {key: node for key, node in state.object_nodes() if {*node["deployments"]} - {removed}}
    spots_m, places = {}, _places(state)
    for name, cells in state.records("visited").items():
        if name != removed:
            map_T_world = np.array(state.record("deployment", name)["map_T_world"])
            centers_m = transform(map_T_world, (cells + 0.5) * VISITED_CELL_M)
            spots_m[name] = centers_m[_are_near(places, centers_m, _NEAR_M)]
    return Witnessed(removed, objects, spots_m)


def loss_in_words(state: MapState, before: Witnessed) -> str | None:
    lost = [node for key, node in before.objects.items() if _is_lost(state, key, node, before.removed)]
    places = _places(state)
    bare = {name: int((~_are_near(places, spots, _NEAR_M + 1)).sum()) for name, spots in before.spots_m.items()}
    labels = Counter(node["label"] for node in lost).most_common()
    named = [f"{count} {label}" for label, count in labels[:_MOST_NAMED]] + ["..."] * (len(labels) > _MOST_NAMED)
    parts = [f"{len(lost)} object(s) ({', '.join(named)})"] if lost else []
    if any(bare.values()):
        parts.append(f"the free space along some {max(bare.values()) * VISITED_CELL_M:.0f} m of way")
    if not parts:
        return None
    others = {name for node in lost for name in node["deployments"]} | {name for name in bare if bare[name]}
    names = ", ".join(map(repr, sorted(others - {before.removed})[:_MOST_NAMED]))
    return f"With its images the map loses {' and '.join(parts)}, which {names} saw too."


def _is_lost(state: MapState, key: str, was: Properties, removed: str) -> bool:
    """Gone, or put back where it stood before another deployment last saw it."""
    if not (node := state.graph.nodes.get(key)):
        return not state.record("redirect", key)
    return was["deployments"][-1] != removed and math.dist(was["position"], node.properties["position"]) > _MOVED_M


def _places(state: MapState) -> KDTree:
    positions = [node.properties["position"] for node in state.graph.nodes.values() if node.kind == "Place"]
    return KDTree(np.reshape(positions, (-1, 3)))


def _are_near(places: KDTree, spots_m: Floats, within_m: float) -> Bools:
    return places.query(spots_m)[0] < within_m
