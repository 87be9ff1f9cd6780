"""Reading an SQLite file that another program wrote, without changing it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from scenekb.sources.binary import read_span
from scenekb.sources.limits import check_bytes
from scenekb.sources.source import Unusable

MAGIC = b"SQLite format 3\0"


def connect(path: Path) -> closing[sqlite3.Connection]:
    # A recorder that was killed leaves its last messages in the write-ahead log, which `immutable` would ignore.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
    database.execute("PRAGMA writable_schema = ON")  # writes nothing; it lets a file that was cut short be opened
    return closing(database)


def table_names(path: Path) -> set[str]:
    """In lower case. Empty for a file that is no database, or too damaged to tell."""
    if not path.is_file() or read_span(path, 0, len(MAGIC)) != MAGIC:
        return set()
    try:
        with connect(path) as database:
            return {name for (name,) in database.execute("SELECT lower(name) FROM sqlite_master WHERE type = 'table'")}
    except (sqlite3.Error, UnicodeDecodeError):
        return set()


def read_blob(database: sqlite3.Connection, table: str, column: str, row: int) -> bytes:
    with database.blobopen(table, column, row, readonly=True) as blob:
        check_bytes(len(blob), f"The {column} of row {row} in {table}")
        return blob.read()


def fetch_blob(path: Path, table: str, column: str, row: int) -> bytes:
    """On a connection of its own, so that any thread may call it."""
    try:
        with connect(path) as database:
            return read_blob(database, table, column, row)
    except (sqlite3.Error, UnicodeDecodeError):
        raise Unusable("damaged record") from None
