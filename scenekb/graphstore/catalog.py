"""Which maps exist."""

from typing import NamedTuple

from scenekb.errors import Missing
from scenekb.graphstore.postgres import Connection, rows
from scenekb.scene.names import checked_name

STATE_TABLES = ("records", "nodes", "edges", "vectors", "crops")
_SELECT = "SELECT id, uid::text, name, model, revision FROM maps"


class MapRow(NamedTuple):
    id: int
    uid: str
    name: str
    model: str
    revision: int


def list_maps(connection: Connection) -> list[MapRow]:
    return [MapRow(*row) for row in rows(connection, f"{_SELECT} ORDER BY name")]


def find_map(connection: Connection, name: str) -> MapRow:
    for row in rows(connection, f"{_SELECT} WHERE name = %s", checked_name(name)):
        return MapRow(*row)
    raise Missing(f"There is no map named {name!r}. `scenekb maps list` shows the maps.")


def create_map(connection: Connection, name: str, model: str) -> bool:
    """False if it was there already."""
    statement = "INSERT INTO maps (name, model) VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING id"
    return bool(rows(connection, statement, checked_name(name), model))


def delete_map(connection: Connection, map_row: MapRow) -> None:
    with connection.transaction():
        # Taking the map's row first waits for a commit under way, and makes later ones fail.
        if rows(connection, "DELETE FROM maps WHERE id = %s RETURNING id", map_row.id):
            rows(connection, "INSERT INTO deleted_maps VALUES (%s, %s)", map_row.uid, map_row.name)
            for table in STATE_TABLES:
                rows(connection, f"DELETE FROM {table} WHERE map_id = %s", map_row.id)
