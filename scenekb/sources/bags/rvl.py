"""Wilson's RVL depth codec: runs of zeros and of differences, as variable-length numbers of three bits a nibble."""

import struct

import numpy as np

from scenekb.sources.images import UNREADABLE
from scenekb.sources.limits import check_pixels
from scenekb.sources.source import Plane, Unusable


def decode_rvl(data: bytes) -> Plane:
    if len(data) < 12:
        raise Unusable(UNREADABLE)
    width, height = struct.unpack_from("<II", data)
    check_pixels(width, height, "An image")
    numbers = _numbers(data[8 : 8 + 4 * width * height + 8])
    starts = np.array(_run_starts(numbers, width * height), np.intp)
    end = starts[-1] + 2 + numbers[starts[-1] + 1]
    is_difference = np.ones(end, bool)
    is_difference[starts] = is_difference[starts + 1] = False
    zigzag = numbers[:end][is_difference]
    has_depth = np.repeat(np.tile([False, True], len(starts)), numbers[:end][~is_difference])
    depth = np.zeros(width * height, np.uint16)
    depth[has_depth] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), dtype=np.int32)
    return depth.reshape(height, width)


def _numbers(data: bytes) -> Plane:
    octets = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], 1).ravel()
    last = np.flatnonzero(nibbles < 8)
    extra = np.diff(last, prepend=-1) - 1
    numbers = nibbles[last].astype(np.int32)
    longer = np.flatnonzero(extra)
    for back in range(1, 10):  # the highest group comes last
        numbers[longer] = numbers[longer] << 3 | nibbles[last[longer] - back] & 7
        longer = longer[extra[longer] > back]
    return numbers


def _run_starts(numbers: Plane, pixels: int) -> list[int]:
    """Where each pair of counts stands: of zeros, then of the differences that follow."""
    values, starts, position = numbers.data, [], 0
    while pixels > 0 and position + 1 < len(values):
        starts.append(position)
        pixels -= values[position] + values[position + 1]
        position += 2 + values[position + 1]
    if pixels or position > len(values) or not starts:
        raise Unusable(UNREADABLE)
    return starts
