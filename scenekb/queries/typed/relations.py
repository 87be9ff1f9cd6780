"""How far a relation holds between objects, from 0 to 1; it holds from 0.5 up. Arrays of rows broadcast."""

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.relations import degrees
from scenekb.ingest.relations.forms import Form
from scenekb.queries.typed.scene import Scene

NEAR_MISS = 0.4  # the most for a relation that only resembles the one said
LOOSELY = 0.49  # and for one that the boxes allow, where the graph has no such edge
_OTHER_ROOM_M = 1.5
_CARRIES_UNDER = 0.6  # a cabinet is under the printer on it, though less so than a bin beneath a desk
STACKED = ("on", "in", "under", "supports", "contains", "above")
_INVERSES = {"supports": "on", "contains": "in", "above": "under"}


def gap_m(a: Floats, b: Floats) -> Floats:
    apart = np.maximum(a[..., 0, :] - b[..., 1, :], b[..., 0, :] - a[..., 1, :])
    return _lengths(np.maximum(apart, 0))


def _lengths(vectors: Floats) -> Floats:
    """Several times quicker than `np.linalg.norm` on many short ones."""
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def distance_m(scene: Scene, rows: Ints, anchors: Ints) -> Floats:
    """Mostly the gap; the centres decide between things that both touch."""
    centers_m = _lengths(scene.centers.take(rows, 0) - scene.centers.take(anchors, 0))
    gaps_m = gap_m(scene.boxes.take(rows, 0), scene.boxes.take(anchors, 0))
    return 0.75 * gaps_m + 0.25 * centers_m + detour_m(scene, rows, anchors)


def detour_m(scene: Scene, rows: Ints, anchors: Ints) -> Floats:
    """A thing just behind the wall is not near."""
    mine, theirs = scene.room_of[rows], scene.room_of[anchors]
    return _OTHER_ROOM_M * ((mine != theirs) & (np.maximum(mine, theirs) < len(scene.rooms)))


def nearness(distance: Floats, reach: Floats | float) -> Floats:
    return 1 / (1 + (distance / reach) ** 1.3)


def near(scene: Scene, rows: Ints, anchors: Ints) -> Floats:
    """Half a metre is near a mug, and a metre near a sofa."""
    reach_m = np.minimum(0.45 + 0.7 * scene.sizes[anchors].max(-1), 1.1)
    return nearness(distance_m(scene, rows, anchors), reach_m)


def stacked(scene: Scene, kind: str, rows: Ints, anchors: Ints) -> Floats:
    """2 x n, for on, in, under and their inverses: the degree, and how likely the words are to mean that pair.

    The relation holds just where the graph has its edge, as it does for Cypher. The boxes only rank the near misses.
    """
    is_above = kind == "above"
    if kind in _INVERSES:
        kind, rows, anchors = _INVERSES[kind], anchors, rows
    pairs = degrees.Pairs.of_boxes(scene.boxes[rows], scene.boxes[anchors], scene.forms[rows], scene.forms[anchors])
    if kind == "under":
        carries = scene.has_edge(anchors, "ON", rows)
        clear = scene.has_edge(rows, "UNDER", anchors) | scene.has_edge(anchors, "ABOVE", rows)
        stored = np.maximum(clear, _CARRIES_UNDER * carries * (not is_above))
        by_boxes = np.maximum.reduce(
            [degrees.under(pairs), NEAR_MISS * _roughly_under(pairs), _CARRIES_UNDER * carries]
        )
        likely = np.maximum(by_boxes, _CARRIES_UNDER * clear)
    else:
        stored = scene.has_edge(rows, "IN" if kind == "in" else "ON", anchors)
        likely = _held(pairs, kind, stored)
        if scene.is_part.any():  # a handle is on its door, and a key may be said to be in its keyboard
            likely = np.maximum(likely, scene.has_edge(rows, "PART_OF", anchors))
    is_unstored = scene.is_part[rows] | scene.is_part[anchors]  # the graph has no relations for a part
    stored = np.logical_or(stored, is_unstored)
    return np.stack([np.where(stored, likely, np.minimum(likely, LOOSELY)), likely])


def beside(scene: Scene, fits: Floats) -> Floats:
    """For each object, the best of `fits` among those that a BESIDE edge joins it to, either way."""
    best, (sources, targets) = np.zeros(len(fits)), scene.edges("BESIDE")
    np.maximum.at(best, np.r_[sources, targets], fits[np.r_[targets, sources]])
    return best


def _held(pairs: degrees.Pairs, kind: str, in_graph: Bools) -> Floats:
    touching = np.exp(-gap_m(pairs.a, pairs.b) / 0.15) * (0.5 + 0.5 * pairs.cover)
    if kind == "in":
        return np.maximum.reduce([in_graph, degrees.inside(pairs), NEAR_MISS * touching])
    off_the_ground = expit((pairs.lift_m - 0.1 * pairs.b_height_m) / 0.03)
    on = np.maximum.reduce([in_graph, degrees.on(pairs), NEAR_MISS * touching * off_the_ground, _hung_on(pairs)])
    return on * (1 - 0.02 * np.tanh(np.abs(pairs.rise_m)))  # of several on it, the one right on its top is surest


def _roughly_under(pairs: degrees.Pairs) -> Floats:
    middles_m = pairs.b[..., 2].mean(-1) - pairs.a[..., 2].mean(-1)
    in_line = np.exp(-pairs.gap_m / 0.25) * (0.6 + 0.4 * np.maximum(pairs.cover, pairs.covered))
    return in_line * expit(middles_m / 0.08)


def _hung_on(pairs: degrees.Pairs) -> Floats:
    """A poster is on the door; and people say, loosely, that a desk is on the far wall."""
    upright = pairs.b_form == Form.UPRIGHT
    return upright * np.exp(-gap_m(pairs.a, pairs.b) / 0.2) * np.where(pairs.lift_m > 0.3, 1, NEAR_MISS)


def between(scene: Scene, rows: Ints, first: Ints, second: Ints) -> Floats:
    """By the angle that the two make at the object: 1 on the line between them, and 0.5 at 115 degrees."""
    here, start, end = (scene.centers[which, :2] for which in (rows, first, second))
    to_start, to_end = start - here, end - here
    lengths = np.linalg.norm(to_start, axis=-1) * np.linalg.norm(to_end, axis=-1)
    cosine = (to_start * to_end).sum(-1) / np.maximum(lengths, 1e-9)
    return ((1 - cosine) / 2) ** 2
