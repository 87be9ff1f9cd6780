"""The steps that SQL cannot take, since it cannot read MessagePack. Each follows the file that has its number."""

import struct
from collections.abc import Callable
from typing import Any

import psycopg

from scenekb.scene.packing import unpack


def _object_columns(connection: psycopg.Connection[Any]) -> None:
    update = """UPDATE nodes SET label = new.label, confidence = new.confidence, outline = new.outline
        FROM unnest(%b::bigint[], %b::text[], %b::text[], %b::float8[], %b::bytea[])
            AS new (map_id, id, label, confidence, outline)
        WHERE (nodes.map_id, nodes.id, kind) = (new.map_id, new.id COLLATE "C", 'Object')"""
    with connection.cursor("objects", binary=True) as cursor:
        cursor.execute("SELECT map_id, id, properties FROM nodes WHERE kind = 'Object' AND properties IS NOT NULL")
        while chunk := cursor.fetchmany(10_000):
            cells = []
            for map_id, key, body in chunk:
                node = unpack(body)
                numbers = *node["box_min"], *node["box_max"], node["confidence"], node["source"] == "imported"
                cells.append((map_id, key, node["label"], float(node["confidence"]), struct.pack("<7d?", *numbers)))
            connection.execute(update, list(map(list, zip(*cells, strict=True))))


BACKFILLS: dict[int, Callable[[psycopg.Connection[Any]], None]] = {6: _object_columns}
