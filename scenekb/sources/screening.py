"""Leave out the frames whose pose or time cannot be right, before any image is read."""

from dataclasses import replace

import numpy as np

from scenekb.geometry.arrays import Bools, Floats
from scenekb.geometry.poses import is_rigid
from scenekb.sources.source import Shot, Source
from scenekb.sources.trajectory import MAX_POSITION_M

LEAP_M, ELSEWHERE_M = 20.0, 1000.0
MAX_STRAY_FRAMES = 3


def screened(source: Source) -> Source:
    """In time order, and with rigid poses."""
    shots, skipped, notes = [], +source.skipped, source.notes
    for shot in sorted(source.shots, key=lambda shot: shot.timestamp_ns):
        if fault := _fault(shot, source):
            skipped[fault] += 1
        else:
            shots.append(shot)
    if len(shots) > 2:
        positions_m = _positions_m(np.array([shot.pose for shot in shots]))
        if (stray := _strays(positions_m)).any():
            skipped["pose far from all the others"] = int(stray.sum())
            first, away_m = stray.argmax(), np.linalg.norm(positions_m[stray][0] - np.median(positions_m[~stray], 0))
            note = (
                f"{stray.sum()} frame(s) are left out because their poses lie far from the rest, as before a first "
                f"fix: the first, at {shots[first].timestamp_ns / 1e9:.3f} s, by {away_m:,.0f} m."
            )
            shots, notes = [shot for shot, out in zip(shots, stray, strict=True) if not out], [*notes, note]
    return replace(source, shots=shots, skipped=skipped, notes=notes)


def _fault(shot: Shot, source: Source) -> str | None:
    if not np.abs(shot.pose).max() < MAX_POSITION_M:
        return "no pose at that time" if shot.camera_name in source.timelines else "non-finite or unreadable pose"
    if not is_rigid(shot.pose):
        return "pose that is not a rotation and a translation"
    return None if abs(shot.timestamp_ns) < 2**62 else "impossible time"


def _positions_m(poses: Floats) -> Floats:
    """Whether the poses are inverted is not known yet. Far from the origin, the wrong guess swings about."""
    guesses = poses[:, :3, 3], np.linalg.inv(poses)[:, :3, 3]
    return min(guesses, key=lambda positions: float(np.linalg.norm(np.diff(positions, axis=0), axis=1).sum()))


def _strays(positions_m: Floats) -> Bools:
    """Stretches that the camera leaps to: a few frames that nothing bears out, or any in another world altogether."""
    steps_m = np.linalg.norm(np.diff(positions_m, axis=0), axis=1)
    leap_m = max(LEAP_M, 50 * float(np.median(steps_m)))
    stretches = np.split(positions_m, np.flatnonzero(steps_m > leap_m) + 1)
    longest = max(reversed(stretches), key=len)  # of two alike the later, since a fix comes after its lack
    low, high = longest.min(0), longest.max(0)

    def is_stray(stretch: Floats) -> bool:
        away_m = np.linalg.norm(stretch - stretch.clip(low, high), axis=1).min()
        is_brief = len(stretch) <= MAX_STRAY_FRAMES < len(longest)
        return bool(away_m > (leap_m if is_brief else max(leap_m, ELSEWHERE_M)))

    return np.repeat([is_stray(stretch) for stretch in stretches], [len(stretch) for stretch in stretches])
