"""MCAP: records of an opcode, a length and a body, some gathered into chunks."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from scenekb.sources.bags.records import Block, Blocks, Channel, Damaged, Record

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 2, 3, 4, 5, 6
_PREFIX = struct.Struct("<BQ")
_CHUNK_START = struct.Struct("<24xII")  # the content's CRC, and the length of the compression's name
_LOG_TIME = struct.Struct("<6xQ")
_MESSAGE_START = 22  # channel, sequence and two times, none of them the sensor's


def records(path: Path) -> Iterator[Record]:
    blocks = Blocks(path)
    schemas: dict[bytes, str] = {}
    channels: dict[bytes, Channel] = {}
    for block, crc in _blocks(path):
        content, position = blocks.content(block), 0
        if crc and zlib.crc32(content) != crc:
            raise Damaged
        while position < len(content):
            opcode, size = _PREFIX.unpack_from(content, position)
            start, position = position + _PREFIX.size, position + _PREFIX.size + size
            if position > len(content) or not opcode:
                raise Damaged
            body = content[start:position]
            key = bytes(body[:2])
            if opcode == _SCHEMA:
                schemas[key] = next(_strings(body, 2))
            elif opcode == _CHANNEL:
                texts = _strings(body, 4)
                channels[key] = Channel.of(next(texts), schemas.get(bytes(body[2:4]), ""), next(texts))
            elif opcode == _MESSAGE:
                (logged_ns,) = _LOG_TIME.unpack_from(body)
                yield blocks.record(channels[key], block, start + _MESSAGE_START, body[_MESSAGE_START:], logged_ns)


def _blocks(path: Path) -> Iterator[tuple[Block, int]]:
    end = path.stat().st_size
    with path.open("rb") as file:
        start = file.seek(len(MAGIC))
        while True:
            opcode, size = _PREFIX.unpack(file.read(_PREFIX.size))
            stop = min(file.tell() + size, end)
            if opcode == _FOOTER:
                return
            if opcode == _CHUNK:
                crc, name_size = _CHUNK_START.unpack(file.read(_CHUNK_START.size))
                compression = file.read(min(name_size, 64)).decode()
                (size,) = struct.unpack("<Q", file.read(8))
                offset = file.tell()
                yield Block(offset, min(size, end - offset), compression), crc if offset + size <= end else 0
            elif opcode in (_SCHEMA, _CHANNEL, _MESSAGE):
                yield Block(start, stop - start), 0
            elif not opcode:
                raise Damaged
            start = file.seek(stop)


def _strings(body: memoryview, position: int) -> Iterator[str]:
    while True:
        (size,) = struct.unpack_from("<I", body, position)
        position += 4 + size
        yield bytes(body[position - size : position]).decode()
