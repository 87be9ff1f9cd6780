"""Reading parts of a large file, and expanding them within a limit."""

import bz2
import sys
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import lz4.frame

from scenekb.sources.limits import check_bytes
from scenekb.sources.source import Unusable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def read_span(path: Path, offset: int, size: int) -> bytes:
    """Shorter than asked where the file ends."""
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def expand(data: bytes, compression: str, limit: int) -> bytes:
    """As much as the data gives, which is less than was written if it is cut short."""
    makers: dict[str, Any] = {
        "zlib": zlib.decompressobj,
        "gzip": partial(zlib.decompressobj, 32 + zlib.MAX_WBITS),
        "bz2": bz2.BZ2Decompressor,
        "lz4": lz4.frame.LZ4FrameDecompressor,
        "zstd": zstd.ZstdDecompressor,
    }
    if compression not in makers:
        raise Unusable(f"unknown compression {compression[:20]!r}")
    try:
        expanded = makers[compression]().decompress(data, limit + 1)
    except (zlib.error, zstd.ZstdError, OSError, RuntimeError, ValueError):
        raise Unusable("damaged compressed data") from None
    check_bytes(len(expanded), "Compressed data", limit)
    return bytes(expanded)
