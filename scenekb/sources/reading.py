"""Choose the reading that the data bears out, or refuse and name the flag."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.sources.agreement import POINTS, Agreement
from scenekb.sources.convention import Convention
from scenekb.sources.options import CameraAxes, PoseDirection, QuaternionOrder, ReadOptions
from scenekb.sources.samples import Samples

# Metres, centimetres, KITTI, millimetres, L515, TUM, Replica, SR300, D405.
DEPTH_SCALES = (1.0, 100.0, 256.0, 1000.0, 4000.0, 5000.0, 6553.5, 8000.0, 10000.0)
POSSIBLE_DEPTH_M = (0.15, 20.0)  # for the median
USUAL_DEPTH_M = (0.45, 5.0)  # all there is to go by when the camera does not travel
PLAINLY_BETTER = 0.1  # right readings score 0.7 to 0.95; wrong ones, given a stride of motion, under 0.6
TIE = 0.04
MIN_SCORE, SOUND_SCORE = 0.4, 0.6
FLOATING = 0.08  # a point this much nearer than what the other frame sees is in space that it saw to be empty
MAX_FLOATING_SHARE = 0.15
OVERRIDE = "--trust-poses reads the recording as it is."


@dataclass(frozen=True)
class Reading:
    convention: Convention
    median_depth_m: float
    is_scale_tested: bool = False
    tested_pairs: int = 0
    agreeing_pairs: int = 0


def choose_reading(samples: Samples, declared: Convention, options: ReadOptions) -> Reading:
    median = samples.median_depth
    reading = Reading(declared, median / declared.depth_scale)
    if samples.pairs:
        agreement, convention = Agreement(samples.pairs, samples.poses), declared
        # Scores end at 1, so nothing can plainly beat a reading that fits this well.
        if not options.trust_poses and agreement.score(declared) < 1 - PLAINLY_BETTER:
            convention = _best_known(agreement, declared, median, options)
            _probe_scale(agreement, convention, median)
        is_scale_tested = bool(agreement.scores_of_scales(convention, [convention.depth_scale])[0])
        reading = Reading(
            convention, median / convention.depth_scale, is_scale_tested, *verdicts(agreement, convention)
        )
    if not options.trust_poses:
        _refuse_if_wrong(reading, options)
    return reading


def best_fit(agreement: Agreement, declared: Convention, median: float) -> tuple[Convention, float]:
    """The reading with the highest score, at any depth scale, and that score."""
    if (score := agreement.score(declared)) >= 1 - PLAINLY_BETTER:
        return declared, score
    scores = _known_scores(agreement, declared, median)
    best = max(scores, key=scores.__getitem__)
    odd, odd_score = _best_scale(agreement, best, median)
    found, found_score = (odd, odd_score) if odd_score > scores[best] else (best, scores[best])
    return (found, found_score) if found_score >= score + PLAINLY_BETTER else (declared, score)


def _is_possible(median_m: float) -> bool:
    return POSSIBLE_DEPTH_M[0] <= median_m <= POSSIBLE_DEPTH_M[1]


def arrangements(declared: Convention) -> list[Convention]:
    """Every convention of its depth scale."""
    choices = itertools.product(PoseDirection, CameraAxes, QuaternionOrder)
    return [Convention(declared.depth_scale, *choice, declared.mount) for choice in choices]


def _known_scores(agreement: Agreement, declared: Convention, median: float) -> dict[Convention, float]:
    given = declared.depth_scale
    slips = (given * factor for factor in (1e-3, 0.2, 5, 1e3))
    scales = sorted({scale for scale in (*DEPTH_SCALES, *slips) if _is_possible(median / scale)} - {given})
    scores: dict[Convention, float] = {}
    for convention in arrangements(declared):
        row = [agreement.score(convention), *agreement.scores_of_scales(convention, scales)]
        scores |= {
            replace(convention, depth_scale=scale): float(score)
            for scale, score in zip([given, *scales], row, strict=True)
        }
    return scores


def _best_known(agreement: Agreement, declared: Convention, median: float, options: ReadOptions) -> Convention:
    scores = _known_scores(agreement, declared, median)
    top = max(scores.values())
    if top < MIN_SCORE or top < scores[declared] + PLAINLY_BETTER:
        return declared
    tied = [convention for convention in sorted(scores, key=lambda c: -scores[c]) if scores[convention] > top - TIE]
    fewest = min(len(convention.changes_from(declared)) for convention in tied)
    best, *rivals = (convention for convention in tied if len(convention.changes_from(declared)) == fewest)
    for rival in rivals:
        if not _same_map(agreement, best, rival):
            raise InvalidInput(
                f"The frames do not fit together as read, and the data cannot tell whether "
                f"{best.described_against(declared)} or {rival.described_against(declared)}. Pass the right flag."
            )
    if any(getattr(options, name) for name in best.changes_from(declared)):
        raise InvalidInput(
            f"Against the flags given, the data shows that {best.described_against(declared)}. {OVERRIDE}"
        )
    return best


def _same_map(agreement: Agreement, a: Convention, b: Convention) -> bool:
    return a.depth_scale == b.depth_scale and np.allclose(agreement.motions(a), agreement.motions(b), atol=0.02)


def _best_scale(agreement: Agreement, convention: Convention, median: float) -> tuple[Convention, float]:
    """Among the units of length, and all scales that give a possible depth, as for depth that was scaled to 0..1."""
    low_m, high_m = POSSIBLE_DEPTH_M
    units = convention.depth_scale * np.array([1e-3, 1e-2, 1 / 39.37, 1e2, 1e3])
    scales = [*units, *(median / np.geomspace(low_m / 2, 2 * high_m, 32))]
    # At an impossible depth, the known scales may have told nothing about the rest of the convention.
    trials = [convention] if _is_possible(median / convention.depth_scale) else arrangements(convention)
    scores = np.array([agreement.scores_of_scales(trial, scales) for trial in trials])
    trial, step = np.unravel_index(scores.argmax(), scores.shape)
    finer = scales[step] * np.geomspace(1 / 1.15, 1.15, 41)
    scores = agreement.scores_of_scales(trials[trial], finer.tolist())
    return replace(trials[trial], depth_scale=float(finer[scores.argmax()])), float(scores.max())


def _probe_scale(agreement: Agreement, convention: Convention, median: float) -> None:
    """Only the ratio of the depth unit to the pose unit shows in the data, so an odd ratio is the user's to settle."""
    odd, score = _best_scale(agreement, convention, median)
    # Too long a depth also hides the errors of poor poses, so against a possible depth a middling fit proves nothing.
    needed = SOUND_SCORE if _is_possible(median / convention.depth_scale) else MIN_SCORE
    if score >= max(needed, agreement.score(convention) + PLAINLY_BETTER):
        scale = odd.depth_scale
        raise InvalidInput(
            f"Depth and poses are in different units. Either the depth scale is about {scale:.3g} per metre, not "
            f"{convention.depth_scale:g}, and the median depth is {median / scale:.3g} m: then pass --depth-scale "
            f"{scale:.3g}. Or the poses are not in metres: then multiply their positions by about "
            f"{scale / convention.depth_scale:.2g}. {OVERRIDE}"
        )


