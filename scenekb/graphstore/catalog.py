"""Which maps exist, and which of them are side maps of another."""

from itertools import count
from typing import NamedTuple

from scenekb.errors import Missing
from scenekb.graphstore.postgres import Connection, rows
from scenekb.scene.names import MAX_NAME_LENGTH, checked_name

STATE_TABLES = ("records", "nodes", "edges", "vectors", "vector_changes", "crops")
_SELECT = """SELECT id, uid::text, name, model, revision, (SELECT name FROM maps p WHERE p.id = m.parent_id) AS side_of
    FROM maps m"""


class MapRow(NamedTuple):
    id: int
    uid: str
    name: str
    model: str
    revision: int
    side_of: str | None = None


def _maps(connection: Connection, clause: str, *parameters: object) -> list[MapRow]:
    return [MapRow(*row) for row in rows(connection, f"{_SELECT} {clause}", *parameters)]


def list_maps(connection: Connection) -> list[MapRow]:
    return _maps(connection, "ORDER BY name")


def find_map(connection: Connection, name: str) -> MapRow:
    for map_row in _maps(connection, "WHERE name = %s", checked_name(name)):
        return map_row
    raise Missing(f"There is no map named {name!r}. `scenekb maps list` shows the maps.")


def side_maps(connection: Connection, parent: MapRow) -> list[MapRow]:
    return _maps(connection, "WHERE parent_id = %s ORDER BY name", parent.id)


def side_map(connection: Connection, parent: MapRow, deployment: str) -> MapRow | None:
    return next(iter(_maps(connection, "WHERE parent_id = %s AND deployment = %s", parent.id, deployment)), None)


def create_map(connection: Connection, name: str, model: str) -> bool:
    """False if it was there already."""
    statement = "INSERT INTO maps (name, model) VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING id"
    return bool(rows(connection, statement, checked_name(name), model))


def open_side_map(connection: Connection, parent: MapRow, deployment: str) -> MapRow:
    """It is named PARENT~DEPLOYMENT, with a number if another map has that name."""
    statement = "INSERT INTO maps (name, model, parent_id, deployment) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING"
    endings = (f"~{number}" if number > 1 else "" for number in count(1))
    with connection.transaction():
        if not rows(connection, "SELECT 1 FROM maps WHERE id = %s FOR KEY SHARE", parent.id):
            raise Missing("The map has been deleted.")
        while not (side := side_map(connection, parent, deployment)):
            ending = next(endings)
            name = f"{parent.name}~{deployment}"[: MAX_NAME_LENGTH - len(ending)] + ending
            rows(connection, statement, name, parent.model, parent.id, deployment)
    return side


def delete_map(connection: Connection, map_row: MapRow) -> list[MapRow]:
    """Returns what was deleted: the map, and its side maps."""
    with connection.transaction():
        # Taking the map's row first waits for a commit under way, and makes later ones fail.
        if not rows(connection, "SELECT 1 FROM maps WHERE id = %s FOR UPDATE", map_row.id):
            return []
        doomed = [*side_maps(connection, map_row), map_row]
        for each in doomed:
            rows(connection, "DELETE FROM maps WHERE id = %s", each.id)
            rows(connection, "INSERT INTO deleted_maps VALUES (%s, %s) ON CONFLICT DO NOTHING", each.uid, each.name)
            for table in STATE_TABLES:
                rows(connection, f"DELETE FROM {table} WHERE map_id = %s", each.id)
        return doomed
