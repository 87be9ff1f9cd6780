"""Each map's durable, ordered list of frames and commands. What is in it has been acknowledged."""

import time
from collections.abc import Collection
from typing import Any, NamedTuple

from scenekb.errors import Busy, Missing
from scenekb.graphstore.postgres import Connection, rows
from scenekb.scene.packing import pack, unpack
from scenekb.scene.stored_frame import StoredFrame

MAX_BACKLOG = 256


class Entry(NamedTuple):
    seq: int
    command: str | None  # None for a keyframe
    arguments: bytes | None
    strikes: int


def _next_seq(connection: Connection, map_id: int) -> int:
    # The row lock lasts until commit, so entries become visible in the order of their numbers.
    for (seq,) in rows(connection, "UPDATE maps SET last_seq = last_seq + 1 WHERE id = %s RETURNING last_seq", map_id):
        return int(seq)
    raise Missing("The map has been deleted.")


def backlog(connection: Connection, map_id: int) -> int:
    return int(rows(connection, "SELECT count(*) FROM queue WHERE map_id = %s AND outcome IS NULL", map_id)[0][0])


def add_frame(connection: Connection, map_id: int, deployment: str, key: str, body: bytes) -> bool:
    """False if the map already has this frame. One that was set aside gets another try."""
    with connection.transaction():
        seq = _next_seq(connection, map_id)
        same = "FROM keyframes WHERE map_id = %s AND deployment = %s AND key = %s"
        rows(connection, f"DELETE {same} AND set_aside IS NOT NULL", map_id, deployment, key)
        if rows(connection, f"SELECT 1 {same}", map_id, deployment, key):
            # Keyframe ids must not depend on how often a frame was sent.
            rows(connection, "UPDATE maps SET last_seq = last_seq - 1 WHERE id = %s", map_id)
            return False
        if backlog(connection, map_id) >= MAX_BACKLOG:
            raise Busy(f"{MAX_BACKLOG} frames are waiting to be mapped. Send this one again in a moment.")
        statement = "INSERT INTO keyframes VALUES (%s, %s, %s, %s, %s, %b)"
        rows(connection, statement, map_id, seq, deployment, key, time.time_ns(), body)
        rows(connection, "INSERT INTO queue (map_id, seq) VALUES (%s, %s)", map_id, seq)
        return True


def add_command(connection: Connection, map_id: int, command: str, arguments: bytes) -> int:
    with connection.transaction():
        seq = _next_seq(connection, map_id)
        rows(connection, "INSERT INTO queue VALUES (%s, %s, %s, %b)", map_id, seq, command, arguments)
        return seq


def copy_frames(connection: Connection, from_map_id: int, to_map_id: int) -> None:
    """Queues one map's keyframes in another, in order. Call inside a transaction."""
    rows(connection, "SELECT 1 FROM maps WHERE id = %s FOR UPDATE", from_map_id)  # holds back frames on their way in
    first_seq = _next_seq(connection, to_map_id)
    statement = """WITH copied AS (
            INSERT INTO keyframes
            SELECT %s, %s + row_number() OVER (ORDER BY id), deployment, key, received_ns, body
            FROM keyframes WHERE map_id = %s ON CONFLICT DO NOTHING RETURNING map_id, id, body IS NOT NULL AS kept
        ), queued AS (INSERT INTO queue (map_id, seq) SELECT map_id, id FROM copied WHERE kept)
        UPDATE maps SET last_seq = coalesce((SELECT max(id) FROM copied), last_seq) WHERE id = %s"""
    rows(connection, statement, to_map_id, first_seq, from_map_id, to_map_id)


def waiting_maps(connection: Connection) -> list[str]:
    """Those with work, and no writer."""
    waiting = """SELECT name FROM maps WHERE id IN (SELECT map_id FROM queue WHERE outcome IS NULL) AND id NOT IN (
        SELECT objid::bigint FROM pg_locks JOIN pg_database ON oid = database
        WHERE locktype = 'advisory' AND classid = 0 AND objsubid = 1 AND datname = current_database())"""
    return [name for (name,) in rows(connection, waiting)]


def next_entry(connection: Connection, map_id: int, after_seq: int, command: str | None = None) -> Entry | None:
    """With `command`, the next of that kind."""
    statement = """SELECT seq, command, arguments, strikes FROM queue WHERE map_id = %s AND seq > %s
        AND outcome IS NULL AND coalesce(%s, command) IS NOT DISTINCT FROM command ORDER BY seq LIMIT 1"""
    return next((Entry(*row) for row in rows(connection, statement, map_id, after_seq, command)), None)


def stored_frame(connection: Connection, map_id: int, keyframe_id: int) -> StoredFrame:
    statement = "SELECT deployment, received_ns, body FROM keyframes WHERE map_id = %s AND id = %s AND body IS NOT NULL"
    for row in rows(connection, statement, map_id, keyframe_id):
        return StoredFrame(*row)
    raise Missing(f"The map keeps no keyframe {keyframe_id}.")


def mapped_keyframes(connection: Connection, map_id: int, before_seq: int) -> list[int]:
    statement = "SELECT id FROM keyframes WHERE map_id = %s AND id < %s AND body IS NOT NULL AND set_aside IS NULL"
    return sorted(keyframe_id for (keyframe_id,) in rows(connection, statement, map_id, before_seq))


def strike(connection: Connection, map_id: int, seqs: Collection[int], count: int) -> None:
    statement = "UPDATE queue SET strikes = strikes + %s WHERE map_id = %s AND seq = ANY(%s)"
    rows(connection, statement, count, map_id, list(seqs))


def finish_frames(connection: Connection, map_id: int, keep_by_seq: dict[int, bool]) -> None:
    rows(connection, "DELETE FROM queue WHERE map_id = %s AND seq = ANY(%s)", map_id, list(keep_by_seq))
    dropped = [seq for seq, keep in keep_by_seq.items() if not keep]
    rows(connection, "UPDATE keyframes SET body = NULL WHERE map_id = %s AND id = ANY(%s)", map_id, dropped)


def set_aside(connection: Connection, map_id: int, seq: int, reason: str) -> None:
    with connection.transaction():
        finish_frames(connection, map_id, {seq: True})
        rows(connection, "UPDATE keyframes SET set_aside = %s WHERE map_id = %s AND id = %s", reason, map_id, seq)


def finish_command(connection: Connection, map_id: int, seq: int, outcome: dict[str, Any]) -> None:
    statement = "UPDATE queue SET outcome = %b, arguments = NULL, finished_at = now() WHERE map_id = %s AND seq = %s"
    rows(connection, statement, pack(outcome), map_id, seq)
    rows(connection, "DELETE FROM queue WHERE map_id = %s AND finished_at < now() - interval '10 minutes'", map_id)


def outcome(connection: Connection, map_id: int, seq: int) -> dict[str, Any] | None:
    for (body,) in rows(connection, "SELECT outcome FROM queue WHERE map_id = %s AND seq = %s", map_id, seq):
        return None if body is None else dict(unpack(body))
    raise Missing("The map was deleted before the change was made.")
