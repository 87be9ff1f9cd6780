"""Apple's LZFSE, expanded only to a size known beforehand."""

import struct

import lzfse

from scenekb.sources.source import Unusable


def expand_lzfse(data: bytes, size: int) -> bytes:
    """The decoder grows its buffer without bound, so the sizes in the block headers are added up first."""
    try:
        if _stated_size(data) == size and len(expanded := lzfse.decompress(data)) == size:
            return bytes(expanded)
    except (struct.error, lzfse.error):
        pass
    raise Unusable("depth that is damaged, or not of the size in the metadata")


def _stated_size(data: bytes) -> int | None:
    total = position = 0
    while (magic := data[position : position + 4]) != b"bvx$":
        (expanded,) = struct.unpack_from("<I", data, position + 4)
        if magic == b"bvx-":
            length = 8 + expanded
        elif magic == b"bvxn":
            length = 12 + struct.unpack_from("<I", data, position + 8)[0]
        elif magic == b"bvx2":
            literals, matches, header = struct.unpack_from("<QQI", data, position + 8)
            length = max(header, 32) + (literals >> 20 & 0xFFFFF) + (matches >> 40 & 0xFFFFF)
        else:
            return None
        total, position = total + expanded, position + length
    return total
