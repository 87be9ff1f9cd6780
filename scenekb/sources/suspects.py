"""Fit each fault that a camera may have to its sampled pairs of frames, and say how much that explains."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.poses import invert, pose_from
from scenekb.sources.agreement import Agreement
from scenekb.sources.convention import Convention
from scenekb.sources.decoding import ray_lengths
from scenekb.sources.options import ReadOptions
from scenekb.sources.ray_depth import walls_bulge
from scenekb.sources.reading import SOUND_SCORE, arrangements, best_fit, verdicts
from scenekb.sources.repair import Repair, lag_in_words
from scenekb.sources.samples import Sample, Samples
from scenekb.sources.source import Source

MIN_PAIRS = 4
MIN_REPAIRED_SCORE = 0.5
PLAIN_GAIN, LIKELY_GAIN = 0.06, 0.03
MIN_LAG_S = 0.03  # drivers and trackers differ by up to a frame
_LAGS_S = np.linspace(-2, 2, 101)
_FOCAL_POWERS = np.linspace(-np.log(4), np.log(4), 41)
_OFFSETS_M = np.linspace(-0.6, 0.6, 13)
_OBLONG_GAIN, _OBLONG_SCORE = 0.2, 0.75
_MOST = 0.8
_RIVAL_MARGIN, _TIE = 0.015, 0.005


class Fit(NamedTuple):
    score: float
    repair: Repair
    needed_gain: float = PLAIN_GAIN


class Suspects:
    """For one camera of a source, to which `repair` has been applied. `score` is how well it fits as it is."""

    def __init__(self, source: Source, samples: Samples, name: str, repair: Repair, options: ReadOptions) -> None:
        own = [sample for sample in samples.all if source.shots[sample.index].camera_name == name]
        pairs = [pair for pair in samples.pairs if source.shots[pair[0].index].camera_name == name]
        self.score, self.fits = 0.0, list[Fit]()
        self._repair, self._timeline = repair, source.timelines.get(name)
        self._offset = 0.0, 0.0  # of the camera along its axis from what was posed, and the score with it
        self.is_borne_out = self._is_tested = self._aspect_is_untested = False
        if not own:
            return
        self._rig, self._declared = source.shots[own[0].index].rig, source.convention.with_options(options)
        may_be_along_ray = not options.depth_along and not self._rig.depth_along_ray
        if may_be_along_ray and walls_bulge(own):
            self.score, self.fits = MIN_REPAIRED_SCORE, [Fit(1.0, replace(repair, along_ray=True))]
        elif len(pairs) >= MIN_PAIRS:
            self._is_tested, self._agreement = True, Agreement(pairs, samples.poses)
            self._stamps_ns = np.array([source.shots[index].timestamp_ns for index in self._agreement.indices])
            self._along_z = partial(_along_z, pairs, samples.poses) if may_be_along_ray else None
            best, self.score = self._declared, self._agreement.score(self._declared)
            self._try(self._declared)
            if self.score < SOUND_SCORE or any(fit.score >= self.score + LIKELY_GAIN for fit in self.fits):
                # Another convention may explain more than any of that.
                best, self.score = best_fit(self._agreement, self._declared, samples.median_depth)
                if best != self._declared:
                    self._try(best)
            tested, agreeing = verdicts(self._agreement, best)
            self.is_borne_out = tested >= MIN_PAIRS and agreeing >= _MOST * tested

    def _try(self, convention: Convention) -> None:
        self._offset = self._peak(partial(self._offset_scores, convention), _OFFSETS_M)
        self.fits += [*self._focal_fits(convention), *self._lag_fits(convention)]
        if self._along_z:
            self.fits.append(Fit(self._along_z().score(convention), replace(self._repair, along_ray=True)))

    def verdict(self) -> Fit:
        plain = [fit for fit in self.fits if fit.score >= max(MIN_REPAIRED_SCORE, self.score + fit.needed_gain)]
        # Of two that explain alike, the one that needs less to be believed.
        return max(plain, key=lambda fit: fit.score - fit.needed_gain / 3, default=Fit(self.score, self._repair))

    def far_lags_ns(self) -> list[int]:
        """Lags worth sampling anew for. Frames that were paired by quite wrong poses may hardly overlap."""
        if not self._timeline:
            return []
        lags_ns = [self._timeline.arrival_lag_ns]
        if self._is_tested:
            conventions, by_lag = arrangements(self._declared), self._poses_by_lag(_LAGS_S)
            scores = np.array([max(self._score_with(each, poses) for each in conventions) for poses in by_lag])
            peaks = np.flatnonzero((scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1)))
            lags_ns += [round(lag_s * 1e9) for lag_s in _LAGS_S[peaks[np.argsort(-scores[peaks])[:2]]]]
        return [lag_ns for lag_ns in lags_ns if abs(lag_ns) >= MIN_LAG_S * 1e9]

    def doubts(self, whose: str) -> Iterator[str]:
        best = max(self.fits, key=lambda fit: fit.score, default=None)
        is_lag = best and abs(best.repair.lag_ns - self._repair.lag_ns) >= MIN_LAG_S * 1e9
        if best and best.score >= max(MIN_REPAIRED_SCORE, self.score + best.needed_gain / 2) and is_lag:
            yield f"{lag_in_words(best.repair.lag_ns, whose)}, it seems, but not plainly enough to be corrected."
        offset_m, score = self._offset
        if score >= max(SOUND_SCORE, self.score + PLAIN_GAIN):
            yield (
                f"The poses{whose} seem to be those of a point {abs(offset_m):.2f} m "
                f"{'behind' if offset_m > 0 else 'in front of'} the camera. If so, pass --camera-mount."
            )
        if self._aspect_is_untested:
            fx, fy = self._rig.depth.fx, self._rig.depth.fy
            yield (
                f"The intrinsics{whose} give fy {fy:.0f} for fx {fx:.0f}, and the camera's motion cannot test that. "
                f"Unless the images were stretched, fy is about {fx:.0f}: then pass --intrinsics."
            )

    def _peak(self, scores: Callable[[Floats], Floats], grid: Floats) -> tuple[float, float]:
        """The best value and its score. The grid is even, and 0, in its middle, changes nothing."""
        step = grid[1] - grid[0]
        if self.score >= SOUND_SCORE:  # then the fault is small, or shows in the slope
            below, here, above = scores(np.array([-step, 0, step]))
            if here >= max(below, above) + _TIE and abs(above - below) < LIKELY_GAIN:
                return 0.0, float(here)
        finer = grid[scores(grid).argmax()] + np.linspace(-step, step, 17)
        found = scores(finer)
        return float(finer[found.argmax()]), float(found.max())

    def _offset_scores(self, convention: Convention, offsets_m: Floats) -> Floats:
        """Poses of a point behind the camera, such as a robot's base, pass for a wrong focal length when it turns."""
        motions = self._agreement.motions(convention)
        mounts = (pose_from(np.eye(3), (0, 0, offset_m)) for offset_m in offsets_m)
        return np.array([self._agreement.fit(invert(m) @ motions @ m, convention.depth_scale) for m in mounts])

    def _poses_by_lag(self, lags_s: Floats) -> Floats:
        assert self._timeline
        stamps_ns = self._stamps_ns + np.rint(lags_s * 1e9).astype(np.int64)[:, None]
        return self._timeline.poses_at(stamps_ns.ravel()).reshape(*stamps_ns.shape, 4, 4)

    def _score_with(self, convention: Convention, stored_poses: Floats) -> float:
        return self._agreement.fit(self._agreement.motions(convention, stored_poses), convention.depth_scale)

    def _lag_fits(self, convention: Convention) -> Iterator[Fit]:
        def scores(lags_s: Floats) -> Floats:
            return np.array([self._score_with(convention, poses) for poses in self._poses_by_lag(lags_s)])

        if not self._timeline:
            return
        lag_s, score = self._peak(scores, _LAGS_S)
        arrival_s = (self._timeline.arrival_lag_ns - self._repair.lag_ns) / 1e9
        if abs(arrival_s - lag_s) < MIN_LAG_S and (on_arrival := scores(np.array([arrival_s]))[0]) > score - _TIE:
            lag_s, score = arrival_s, on_arrival
        if abs(lag_ns := self._repair.lag_ns + round(lag_s * 1e9)) >= MIN_LAG_S * 1e9:
            yield Fit(score, replace(self._repair, lag_ns=lag_ns), _TIE if self._repair.lag_ns else PLAIN_GAIN)

    def _focal_fits(self, convention: Convention) -> Iterator[Fit]:
        motions, so_far = self._agreement.motions(convention), np.array(self._repair.focal_factors)

        def scores(axes: Floats, powers: Floats) -> Floats:
            factors = np.exp(np.outer(powers, axes)).tolist()
            return np.array([self._agreement.fit(motions, convention.depth_scale, each) for each in factors])

        def fit(axes: Floats, power: float, needed_gain: float) -> Fit:
            x, y = (so_far * np.exp(power * axes)).tolist()
            return Fit(scores(axes, np.array([power]))[0], replace(self._repair, focal_factors=(x, y)), needed_gain)

        across, down, both = np.array([[1, 0], [0, 1], [1, 1]])
        power, score = self._peak(partial(scores, both), _FOCAL_POWERS)
        if score > self._offset[1] + _RIVAL_MARGIN:
            yield fit(both, power, PLAIN_GAIN)
        # Pixels are square unless the images were stretched, so it takes far more to believe in oblong ones.
        for axes in (across, down) if self.score < 1 - _OBLONG_GAIN else ():
            power, score = self._peak(partial(scores, axes), _FOCAL_POWERS)
            if score > _OBLONG_SCORE:
                yield fit(axes, power, _OBLONG_GAIN)
        if abs(aspect := np.log(self._rig.depth.fx / self._rig.depth.fy)) > 0.02:
            squares = fit(down, aspect, LIKELY_GAIN), fit(across, -aspect, LIKELY_GAIN)
            self._aspect_is_untested = abs(aspect) > 0.08 and squares[0].score > self.score - 2 * _TIE
            yield from squares


def _along_z(pairs: list[tuple[Sample, Sample]], stored_poses: Floats) -> Agreement:
    def converted(sample: Sample) -> Sample:
        return replace(sample, depth=sample.depth / ray_lengths(sample.camera))

    return Agreement([(converted(a), converted(b)) for a, b in pairs], stored_poses)
