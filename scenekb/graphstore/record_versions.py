"""Which records a map has, and whether they have changed, without reading them."""

from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.postgres import Postgres


def record_versions(postgres: Postgres, map_row: MapRow, kind: str) -> dict[str, int]:
    """By key, a number that differs whenever the record has been written again: that of the transaction."""
    statement = "SELECT key, xmin::text::bigint FROM records WHERE map_id = %s AND kind = %s"
    return dict(postgres.rows(statement, map_row.id, kind))
