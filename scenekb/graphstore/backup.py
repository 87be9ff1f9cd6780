"""One map as one file: a zip with a manifest, and each table's rows as a stream of MessagePack arrays."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import msgpack
import psycopg
from pydantic import BaseModel, ValidationError

from scenekb.errors import Conflict, InvalidInput, TooLarge
from scenekb.graphstore import catalog
from scenekb.graphstore.postgres import Connection, rows, snapshot
from scenekb.scene.object_columns import object_cells
from scenekb.scene.packing import unpack

FORMAT = 3
MAX_EXPANSION = 200
_MAX_ROW_BYTES = 512 * 2**20

# The queue is included because its frames have been acknowledged.
_COLUMNS = {
    "keyframes": "id, deployment, key, received_ns, body, set_aside",
    "queue": "seq, command, arguments",
    "records": "kind, key, body",
    "nodes": "id, kind, properties, revision",
    "edges": "source, type, target, properties, revision",
    "vectors": "kind, key, model, baseline, embedding",
    "crops": "key, jpeg",
}


class _Version(BaseModel):
    scenekb_backup: int


class _Manifest(_Version):
    name: str
    model: str
    revision: int
    last_seq: int


def write_backup(connection: Connection, name: str, file: IO[bytes]) -> None:
    """Reads one snapshot, so the map may go on changing meanwhile."""
    with snapshot(connection), zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        map_row = catalog.find_map(connection, name)
        [(last_seq,)] = rows(connection, "SELECT last_seq FROM maps WHERE id = %s", map_row.id)
        manifest = _Manifest(scenekb_backup=FORMAT, last_seq=last_seq, **map_row._asdict())
        archive.writestr("manifest.json", manifest.model_dump_json())
        for table, columns in _COLUMNS.items():
            selected = columns.replace("embedding", "embedding::text")
            unfinished = "AND outcome IS NULL" if table == "queue" else ""
            with archive.open(table, "w", force_zip64=True) as member, connection.cursor(table, binary=True) as cursor:
                cursor.execute(f"SELECT {selected} FROM {table} WHERE map_id = %s {unfinished}", [map_row.id])
                member.writelines(map(msgpack.packb, cursor))


def restore_backup(connection: Connection, name: str, file: IO[bytes]) -> int:
    """Makes a new map, whole or not at all. Returns the file's format."""
    try:
        with zipfile.ZipFile(file) as archive, connection.transaction():
            return _restore(connection, name, archive)
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError),
        *(ValidationError, ValueError, TypeError, struct.error, msgpack.UnpackException),
        *(psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError),
    ) as error:
        raise InvalidInput("The file is not a whole scenekb backup. Make one with `scenekb maps backup`.") from error


def _restore(connection: Connection, name: str, archive: zipfile.ZipFile) -> int:
    if any(member.file_size > 2**20 + MAX_EXPANSION * member.compress_size for member in archive.infolist()):
        raise TooLarge(f"The file expands more than {MAX_EXPANSION} times, which no backup does.")
    with archive.open("manifest.json") as member:
        text = member.read(2**16)
    if (version := _Version.model_validate_json(text).scenekb_backup) > FORMAT:
        raise Conflict(f"The backup has format {version}, but this scenekb reads only up to {FORMAT}. Upgrade scenekb.")
    manifest = _Manifest.model_validate_json(text)
    if not catalog.create_map(connection, name, manifest.model):
        raise Conflict(f"A map named {name!r} exists. Restore under another name, or delete that map first.")
    statement = "UPDATE maps SET revision = %s, last_seq = %s WHERE name = %s RETURNING id"
    [(map_id,)] = rows(connection, statement, manifest.revision, manifest.last_seq, name)
    for table, columns in _COLUMNS.items():
        derived = ", label, confidence, outline" if table == "nodes" else ""
        with connection.cursor().copy(f"COPY {table} (map_id, {columns}{derived}) FROM STDIN") as copy:
            for row in _rows_of(archive, table):
                copy.write_row([map_id, *row, *(_object_cells(*row) if derived else ())])
    return version


def _object_cells(_key: str, kind: str, properties: bytes | None, _revision: int) -> tuple[Any, ...]:
    return object_cells(kind, unpack(properties)) if properties and kind == "Object" else (None, None, None)


def _rows_of(archive: zipfile.ZipFile, table: str) -> Iterator[Any]:
    with archive.open(table) as member:
        yield from msgpack.Unpacker(member, max_buffer_size=_MAX_ROW_BYTES)
