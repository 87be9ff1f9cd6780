"""The ROS 2 sqlite bag: a table of topics and a table of messages."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from scenekb.sources.bags.records import Channel, Damaged, Record
from scenekb.sources.limits import check_bytes
from scenekb.sources.source import Unusable

MAGIC = b"SQLite format 3\0"
_MESSAGES = "SELECT id, topic_id, length(data), CAST(timestamp AS INTEGER) FROM messages ORDER BY id"


def records(path: Path) -> Iterator[Record]:
    try:
        with closing(_connect(path)) as database:
            topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
            channels = {key: Channel.of(*map(str, rest)) for key, *rest in topics}
            for row, key, size, logged_ns in database.execute(_MESSAGES):
                check_bytes(size or 0, f"A message on {channels[key].topic}")
                yield Record(channels[key], _data(database, row), partial(_reload, path, row), logged_ns or 0)
    except sqlite3.Error:
        raise Damaged from None


def _connect(path: Path) -> sqlite3.Connection:
    # A recorder that was killed leaves its last messages in the write-ahead log, which `immutable` would ignore.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
    database.execute("PRAGMA writable_schema = ON")  # writes nothing; it lets a file that was cut short be opened
    return database


def _data(database: sqlite3.Connection, row: int) -> bytes:
    with database.blobopen("messages", "data", row, readonly=True) as blob:
        return blob.read()


def _reload(path: Path, row: int) -> bytes:
    try:
        with closing(_connect(path)) as database:
            return _data(database, row)
    except sqlite3.Error:
        raise Unusable("damaged message") from None
