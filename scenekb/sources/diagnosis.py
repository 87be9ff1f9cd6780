"""Find the faults of a camera that no convention explains: its clock, its focal lengths, and depth along the ray.

The fault that explains most is repaired and the search repeats, since a wrong cause always explains a little.
"""

from collections.abc import Iterator
from dataclasses import replace

from scenekb.errors import InvalidInput
from scenekb.sources.options import ReadOptions
from scenekb.sources.reading import OVERRIDE, SOUND_SCORE
from scenekb.sources.repair import Repair, focal_in_words
from scenekb.sources.samples import Samples
from scenekb.sources.screening import screened
from scenekb.sources.source import Source
from scenekb.sources.suspects import Fit, Suspects

MAX_ZOOM = 1.3  # beyond this the intrinsics are another camera's, and its principal point is wrong too
_ROUNDS = 4
_RESAMPLED_GAIN, _BEYOND_DOUBT = 0.15, 0.8


def diagnosed(read: Source, options: ReadOptions) -> tuple[Source, Samples]:
    """The usable shots, repaired and with notes that say how, and samples of them."""
    given = {shot.camera_name: shot.rig.depth for shot in reversed(read.shots)}
    whose = {name: f" of {name}" if len(given) > 1 else "" for name in given}
    repairs, doubts = dict.fromkeys(sorted(given), Repair()), []
    source, samples = _sampled(read, repairs)
    for _ in range(0 if options.trust_poses else _ROUNDS):
        cameras = {name: Suspects(source, samples, name, repair, options) for name, repair in repairs.items()}
        for name, camera in cameras.items():
            if not (repairs[name].lag_ns or camera.is_borne_out) and camera.verdict().score < SOUND_SCORE:
                camera.fits += _far_lag_fits(read, name, repairs[name], camera.far_lags_ns(), options)
        if (better := {name: camera.verdict().repair for name, camera in cameras.items()}) == repairs:
            doubts = [doubt for name, camera in cameras.items() for doubt in camera.doubts(whose[name])]
            break
        source, samples = _sampled(read, repairs := better)
    for name, repair in repairs.items():
        x, y = repair.focal_factors
        if (x, y) != (1, 1) and (options.intrinsics or min(x, y) > MAX_ZOOM or max(x, y) < 1 / MAX_ZOOM):
            cause = focal_in_words(given[name], (x, y), whose[name])
            raise InvalidInput(f"{cause}. Correct them, or pass the right --intrinsics. {OVERRIDE}")
    notes = [note for name, repair in repairs.items() for note in repair.notes(given[name], whose[name])]
    return replace(source, notes=[*source.notes, *notes, *doubts]), samples


def _sampled(source: Source, repairs: dict[str, Repair]) -> tuple[Source, Samples]:
    for name, repair in repairs.items():
        source = repair.applied(source, name)
    source = screened(source)
    return source, Samples(source.shots)


def _far_lag_fits(read: Source, name: str, repair: Repair, lags_ns: list[int], options: ReadOptions) -> Iterator[Fit]:
    alone = replace(read, shots=[shot for shot in read.shots if shot.camera_name == name])
    for lag_ns in lags_ns:
        trial = replace(repair, lag_ns=lag_ns)
        score, refined, _ = Suspects(*_sampled(alone, {name: trial}), name, trial, options).verdict()
        # Other pairs of frames score a little otherwise, whatever the lag.
        yield Fit(score, refined, _RESAMPLED_GAIN)
        if score >= _BEYOND_DOUBT:
            return
