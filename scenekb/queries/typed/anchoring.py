"""Relates each candidate to the best of the objects that an anchor may be, without trying every pair."""

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Floats, Ints
from scenekb.queries.typed import relations, traits, viewing
from scenekb.queries.typed.ranking import Ranking
from scenekb.queries.typed.scene import Scene

_FAR_M = 2.0
_AT_M = 0.45  # a chair that is pulled out is still at its table
_EITHER = {"with": ("supports", "contains", "near"), "from": ("on", "in")}


def related(scene: Scene, kind: str, rows: Ints, anchors: list[Ranking], viewer: viewing.Viewer) -> Floats:
    """2 x n: the relation's degree, and the same weighed by how likely that anchor is the one meant."""
    if kind == "far":
        return np.stack([1 - relations.nearness(distances_m(scene, rows, anchors[0].likeliest), _FAR_M)] * 2)
    if kind in _EITHER:
        return np.maximum.reduce([related(scene, one, rows, anchors, viewer) for one in _EITHER[kind]])
    if kind in traits.COMPARISONS:
        merits, others_merits = (
            traits.merit(scene, traits.COMPARISONS[kind], one, one, viewer) for one in (rows, anchors[0].likeliest)
        )
        return np.stack([expit(2 * (merits - others_merits.min()) - 1)] * 2)
    if kind in relations.STACKED:
        mine, theirs = scene.adjoining(rows, anchors[0].rows)
        degrees = relations.stacked(scene, kind, rows[mine], anchors[0].rows[theirs])
        best = np.zeros((len(rows), 2))
        np.maximum.at(best, mine, (degrees * _trust(anchors[0])[:, theirs]).T)
        return best.T
    if kind == "beside":
        degrees, evidence = related(scene, "near", rows, anchors, viewer)
        fits = np.zeros(len(scene.ids))
        fits[anchors[0].rows] = _trust(anchors[0])[0]
        has_edges = ~scene.is_part[rows] & ~scene.is_part[anchors[0].rows].any()
        degrees = np.where(has_edges, degrees.clip(max=relations.LOOSELY), degrees)
        return np.stack([np.maximum(relations.beside(scene, fits)[rows], degrees), evidence])
    subjects, (others, trust) = rows[:, None], _around(scene, rows, anchors[0])
    if kind == "between":
        seconds, second_trust = _around(scene, rows, anchors[1])
        degrees = relations.between(scene, subjects[..., None], others[..., None], seconds[:, None])
        return (degrees * trust[..., None] * second_trust[:, :, None]).max((2, 3))
    if kind in ("near", "at"):
        degrees = evidence = relations.near(scene, subjects, others)
        if kind == "at":
            gaps_m = relations.gap_m(scene.boxes[subjects], scene.boxes[others])
            degrees = relations.nearness(gaps_m + relations.detour_m(scene, subjects, others), _AT_M)
        # A table is nearest to the mug on it, but it is not what stands next to the mug.
        carries = scene.holds(subjects, others)
        return (np.stack([degrees * np.where(carries, relations.NEAR_MISS, 1), evidence]) * trust).max(2)
    distinct, back = np.unique(others, return_inverse=True)
    # What is opposite a thing does not depend on who is looking.
    headings = (viewing.Viewer() if kind == "opposite" else viewer).headings(scene, distinct)
    return (viewing.sided(scene, kind, subjects, others, headings[back.reshape(others.shape)]) * trust).max(2)


def nearness(scene: Scene, rows: Ints, anchor: Ranking) -> Floats:
    """The second row of `related`, for near."""
    others, trust = _around(scene, rows, anchor)
    return (relations.near(scene, rows[:, None], others) * trust[1]).max(1)


def within(scene: Scene, rows: Ints, anchor: Ranking, reach_m: float) -> Floats:
    """As `related`. A stated distance is meant exactly, so the degree is 0.5 right at it."""
    others, trust = _around(scene, rows, anchor)
    gaps_m = relations.gap_m(scene.boxes[rows, None], scene.boxes[others])
    return (expit(10 * (1 - gaps_m / reach_m)) * trust).max(2)


def distances_m(scene: Scene, rows: Ints, anchors: Ints) -> Floats:
    """To the nearest anchor; infinite for an object that is itself the only anchor."""
    others = anchors[scene.nearest(rows, anchors)]
    return np.where(others == rows[:, None], np.inf, relations.distance_m(scene, rows[:, None], others)).min(1)


def _around(scene: Scene, rows: Ints, anchor: Ranking) -> tuple[Ints, Floats]:
    """The anchors near each object, with their trust. Nothing is its own anchor."""
    # Among many, the nearest may all be poor fits for the anchor, and hide the one that was meant.
    plausible = np.flatnonzero((anchor.fits >= 0.5) | (anchor.weights >= 0.3 * anchor.weights.max()))
    picks = plausible[scene.nearest(rows, anchor.rows[plausible])]
    others = anchor.rows[picks]
    return others, _trust(anchor)[:, picks] * (others != rows[:, None])


def _trust(anchor: Ranking) -> Floats:
    # An anchor that fits counts in full: two relations that each just hold should not make a miss.
    fits = np.where(anchor.fits >= 0.5, 1, anchor.fits)
    if anchor.labelled.any():  # then what only looks the part settles nothing
        fits = np.where(anchor.labelled, fits, fits.clip(max=relations.LOOSELY))
    return np.stack([fits, anchor.weights / np.sqrt(anchor.weights.max())])
