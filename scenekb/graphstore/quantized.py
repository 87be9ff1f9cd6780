"""Vectors at one byte a dimension, which one core scans at memory speed. A cosine is off by about 0.0002."""

from collections.abc import Collection, Sequence
from itertools import repeat

import numba
import numpy as np

from scenekb.geometry.arrays import Floats, Ints

_HEADER = 2  # pgvector's binary form begins with two 16-bit numbers
_FLOAT_OF_BITS = np.arange(2**16, dtype=np.uint16).view(">f2").astype(np.float32)
_LEAST_SPREAD = 1e-3


class QuantizedVectors:
    """One thread may write while others search. A search that overlaps a write may see part of it."""

    def __init__(self, sample: Sequence[bytes], expected: int) -> None:
        """Embeddings share most of their length, and a few dimensions vary far more than the rest: both come out."""
        values = _FLOAT_OF_BITS[_bits(sample)]
        self.mean, self._spread = values.mean(0), values.std(0).clip(_LEAST_SPREAD)
        self._keys: list[str] = []
        self._rows: dict[str, int] = {}
        self._codes = np.empty((2 * expected, values.shape[1]), np.int8)  # pages cost nothing until they are written
        self._numbers = np.zeros((2 * expected, 2), np.float32)  # each row's scale and baseline; no scale once dropped

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def size_bytes(self) -> int:
        return len(self._keys) * self._codes.shape[1]

    def has_room_for(self, count: int) -> bool:
        return len(self._keys) + count <= len(self._codes)

    def put(self, keys: Sequence[str], baselines: Sequence[float], embeddings: Sequence[bytes]) -> None:
        new = [key for key in keys if key not in self._rows]
        places = dict(zip(new, range(len(self._keys), len(self._keys) + len(new)), strict=True))
        rows = np.array([places[key] if key in places else self._rows[key] for key in keys], int)
        _encode(_bits(embeddings), _FLOAT_OF_BITS, self.mean, 1 / self._spread, rows, self._codes, self._numbers)
        self._numbers[rows, 1] = baselines
        self._keys += new
        self._rows |= places

    def drop(self, keys: Collection[str]) -> None:
        self._numbers[[self._rows.pop(key) for key in keys if key in self._rows], 0] = 0

    def _rows_of(self, keys: Collection[str]) -> Ints:
        rows = np.unique(np.fromiter(map(self._rows.get, keys, repeat(-1)), int))
        return rows[rows >= 0]

    def search(
        self, vector: Floats, limit: int | None, keys: Collection[str] | None, least: float | None, by_margin: bool
    ) -> list[tuple[str, float, float]]:
        """Key, cosine and baseline, best first."""
        count, query = len(self._keys), np.asarray(vector, np.float32)
        rows = np.arange(count) if keys is None else self._rows_of(keys)
        merits = _merits(self._codes, self._numbers, rows, query * self._spread, by_margin) + query @ self.mean
        floor = -2.0 * (1 + by_margin) if least is None else least
        if limit is not None and len(merits) > 64 * limit:  # the best of a sample bound the best of all, at little cost
            floor = max(floor, np.partition(merits[::32], -limit)[-limit])
        good = np.flatnonzero(merits >= floor)
        good = good[np.argsort(-merits[good], kind="stable")[:limit]]
        baselines = self._numbers[rows[good], 1]
        found = map(self._keys.__getitem__, rows[good].tolist())
        return list(zip(found, (merits[good] + by_margin * baselines).tolist(), baselines.tolist(), strict=True))


def _bits(embeddings: Sequence[bytes]) -> Ints:
    return np.frombuffer(b"".join(embeddings), np.uint16).reshape(len(embeddings), -1)[:, _HEADER:]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _encode(bits: Ints, floats: Floats, mean: Floats, gain: Floats, rows: Ints, codes: Ints, numbers: Floats) -> None:
    values = np.empty(len(mean), np.float32)
    for at in range(len(rows)):
        largest = np.float32(1e-6)
        for axis in range(len(mean)):
            values[axis] = (floats[bits[at, axis]] - mean[axis]) * gain[axis]
            largest = max(largest, abs(values[axis]))
        code, per_step = codes[rows[at]], np.float32(127) / largest
        for axis in range(len(mean)):
            code[axis] = np.rint(values[axis] * per_step)
        numbers[rows[at], 0] = largest / 127


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _merits(codes: Ints, numbers: Floats, rows: Ints, query: Floats, by_margin: bool) -> Floats:
    merits = np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        code, total = codes[rows[at]], np.float32(0)
        for axis in range(len(query)):
            total += np.float32(code[axis]) * query[axis]
        scale, baseline = numbers[rows[at], 0], numbers[rows[at], 1]
        merits[at] = scale * total - by_margin * baseline if scale else -np.inf
    return merits
