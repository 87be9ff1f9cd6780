"""Find the faults of a camera that no convention explains: its clock, its focal lengths, and depth along the ray.

Each suspect is fitted to the sampled pairs of frames. The one that explains most is repaired, and the search repeats,
since a fit of the wrong cause always explains a little.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats
from scenekb.sources.agreement import Agreement
from scenekb.sources.convention import Convention
from scenekb.sources.decoding import ray_lengths
from scenekb.sources.options import ReadOptions
from scenekb.sources.ray_depth import walls_bulge
from scenekb.sources.reading import OVERRIDE, best_fit
from scenekb.sources.repair import Repair, focal_in_words, lag_in_words
from scenekb.sources.samples import Sample, Samples
from scenekb.sources.screening import screened
from scenekb.sources.source import Source, Timeline

MIN_PAIRS = 4
MIN_REPAIRED_SCORE = 0.5
# On sound recordings, and on those with drift, jitter or noisy depth, no fit gains over 0.02.
PLAIN_GAIN, LIKELY_GAIN = 0.06, 0.03
SEARCHED_LAG_S, MIN_LAG_S = 2.0, 0.03  # drivers and trackers differ by up to a frame
MAX_ZOOM = 1.3  # beyond this the intrinsics are another camera's, and its principal point is wrong too
_ROUNDS = 4
_TIE = 0.005


class _Fit(NamedTuple):
    score: float
    repair: Repair
    needed_gain: float = PLAIN_GAIN


def diagnosed(read: Source, options: ReadOptions) -> tuple[Source, Samples]:
    """The usable shots, repaired and with notes that say how, and samples of them."""
    given = {shot.camera_name: shot.rig.depth for shot in reversed(read.shots)}
    whose = {name: f" of {name}" if len(given) > 1 else "" for name in given}
    repairs = {name: Repair(0 if options.trust_poses else _lag_on_arrival(read, name)) for name in sorted(given)}
    for rounds_left in reversed(range(_ROUNDS + 1)):
        source = read
        for name, repair in repairs.items():
            source = repair.applied(source, name)
        samples = Samples((source := screened(source)).shots)
        if options.trust_poses or not rounds_left:
            doubts = []
            break
        cameras = {name: _Suspect(source, samples, name, repair, options) for name, repair in repairs.items()}
        doubts = [doubt for name, camera in cameras.items() for doubt in camera.doubts(whose[name])]
        if (better := {name: camera.verdict() for name, camera in cameras.items()}) == repairs:
            break
        repairs = better
    for name, repair in repairs.items():
        x, y = repair.focal_factors
        if (x, y) != (1, 1) and (options.intrinsics or min(x, y) > MAX_ZOOM or max(x, y) < 1 / MAX_ZOOM):
            cause = focal_in_words(given[name], (x, y), whose[name])
            raise InvalidInput(f"{cause}. Correct them, or pass the right --intrinsics. {OVERRIDE}")
    notes = [note for name, repair in repairs.items() for note in repair.notes(given[name], whose[name])]
    return replace(source, notes=[*source.notes, *notes, *doubts]), samples


def _lag_on_arrival(source: Source, camera_name: str) -> int:
    """For clocks so far apart that frames fall outside the poses' time, and no pairs could show the lag."""
    timeline = source.timelines.get(camera_name)
    if not timeline or abs(timeline.arrival_lag_ns) < SEARCHED_LAG_S * 1e9:
        return 0
    stamps_ns = np.array([shot.timestamp_ns for shot in source.shots if shot.camera_name == camera_name])
    before, after = (np.isfinite(timeline.poses_at(stamps_ns + lag)).sum() for lag in (0, timeline.arrival_lag_ns))
    return timeline.arrival_lag_ns if after > before else 0


