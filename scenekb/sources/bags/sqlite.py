"""The ROS 2 sqlite bag: a table of topics and a table of messages."""

import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scenekb.errors import InvalidInput
from scenekb.sources.bags.records import Channel, Damaged, Record
from scenekb.sources.database import MAGIC, connect, fetch_blob, read_blob, table_names

__all__ = ["MAGIC", "records"]


def records(path: Path) -> Iterator[Record]:
    if (tables := table_names(path)) and not tables & {"topics", "messages"}:
        raise InvalidInput(f"{path} is an SQLite database, but neither a ROS 2 bag nor one of RTAB-Map.")
    try:
        with connect(path) as database:
            topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
            channels = {key: Channel.of(*map(str, rest)) for key, *rest in topics}
            rows = database.execute("SELECT id, topic_id, CAST(timestamp AS INTEGER) FROM messages ORDER BY id")
            for row, key, logged_ns in rows:
                where = "messages", "data", row
                yield Record(
                    channels[key], read_blob(database, *where), partial(fetch_blob, path, *where), logged_ns or 0
                )
    except sqlite3.Error:
        raise Damaged from None
