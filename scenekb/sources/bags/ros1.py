"""The ROS 1 bag, version 2.0: records of a header and data, each after its length."""

import struct
from collections.abc import Iterator
from pathlib import Path

from scenekb.sources.bags.records import Block, Blocks, Channel, Damaged, Record

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
_MAX_HEADER_BYTES = 1 << 16


def records(path: Path) -> Iterator[Record]:
    blocks = Blocks(path)
    channels: dict[bytes, Channel] = {}
    for block in _blocks(path):
        content, position = blocks.content(block), 0
        while position < len(content):
            header, position = _sized(content, position)
            data, position = _sized(content, position)
            fields = _fields(header)
            if fields[b"op"] == _CONNECTION:
                channels[fields[b"conn"]] = Channel.of(
                    fields[b"topic"].decode(), _fields(data)[b"type"].decode(), "ros1"
                )
            elif fields[b"op"] == _MESSAGE:
                seconds, ns = struct.unpack("<II", fields[b"time"])
                yield blocks.record(channels[fields[b"conn"]], block, position - len(data), data, seconds * 10**9 + ns)


def _blocks(path: Path) -> Iterator[Block]:
    """Chunks, and the bare records that follow the empty header of a chunk which was never closed."""
    end, indexed = path.stat().st_size, False
    with path.open("rb") as file:
        start = file.seek(len(MAGIC))
        while start < end:
            (header_size,) = struct.unpack("<I", file.read(4))
            fields = _fields(memoryview(file.read(min(header_size, _MAX_HEADER_BYTES))))
            (size,) = struct.unpack("<I", file.read(4))
            offset = file.tell()
            if fields[b"op"] == _CHUNK and size:
                yield Block(offset, min(size, end - offset), fields[b"compression"].decode().removeprefix("none"))
            elif fields[b"op"] in (_MESSAGE, _CONNECTION):
                yield Block(start, min(offset + size, end) - start)
            indexed, start = fields[b"op"] == _CHUNK_INFO, file.seek(offset + size)
    if not indexed or start > end:
        raise Damaged


def _sized(content: memoryview, position: int) -> tuple[memoryview, int]:
    end = position + 4 + struct.unpack_from("<I", content, position)[0]
    if end > len(content):
        raise Damaged
    return content[position + 4 : end], end


def _fields(header: memoryview) -> dict[bytes, bytes]:
    fields, position = {}, 0
    while position < len(header):
        field, position = _sized(header, position)
        name, equals, value = bytes(field).partition(b"=")
        if not equals:
            raise Damaged
        fields[name] = value
    return fields