def verdicts(agreement: Agreement, convention: Convention) -> tuple[int, int]:
    """How many pairs say anything, and how many of those agree. Occlusion puts points behind a surface, but only a
    fault puts them in front."""
    errors = np.hstack(np.split(agreement.errors(agreement.motions(convention), convention.depth_scale), 2))
    floating, matching = (errors < -FLOATING).sum(1), (np.abs(errors) <= FLOATING).sum(1)
    telling = floating + matching > 0.2 * POINTS
    return int(telling.sum()), int((floating < MAX_FLOATING_SHARE * (floating + matching))[telling].sum())


def _refuse_if_wrong(reading: Reading, options: ReadOptions) -> None:
    low_m, high_m = POSSIBLE_DEPTH_M if reading.is_scale_tested else USUAL_DEPTH_M
    if not options.depth_scale and not low_m <= reading.median_depth_m <= high_m:
        raise InvalidInput(
            f"The depth scale looks wrong: at {reading.convention.depth_scale:g} per metre the median depth is "
            f"{reading.median_depth_m:.3g} m. Pass --depth-scale to correct or confirm it (1000 is millimetres)."
        )
    if reading.agreeing_pairs * 2 < reading.tested_pairs:
        raise InvalidInput(
            f"The map would be twisted: only {reading.agreeing_pairs} of {reading.tested_pairs} pairs of overlapping "
            "frames fit together, and no choice of --poses, --camera-axes, --quaternion-order or --depth-scale cures "
            "it. Check that the poses belong to these frames, by the same clock, and to the camera itself "
            f"(--camera-mount), and check the intrinsics (--intrinsics). {OVERRIDE}"
        )
