"""Poses over time, and pairing streams that were not captured together."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Ints
from scenekb.sources.pose_table import PoseTable, are_poses, poses_from_quaternions, quaternion_rows

STAMPED_POSE = "time x y z qx qy qz qw"
MAX_POSITION_M = 1e8  # beyond Earth-centred coordinates
PAIRING_NS = 20_000_000
MAX_GAP_NS = 500_000_000  # a hand-held camera strays by degrees from a straight path in longer gaps
ON_TIME_NS = 5_000_000
MAX_DRIFT_NS = 100_000_000
_MOST = 0.9


def nearest(sorted_ns: Ints, wanted_ns: Ints) -> Ints:
    after = np.searchsorted(sorted_ns, wanted_ns).clip(max=len(sorted_ns) - 1)
    before = (after - 1).clip(min=0)
    return np.where(np.abs(sorted_ns[after] - wanted_ns) < np.abs(sorted_ns[before] - wanted_ns), after, before)


def pair_by_time(depth_ns: Sequence[int], color_ns: Sequence[int]) -> dict[int, int]:
    """Depth positions to colour positions, with no image twice.

    Streams that are not triggered together are a steady time apart, or drift past each other. They are given that
    much more room, but only if over a tenth of their images find no partner without it.
    """
    if not len(depth_ns) or not len(color_ns):
        return {}
    depth, color = np.array(depth_ns, np.int64), np.array(color_ns, np.int64)
    in_step, in_order = _closest_pairs(depth, color, PAIRING_NS), np.sort(color)
    if len(in_step) >= _MOST * min(len(depth), len(color)) or len(color) < 2:
        return in_step
    offset_ns = np.sort(in_order[nearest(in_order, depth)] - depth)[len(depth) // 2]
    steady = _closest_pairs(depth + offset_ns, color, PAIRING_NS) if abs(offset_ns) <= MAX_GAP_NS else {}
    drifting = _closest_pairs(depth, color, min(MAX_DRIFT_NS, np.median(np.diff(in_order)) / 2))
    wider = max(steady, drifting, key=len)
    return wider if len(in_step) < _MOST * len(wider) else in_step


def _closest_pairs(depth_ns: Ints, color_ns: Ints, within_ns: float) -> dict[int, int]:
    order = np.argsort(color_ns, kind="stable")
    partner = order[nearest(color_ns[order], depth_ns)]
    gap_ns = np.abs(color_ns[partner] - depth_ns)
    taken: dict[int, int] = {}
    for position in np.argsort(gap_ns, kind="stable").tolist():
        if gap_ns[position] <= within_ns:
            taken.setdefault(int(partner[position]), position)
    return dict(sorted((position, partner) for partner, position in taken.items()))


def stamped_rows(path: Path, columns: str = STAMPED_POSE, notes: list[str] | None = None) -> tuple[Ints, Floats]:
    """Times, and the other `columns`. A header may put those of STAMPED_POSE in any order, among others.

    A row that cannot be read is an error; or, if there are `notes` to name it in, it is left out.
    """
    count = columns.count(" ")
    table = PoseTable(path, None if columns == STAMPED_POSE else count + 1)
    is_matrices = columns == STAMPED_POSE and not table.has_quaternions
    stamps, rows = table.stamps_ns(), quaternion_rows(table.poses()) if is_matrices else table.values(count)
    is_read = np.array([stamp is not None for stamp in stamps], bool) & (np.abs(rows) < MAX_POSITION_M).all(1)
    if columns == STAMPED_POSE:
        is_read &= are_poses(rows) & table.has_time
    if not is_read.any():
        raise InvalidInput(f"{path} has no row of the form `{columns}`.")
    if fault := table.fault(is_read, columns):
        if notes is None:
            raise InvalidInput(f"{fault} Correct or remove them.")
        notes.append(f"{fault} They are left out.")
    return np.array([*compress(stamps, is_read)], np.int64), rows[is_read]


class Trajectory:
    def __init__(self, stamps_ns: ArrayLike, rows: ArrayLike) -> None:
        """Rows are x y z qx qy qz qw. Those that are not poses leave a gap."""
        table = np.asarray(rows, float).reshape(-1, 7)
        valid = are_poses(table)
        self.stamps_ns, first = np.unique(np.asarray(stamps_ns, np.int64)[valid], return_index=True)
        self._rows = table[valid][first]

    @classmethod
    def read(cls, path: Path, notes: list[str] | None = None) -> "Trajectory":
        return cls(*stamped_rows(path, notes=notes))

    def at(self, stamps_ns: ArrayLike, max_gap_ns: int = MAX_GAP_NS) -> Floats:
        """Interpolated poses; NaN before the first, after the last and within a gap."""
        wanted, known = np.asarray(stamps_ns, np.int64), self.stamps_ns
        if not len(known):
            return np.full((len(wanted), 4, 4), np.nan)
        after = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        before = (after - 1).clip(min=0)
        span_ns = known[after] - known[before]
        between = (known[before] <= wanted) & (wanted <= known[after]) & (span_ns <= max_gap_ns)
        closest = nearest(known, wanted)
        share = np.where(between, (wanted - known[before]) / span_ns.clip(min=1), closest == after)
        rows = _blend(self._rows[before], self._rows[after], share[:, None])
        rows[~between & (np.abs(known[closest] - wanted) > ON_TIME_NS)] = np.nan
        return poses_from_quaternions(rows)


def _blend(a: Floats, b: Floats, share: Floats) -> Floats:
    """Straight in position, and along the shorter arc in rotation."""
    from scipy.spatial.transform import Rotation

    start = Rotation.from_quat(a[:, 3:])
    turn = (start.inv() * Rotation.from_quat(b[:, 3:])).as_rotvec()
    rotation = start * Rotation.from_rotvec(turn * share)
    return np.hstack([a[:, :3] * (1 - share) + b[:, :3] * share, rotation.as_quat()])
