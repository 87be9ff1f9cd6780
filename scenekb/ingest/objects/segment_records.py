"""Keeps the map's segments: the primitives that task objects are clustered from, each with its own embedding."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from scenekb.clustering.overlaps import overlapping_pairs
from scenekb.geometry.arrays import Bools, Ints
from scenekb.ingest.objects.shapes import trimmed
from scenekb.ingest.objects.window import Window
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments.cloud import members_of
from scenekb.ingest.segments.evidence import Witness, descriptors_of
from scenekb.ingest.surfaces.surfels import tile_key, tiles_of
from scenekb.perception.models import Models
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import Primitive

INDEX = "tile_segments"

_NEAR_M = 0.02


def segment_id(number: int) -> str:
    return f"s{number}"


def write_segments(
    models: Models, work: Workspace, window: Window, witnesses: Sequence[Witness], is_fresh: Bools
) -> None:
    """Those with no fresh surfel stay as they are."""
    state, surfels = work.state, window.surfels
    unique, firsts, labels = np.unique(np.append(0, surfels["segment"]), return_index=True, return_inverse=True)
    numbers, firsts, labels = unique[1:].tolist(), firsts[1:] - 1, labels[1:] - 1
    _index(state, window, numbers, firsts)
    sums, weights = descriptors_of(labels, witnesses)
    if not len(rows := np.flatnonzero((np.bincount(labels + 1, is_fresh)[1:] > 0) & (weights > 0))):
        return
    boxes, owners = [trimmed(surfels["point"][members])[1] for members in members_of(labels)], surfels["owner"][firsts]
    apart = defaultdict(set)
    for a, b in overlapping_pairs(np.array([box.grown(_NEAR_M) for box in boxes])).tolist():
        if owners[a] != owners[b]:
            apart[a].add(segment_id(numbers[b]))
            apart[b].add(segment_id(numbers[a]))
    embeddings = models.embedder.embed_descriptors(sums[rows] / weights[rows, None])
    for row, embedding in zip(rows.tolist(), embeddings, strict=True):
        body, appearance = work.bodies.get(int(owners[row])), models.vocabulary.appearance([embedding])
        key, box = segment_id(numbers[row]), work.in_map(boxes[row])
        object_id, wholeness = (body.object_id, body.looks.chance) if body else (None, 0.0)
        state.put_primitive(Primitive(key, box, appearance, object_id, frozenset(apart[row]), wholeness))


def _index(state: MapState, window: Window, numbers: list[int], firsts: Ints) -> None:
    """Each segment is listed under one of its tiles, so that it is dropped even if all its surfels have gone."""
    (tiles, index), listed = tiles_of(window.surfels["point"][firsts]), defaultdict(list)
    for number, row in zip(numbers, index.tolist(), strict=True):
        listed[tiles[row]].append(number)
    for tile in sorted(window.inside):
        if (before := state.record(INDEX, tile_key(tile), [])) or listed[tile]:
            drop_segments(state, set(before).difference(numbers))
            state.put_record(INDEX, tile_key(tile), listed[tile])


def drop_segments(state: MapState, numbers: Iterable[int]) -> None:
    for key in map(segment_id, sorted(numbers)):
        if key in state.primitives:
            state.drop_primitive(key)


def assign_segments(state: MapState, numbers: Iterable[int], object_id: str | None) -> None:
    for segment in filter(None, (state.primitives.get(segment_id(number)) for number in numbers)):
        if segment.object_id != object_id:
            state.put_primitive(replace(segment, object_id=object_id))
