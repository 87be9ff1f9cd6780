"""What the three containers share.

They are walked front to back, not through their indexes as rosbags does. A recorder that was killed wrote no index,
and only a walk can hold each chunk to a size limit and give every message an address to come back to.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from scenekb.sources.binary import expand, read_span
from scenekb.sources.limits import MAX_CHUNK_BYTES, check_bytes


class Channel(NamedTuple):
    topic: str
    type: str  # as sensor_msgs/Image, without ROS 2's /msg/
    encoding: str  # "ros1" or "cdr", unless a foreign tool wrote it

    @classmethod
    def of(cls, topic: str, type: str, encoding: str) -> "Channel":
        return cls("/" + topic.lstrip("/"), type.replace("/msg/", "/"), encoding)


class Record(NamedTuple):
    channel: Channel
    data: bytes | memoryview
    reload: Callable[[], bytes | memoryview]
    logged_ns: int  # when the recorder received it


class Damaged(Exception):
    """The container cannot be read past this point."""


class Block(NamedTuple):
    offset: int
    size: int
    compression: str = ""


class Blocks:
    """Stretches of one file that hold records."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.content = lru_cache(maxsize=4)(partial(_content, path))

    def record(self, channel: Channel, block: Block, start: int, data: memoryview, logged_ns: int) -> Record:
        check_bytes(len(data), f"A message on {channel.topic}")
        if block.compression:
            return Record(channel, data, partial(self._part, block, start, len(data)), logged_ns)
        return Record(channel, data, partial(read_span, self._path, block.offset + start, len(data)), logged_ns)

    def _part(self, block: Block, start: int, size: int) -> memoryview:
        return self.content(block)[start : start + size]


def _content(path: Path, block: Block) -> memoryview:
    check_bytes(block.size, f"A chunk of {path}", MAX_CHUNK_BYTES)
    data = read_span(path, block.offset, block.size)
    return memoryview(expand(data, block.compression, MAX_CHUNK_BYTES) if block.compression else data)
