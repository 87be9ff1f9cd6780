"""Plain data and numpy arrays as bytes, for stored records and for frames on the wire."""

from typing import Any

import msgpack
import numpy as np

_ARRAY = 1


def _pack_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, msgpack.packb((value.dtype.str, value.shape, value.tobytes())))
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot pack a {type(value).__name__}")


def _unpack_numpy(_code: int, data: bytes) -> Any:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape)


def pack(value: Any) -> bytes:
    return msgpack.packb(value, default=_pack_numpy)


def unpack(data: bytes) -> Any:
    """Tuples come back as lists, and arrays come back read-only."""
    return msgpack.unpackb(data, ext_hook=_unpack_numpy, strict_map_key=False)
