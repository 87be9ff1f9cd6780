"""A text file with many poses: a row for each, in the order that its header gives, or one matrix under another."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.poses import is_rigid
from scenekb.sources.pose_columns import POSE, Column, named_columns
from scenekb.sources.text import fields, is_comment, is_data, is_number, numbers, read_text, stamp_ns

_KEYED_WIDTHS = (8, 9, 13, 17)  # a time or a frame's number first; with 9, RTAB-Map's node id last
_LINES_NAMED = 5


def poses_from_quaternions(rows: ArrayLike) -> Floats:
    """n x 4 x 4 from rows of x y z qx qy qz qw; NaN where the quaternion is not of unit length."""
    from scipy.spatial.transform import Rotation

    table = np.asarray(rows, float).reshape(-1, 7)
    valid = are_poses(table)
    poses = np.tile(np.eye(4), (len(table), 1, 1))
    poses[valid, :3, :3], poses[:, :3, 3] = Rotation.from_quat(table[valid, 3:]).as_matrix(), table[:, :3]
    poses[~valid] = np.nan
    return poses


def quaternion_rows(poses: Floats) -> Floats:
    """Rows of x y z qx qy qz qw; NaN for a matrix that is no pose."""
    from scipy.spatial.transform import Rotation

    rows, valid = np.full((len(poses), 7), np.nan), np.array([*map(is_rigid, poses)], bool)
    rows[valid] = np.hstack([poses[valid, :3, 3], Rotation.from_matrix(poses[valid, :3, :3]).as_quat()])
    return rows


def are_poses(rows: Floats) -> np.ndarray:
    bounded = np.clip(rows[:, 3:], -2, 2)
    return np.isfinite(rows).all(1) & (np.abs(np.linalg.norm(bounded, axis=1) - 1) < 0.05)


def matrix_pose(values: Floats | Sequence[float]) -> Pose:
    """From the 16 or 12 numbers of a row-major matrix; NaN from anything else."""
    if len(values) not in (12, 16):
        return np.full((4, 4), np.nan)
    return np.array([*values, 0, 0, 0, 1][:16], float).reshape(4, 4)


class PoseTable:
    """A damaged row keeps its place, with NaN for what cannot be read."""

    def __init__(self, path: Path, width: int | None = None) -> None:
        """`width` is for a format whose columns are fixed."""
        self.path, lines = path, read_text(path).splitlines()
        cells = {n: row for n, line in enumerate(lines, 1) if (row := fields(line.partition(" #")[0]))}
        widths = Counter(len(row) for row in cells.values() if is_data(row))
        self.width = width or max(widths, key=lambda each: (widths[each], each), default=0)
        first = next((n for n, row in cells.items() if is_data(row) and not _is_title(row, self.width)), 0)
        headers = (named_columns(line, self.width) for line in lines[: first - 1] if first and not width)
        self._columns = max(headers, key=len, default={})
        above = {*lines[: max(first - 1, 0)]}  # files that were joined repeat their heading
        below = {n: row for n, row in cells.items() if n >= first > 0 and not is_comment(row)}
        below = {n: row for n, row in below.items() if lines[n - 1] not in above}
        self._rows = {n: row for n, row in below.items() if is_data(row) or len(row) == self.width}
        self._other_lines = below.keys() - self._rows.keys()
        if self.width == 4:
            self._rows, self.width = _stacked(self._rows), 16
        if not self._columns.keys() >= {*POSE}:
            self._check_usual_order()

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def names_time(self) -> bool:
        return "time" in self._columns or (self.width == 9 and not self._columns)

    @property
    def names_frame(self) -> bool:
        return "frame" in self._columns

    @property
    def has_time(self) -> bool:
        """Or a first column that may be one."""
        return self.names_time or (self.width in _KEYED_WIDTHS and not self._columns.keys() >= {*POSE})

    def stamps_ns(self) -> list[int | None]:
        position, unit = self._columns.get("time", Column(0))
        texts = self._cells(position)
        if unit is None:
            return [stamp_ns(text) for text in texts]
        return [stamp_ns(f"{Decimal(text) * Decimal(str(unit)):f}") if is_number(text) else None for text in texts]

    def labels(self) -> list[float] | None:
        """What may be each row's frame number."""
        if self.names_frame:
            return numbers(self._cells(self._columns["frame"].position))
        if self._columns.keys() >= {*POSE} or self.width not in _KEYED_WIDTHS:
            return None
        return numbers(self._cells(8 if self.width == 9 else 0))

    def values(self, count: int) -> Floats:
        """n x count: the named pose, or else the numbers that follow a row's key."""
        if self._columns.keys() >= {*POSE}:
            named = (self._columns[name] for name in POSE)
            return np.transpose([np.multiply(numbers(self._cells(at)), unit or 1) for at, unit in named])
        start = int(self.width > count)
        rows = [numbers(row[start:][:count]) if len(row) == self.width else [] for row in self._rows.values()]
        return np.reshape([row if len(row) == count else [np.nan] * count for row in rows], (-1, count))

    @property
    def has_quaternions(self) -> bool:
        return self._columns.keys() >= {*POSE} or self.width in (7, 8, 9)

    def poses(self) -> Floats:
        if self.has_quaternions:
            return poses_from_quaternions(self.values(7))
        count = self.width - (self.width in _KEYED_WIDTHS)
        return np.reshape([matrix_pose(row) for row in self.values(max(count, 1))], (-1, 4, 4))

    def fault(self, is_read: ArrayLike, form: str) -> str | None:
        """Names the lines that gave nothing. `is_read` has an entry for each row."""
        bad = sorted({*np.array([*self._rows], int)[~np.asarray(is_read, bool)].tolist(), *self._other_lines})
        shown = ", ".join(map(str, bad[:_LINES_NAMED])) + (", ..." if len(bad) > _LINES_NAMED else "")
        return f"{len(bad)} row(s) of {self.path} cannot be read as `{form}`: line {shown}." if bad else None

    def _cells(self, position: int) -> list[str]:
        return [row[position] if position < len(row) else "" for row in self._rows.values()]

    def _check_usual_order(self) -> None:
        """A header that is only partly understood must at least not contradict the order that is then assumed."""
        start = int(self.width in _KEYED_WIDTHS)
        named = {name: self._columns[name].position for name in POSE if name in self._columns}
        if len(named) < 3 or not self.has_quaternions:
            self._columns = {name: column for name, column in self._columns.items() if column.position == 0}
        elif any(position != start + POSE.index(name) for name, position in named.items()):
            missing = ", ".join(name for name in POSE if name not in named)
            raise InvalidInput(
                f"The header of {self.path} has no column {missing}. Give a position and a quaternion, under the "
                f"names {', '.join(POSE)}."
            )


def _is_title(row: list[str], width: int) -> bool:
    return len(row) != width and sum(map(is_number, row)) < min(len(row), width / 2)


def _stacked(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Four lines to a matrix. Open3D's and Redwood's logs put a line of three frame numbers before each."""
    matrices: dict[int, list[str]] = {}
    current: list[str] = []
    for line, row in rows.items():
        is_heading = len(row) == 3 and all(cell.isdecimal() for cell in row)
        if is_heading or not matrices or len(current) >= 16:
            matrices[line] = current = []
        if not is_heading:
            current += row if len(row) == 4 else [""] * 4
    return matrices