class _Suspect:
    """One camera, as repaired so far."""

    def __init__(self, source: Source, samples: Samples, name: str, repair: Repair, options: ReadOptions) -> None:
        own = [sample for sample in samples.all if source.shots[sample.index].camera_name == name]
        pairs = [pair for pair in samples.pairs if source.shots[pair[0].index].camera_name == name]
        self._repair, self._fits, self._base = repair, list[_Fit](), 0.0
        self._square_is_untested = False
        if not own:
            return
        self._camera = source.shots[own[0].index].rig.depth
        may_be_along_ray = not options.depth_along and not source.shots[own[0].index].rig.depth_along_ray
        if may_be_along_ray and walls_bulge(own):
            self._fits = [_Fit(1.0, replace(repair, along_ray=True))]
        elif len(pairs) >= MIN_PAIRS:
            self._agreement, declared = Agreement(pairs, samples.poses), source.convention.with_options(options)
            best, self._base = best_fit(self._agreement, declared, samples.median_depth)
            stamps_ns = np.array([source.shots[index].timestamp_ns for index in self._agreement.indices])
            for convention in dict.fromkeys((declared, best)):
                self._fits += self._focal_fits(convention)
                if timeline := source.timelines.get(name):
                    self._fits += self._lag_fits(convention, timeline, stamps_ns)
                if may_be_along_ray:
                    along_z = Agreement([(_along_z(a), _along_z(b)) for a, b in pairs], samples.poses)
                    self._fits.append(_Fit(along_z.score(convention), replace(repair, along_ray=True)))

    def verdict(self) -> Repair:
        plain = [fit for fit in self._fits if fit.score >= max(MIN_REPAIRED_SCORE, self._base + fit.needed_gain)]
        # Of two that explain alike, the one that needs less to be believed.
        return max(plain, key=lambda fit: fit.score - fit.needed_gain / 3).repair if plain else self._repair

    def doubts(self, whose: str) -> Iterator[str]:
        best = max(self._fits, key=lambda fit: fit.score, default=None)
        if best and best.score >= self._base + LIKELY_GAIN and best.repair.lag_ns != self._repair.lag_ns:
            yield f"{lag_in_words(best.repair.lag_ns, whose)}, it seems, but not plainly enough to be corrected."
        if self._square_is_untested:
            yield (
                f"The intrinsics{whose} give fy {self._camera.fy:.0f} for fx {self._camera.fx:.0f}, and the camera's "
                f"motion cannot test that. Unless the images were stretched, fy is about {self._camera.fx:.0f}: "
                "then pass --intrinsics."
            )

    def _lag_fits(self, convention: Convention, timeline: Timeline, stamps_ns: Floats) -> Iterator[_Fit]:
        def scores(lags_s: Floats) -> Floats:
            poses = timeline.poses_at((stamps_ns + np.rint(lags_s * 1e9).astype(np.int64)[:, None]).ravel())
            return self._agreement.scores(self._agreement.motions(convention, poses), convention.depth_scale)

        arrival_s = (timeline.arrival_lag_ns - self._repair.lag_ns) / 1e9
        grid_s = np.arange(-SEARCHED_LAG_S, SEARCHED_LAG_S, 0.04)
        lag_s, score = _peak(scores, np.r_[grid_s, arrival_s + grid_s[np.abs(grid_s) < 0.3]], 0.04)
        if (on_arrival := scores(np.array([arrival_s]))[0]) > score - _TIE and abs(arrival_s - lag_s) < MIN_LAG_S:
            lag_s, score = arrival_s, on_arrival
        if abs(lag_ns := self._repair.lag_ns + round(lag_s * 1e9)) >= MIN_LAG_S * 1e9:
            needed = 2 * _TIE if self._repair.lag_ns else PLAIN_GAIN
            yield _Fit(score, replace(self._repair, lag_ns=lag_ns), needed)

    def _focal_fits(self, convention: Convention) -> Iterator[_Fit]:
        motions, so_far = self._agreement.motions(convention), np.array(self._repair.focal_factors)

        def scores(factors: Floats) -> Floats:
            return self._agreement.scores(motions, convention.depth_scale, factors)

        def fit(factors: Floats, needed_gain: float) -> _Fit:
            x, y = (so_far * factors).tolist()
            return _Fit(scores(factors)[0], replace(self._repair, focal_factors=(x, y)), needed_gain)

        for axes in np.array([[1, 0], [0, 1], [1, 1]]):
            grid = np.linspace(-np.log(4), np.log(4), 41)
            power, _ = _peak(lambda logs, axes=axes: scores(np.exp(np.outer(logs, axes))), grid, grid[1] - grid[0])  # type: ignore[misc]
            yield fit(np.exp(power * axes), PLAIN_GAIN)
        if abs((aspect := self._camera.fx / self._camera.fy) - 1) > 0.02:
            # Pixels are square, unless the images were stretched.
            squares = [fit(np.array(factors), LIKELY_GAIN) for factors in ((1, aspect), (1 / aspect, 1))]
            self._square_is_untested = abs(aspect - 1) > 0.08 and squares[0].score > self._base - 2 * _TIE
            yield from squares


def _peak(scores: Callable[[Floats], Floats], grid: Floats, step: float) -> tuple[float, float]:
    finer = grid[scores(grid).argmax()] + np.linspace(-step, step, 17)
    found = scores(finer)
    return float(finer[found.argmax()]), float(found.max())


def _along_z(sample: Sample) -> Sample:
    return replace(sample, depth=sample.depth / ray_lengths(sample.camera))
