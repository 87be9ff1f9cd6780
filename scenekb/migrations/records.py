"""Brings a map's records to this version's format when its writer opens it. A query that reads one checks FORMAT.

Each step names the layouts on both sides itself, so that it goes on working when the code's own change.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from scenekb.errors import Conflict
from scenekb.scene.map_state import MapState

FORMAT = 3

_POSITION = [("point", "<f4", 3), ("normal", "<f2", 3), ("lab", "<f2", 3), ("weight", "<f2"), ("range_m", "<f2")]
_HISTORY = [("born", "<u4"), ("keyframe", "<u4"), ("support", "i1")]
_SURFEL_1 = np.dtype([*_POSITION, ("owner", "<i4"), ("mask", "<u4"), *_HISTORY, ("searched", "?")])
_SURFEL_2 = np.dtype([*_POSITION, ("owner", "<i4"), ("segment", "<i4"), *_HISTORY])
_LOOSE = -2


def migrate_records(state: MapState) -> None:
    if state.record("objects", "origin") is None:
        return  # no frame has been mapped
    if (version := state.record("objects", "format", 1)) > FORMAT:
        raise Conflict(f"The map has record format {version}, but this scenekb knows only up to {FORMAT}. Upgrade it.")
    if version == 1:
        _pieces_to_bodies(state)
    if version <= 2:
        _segment_vectors(state)
    state.put_record("objects", "format", FORMAT)


def _segment_vectors(state: MapState) -> None:
    """Segments had their looks only in their records, where no search reaches."""
    for key, primitive in state.primitives.items():
        state.put_appearance("segment", key, primitive.appearance)


def _pieces_to_bodies(state: MapState) -> None:
    """An object's pieces become the segments of one body, which is held as it is until the map is derived again."""
    pieces, owners = state.records("piece"), dict[int, int]()
    for object_id, numbers in state.records("object_pieces").items():
        if own := [pieces[str(number)] for number in numbers if str(number) in pieces]:
            thing, number = state.unedited[object_id], own[0]["number"]
            state.put_record("body", str(number), _body(own, thing.appearance and thing.appearance.embedding))
            state.put_record("object_body", object_id, number)
            owners |= dict.fromkeys((piece["number"] for piece in own), number)
        state.drop_record("object_pieces", object_id)
    for key, piece in pieces.items():
        state.drop_record("piece", key)
        if piece["number"] not in owners and f"s{key}" in state.primitives:
            state.drop_primitive(f"s{key}")
    _rewrite_surfels(state, owners)
    for key in state.record_keys("sighting"):
        state.put_record("sighting", key, state.record("sighting", key)[:5])
    for key, (noticed_by, piece) in state.records("retired").items():
        body = _body([piece], piece["looks"][0][3] if piece["looks"] else None)
        state.put_record("retired", key, (noticed_by, piece["last_keyframe"], piece["shape"]["sample"][:, :3], body))
    state.drop_record("objects", "unfinished")


def _rewrite_surfels(state: MapState, owners: dict[int, int]) -> None:
    listed: set[int] = set()
    for key in state.record_keys("surfels"):
        old = np.frombuffer(state.record("surfels", key), _SURFEL_1)
        new = np.zeros(len(old), _SURFEL_2)
        for name, *_ in (*_POSITION, *_HISTORY):
            new[name] = old[name]
        numbers, index = np.unique(old["owner"], return_inverse=True)
        new["owner"] = np.array([owners.get(n, _LOOSE if n > 0 else n) for n in numbers.tolist()])[index]
        new["segment"] = np.where(new["owner"] > 0, old["owner"], 0)
        state.put_record("surfels", key, new.tobytes())
        if first_here := sorted((owners.keys() & numbers.tolist()) - listed):
            state.put_record("tile_segments", key, first_here)
            listed.update(first_here)


def _body(pieces: list[dict[str, Any]], embedding: Any) -> tuple[Any, ...]:
    """The pieces come largest first."""
    first, shapes = pieces[0], [piece["shape"] for piece in pieces]
    corners, main = np.concatenate([shape["box"] for shape in shapes]), shapes[0]
    box = corners.min(0).tolist(), corners.max(0).tolist()
    size, sample = sum(shape["size"] for shape in shapes), np.concatenate([shape["sample"] for shape in shapes])
    shape = box, main["footprint_xy"], size, sample, main["color"], main["born"], main["is_glimpse"], main["floor_z"]
    looks = None, 0.5, {main["name"]: 1.0} if main["name"] else {}, dict.fromkeys(main["hints"], 1.0)
    views = [look for piece in pieces for look in piece["looks"]][:3]
    portrait = (views[0][0], views[0][2], box, embedding, first["surroundings"]) if views else None
    spans = defaultdict[str, list[int]](list)
    for deployment, span in (item for piece in pieces for item in piece["seen_ns"].items()):
        spans[deployment] += span
    return (
        *(first["number"], shape, looks, portrait, [view for view, *_ in views], first["keyframes"]),
        [piece["number"] for piece in pieces],
        {deployment: [min(times), max(times)] for deployment, times in spans.items()},
        *(first["object_id"], first["last_keyframe"], first.get("last_recognized", 0), math.inf),
        *(first["is_newcomer"], first["doubt"]),
    )
