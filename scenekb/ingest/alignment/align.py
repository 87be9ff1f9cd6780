"""Lays one map on another, or says why it cannot be sure. A wrong fusion costs far more than a missed one."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import invert, transform
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.alignment.proposals import Pairings
from scenekb.ingest.alignment.surfaces import CELL_M, CoarseDepth, Surfaces, refined

MIN_SHARED_OBJECTS = 4
MIN_SHARED_AREA_M2 = 1.5
MIN_AGREEMENT = 0.85  # leaves room for furniture that has moved

_RIVAL_SHARE = 0.7
_LOOK_ALIKES = 4
_MOST_OBJECTS = 200
_MOST_VIEWS = 60
_PROPOSALS = 5


class Fit(NamedTuple):
    old_T_new: Pose
    residual_m: float
    shared_objects: int
    shared_area_m2: float
    agreement: float  # of the surfaces that both could see

    @property
    def is_sound(self) -> bool:
        enough = self.shared_objects >= MIN_SHARED_OBJECTS and self.shared_area_m2 >= MIN_SHARED_AREA_M2
        return enough and self.agreement >= MIN_AGREEMENT and bool(np.isfinite(self.residual_m))


def align(old: MapReader, new: MapReader) -> Fit | str:
    """The fit, or the reason that there is none."""
    pairings, old_ids = _pairings(old, new)
    # One fewer than is needed, since refining a pose may bring another object within reach.
    proposals = [pose for pose in pairings.proposals(_PROPOSALS) if pairings.support(pose) >= MIN_SHARED_OBJECTS - 1]
    if not proposals:
        return f"it shares fewer than {MIN_SHARED_OBJECTS} perceived objects with the map"
    old_view = cache(lambda keyframe_id: CoarseDepth.of(old.keyframe(keyframe_id)))
    new_surfaces = _surfaces(new.keyframe_ids(), lambda keyframe_id: CoarseDepth.of(new.keyframe(keyframe_id)))
    kept, fits = set(old.keyframe_ids()), []
    for pose in proposals:
        shared = old.records("object", set(old_ids[pairings.fitting(pose)].tolist())).values()
        nearby = kept & {keyframe_id for record in shared for keyframe_id in record["keyframes"]}
        fits.append(_fit(_surfaces(nearby, old_view), new_surfaces, pose, pairings))
    return _choice(fits, pairings)


def _pairings(old: MapReader, new: MapReader) -> tuple[Pairings, np.ndarray]:
    vectors = list(new.vectors("object").items())
    pairs = [
        (number, new_id, hit.id)
        for number, (new_id, vector) in enumerate(vectors[:: -(-len(vectors) // _MOST_OBJECTS) or 1])
        for hit in old.nearest("object", vector.values, vector.model, _LOOK_ALIKES)
    ]
    new_nodes, old_nodes = new.nodes("Object"), old.nodes("Object", {old_id for *_, old_id in pairs})
    pairs = [pair for pair in pairs if pair[1] in new_nodes and pair[2] in old_nodes]
    pairings = Pairings(
        np.array([number for number, *_ in pairs], int),
        np.reshape([new_nodes[new_id]["position"] for _, new_id, _ in pairs], (-1, 3)),
        np.reshape([old_nodes[old_id]["position"] for *_, old_id in pairs], (-1, 3)),
    )
    return pairings, np.array([old_id for *_, old_id in pairs])


def _surfaces(keyframe_ids: Iterable[int], view: Callable[[int], CoarseDepth]) -> Surfaces:
    ordered = sorted(keyframe_ids)
    return Surfaces([view(keyframe_id) for keyframe_id in ordered[:: -(-len(ordered) // _MOST_VIEWS) or 1]])


def _fit(old: Surfaces, new: Surfaces, proposal: Pose, pairings: Pairings) -> Fit:
    old_T_new, residual_m = refined(old, new, proposal)
    verdicts = old.judge(transform(old_T_new, new.points)), new.judge(transform(invert(old_T_new), old.points))
    on, floating = np.sum(verdicts, axis=0).tolist()
    area_m2 = min(count for count, _ in verdicts) * CELL_M**2
    return Fit(old_T_new, residual_m, pairings.support(old_T_new), area_m2, on / max(on + floating, 1))


def _choice(fits: list[Fit], pairings: Pairings) -> Fit | str:
    best, *others = sorted(fits, key=lambda fit: (fit.is_sound, fit.shared_objects, fit.agreement), reverse=True)
    if not best.is_sound:
        return (
            f"the best fit shares {best.shared_objects} objects and {best.shared_area_m2:.1f} m2 of surface, and "
            f"{best.agreement:.0%} of what both saw agrees; it takes {MIN_SHARED_OBJECTS} objects, "
            f"{MIN_SHARED_AREA_M2} m2 and {MIN_AGREEMENT:.0%}"
        )
    rivals = [fit for fit in others if fit.is_sound and not pairings.alike(fit.old_T_new, best.old_T_new)]
    if any(fit.shared_objects >= _RIVAL_SHARE * best.shared_objects for fit in rivals):
        return "it fits more than one place in the map"
    return best
