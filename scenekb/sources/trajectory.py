"""Poses over time, and pairing streams that were not captured together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Ints
from scenekb.sources.text import data_rows, numbers, stamp_ns

PAIRING_NS = 20_000_000
MAX_GAP_NS = 500_000_000  # a hand-held camera strays by degrees from a straight path in longer gaps
ON_TIME_NS = 5_000_000


def poses_from_quaternions(rows: ArrayLike) -> Floats:
    """n x 4 x 4 from rows of x y z qx qy qz qw; NaN where the quaternion is not of unit length."""
    from scipy.spatial.transform import Rotation

    table = np.asarray(rows, float).reshape(-1, 7)
    valid = _valid(table)
    poses = np.tile(np.eye(4), (len(table), 1, 1))
    poses[valid, :3, :3], poses[:, :3, 3] = Rotation.from_quat(table[valid, 3:]).as_matrix(), table[:, :3]
    poses[~valid] = np.nan
    return poses


def _valid(table: Floats) -> np.ndarray:
    bounded = np.clip(table[:, 3:], -2, 2)
    return np.isfinite(table).all(1) & (np.abs(np.linalg.norm(bounded, axis=1) - 1) < 0.05)


def nearest(sorted_ns: Ints, wanted_ns: Ints) -> Ints:
    after = np.searchsorted(sorted_ns, wanted_ns).clip(max=len(sorted_ns) - 1)
    before = (after - 1).clip(min=0)
    return np.where(np.abs(sorted_ns[after] - wanted_ns) < np.abs(sorted_ns[before] - wanted_ns), after, before)


def pair_by_time(depth_ns: Sequence[int], color_ns: Sequence[int]) -> dict[int, int]:
    """Depth positions to colour positions. Closest pairs first, and no image twice."""
    if not len(depth_ns) or not len(color_ns):
        return {}
    depth, color = np.array(depth_ns, np.int64), np.array(color_ns, np.int64)
    order = np.argsort(color, kind="stable")
    partner = order[nearest(color[order], depth)]
    gap_ns = np.abs(color[partner] - depth)
    taken: dict[int, int] = {}
    for position in np.argsort(gap_ns, kind="stable").tolist():
        if gap_ns[position] <= PAIRING_NS:
            taken.setdefault(int(partner[position]), position)
    return dict(sorted((position, partner) for partner, position in taken.items()))


def stamped_rows(path: Path, columns: str, rows: list[list[str]] | None = None) -> tuple[Ints, Floats]:
    parsed = [(stamp_ns(row[0]), numbers(row[1:])) for row in rows or data_rows(path) if row]
    whole = [(stamp, row) for stamp, row in parsed if stamp is not None and len(row) == columns.count(" ")]
    if not whole:
        raise InvalidInput(f"{path} has no row of the form `{columns}`.")
    return np.array([stamp for stamp, _ in whole]), np.array([row for _, row in whole])


class Trajectory:
    def __init__(self, stamps_ns: ArrayLike, rows: ArrayLike) -> None:
        """Rows are x y z qx qy qz qw. Those that are not poses leave a gap."""
        table = np.asarray(rows, float).reshape(-1, 7)
        valid = _valid(table)
        self.stamps_ns, first = np.unique(np.asarray(stamps_ns, np.int64)[valid], return_index=True)
        self._rows = table[valid][first]

    @classmethod
    def read(cls, path: Path, rows: list[list[str]] | None = None) -> "Trajectory":
        """`rows` stand in for the file's, where its columns had to be put in order."""
        return cls(*stamped_rows(path, "time x y z qx qy qz qw", rows))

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
