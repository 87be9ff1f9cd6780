"""Each map's durable, ordered list of frames and commands. What is in it has been acknowledged."""

import time
from collections.abc import Collection
from typing import Any, NamedTuple

from scenekb.errors import Busy, Missing
from scenekb.graphstore.postgres import Connection, rows
from scenekb.scene.packing import pack, unpack
from scenekb.scene.stored_frame import StoredFrame

MAX_BACKLOG = 256
HELD_BACK = "Held back: "  # begins the reason of a frame whose pose is doubted. Sending it again proves nothing
RESEND_RECORD = ("map", "resend before")  # frames before this entry that lost their images are wanted again

_VOUCHED = b"vouched"  # a keyframe's arguments, once its pose has been believed

_MAPS_WITH_WRITER = """SELECT objid::bigint FROM pg_locks JOIN pg_database ON oid = database
    WHERE locktype = 'advisory' AND classid = 0 AND objsubid = 1 AND datname = current_database()"""


class Entry(NamedTuple):
    seq: int
    command: str | None  # None for a keyframe
    arguments: bytes | None
    strikes: int

    @property
    def is_vouched_for(self) -> bool:
        return self.arguments == _VOUCHED


class Progress(NamedTuple):
    """Of one command."""

    outcome: dict[str, Any] | None
    head_seq: int | None  # the first entry of its map's queue that is not done
    has_writer: bool


def _next_seq(connection: Connection, map_id: int) -> int:
    # The row lock lasts until commit, so entries become visible in the order of their numbers.
    for (seq,) in rows(connection, "UPDATE maps SET last_seq = last_seq + 1 WHERE id = %s RETURNING last_seq", map_id):
        return int(seq)
    raise Missing("The map has been deleted.")


def backlog(connection: Connection, map_id: int) -> int:
    return int(rows(connection, "SELECT count(*) FROM queue WHERE map_id = %s AND outcome IS NULL", map_id)[0][0])


def add_frame(connection: Connection, map_id: int, deployment: str, key: str, body: bytes) -> bool:
    """False if the map has no use for this frame again.

    It has for one that the worker failed on, and for one that added nothing before other evidence was taken away.
    """
    with connection.transaction():
        seq, received_ns, mark = _next_seq(connection, map_id), time.time_ns(), None
        same = "FROM keyframes WHERE map_id = %s AND deployment = %s AND key = %s"
        earlier = f"SELECT id, received_ns, set_aside, body IS NULL, set_aside IS NOT NULL AND body = %b {same}"
        if found := rows(connection, earlier, body, map_id, deployment, key):
            [(old_seq, received_ns, why_aside, is_dropped, is_unchanged)] = found
            if why_aside:
                is_wanted = not (is_unchanged and why_aside.startswith(HELD_BACK))
            else:
                is_wanted = is_dropped and old_seq < _resend_before(connection, map_id)
            mark = _VOUCHED if is_dropped or is_unchanged else None
            if not is_wanted:
                # Keyframe ids must not depend on how often a frame was sent.
                rows(connection, "UPDATE maps SET last_seq = last_seq - 1 WHERE id = %s", map_id)
                return False
            rows(connection, f"DELETE {same}", map_id, deployment, key)
        if backlog(connection, map_id) >= MAX_BACKLOG:
            raise Busy(f"{MAX_BACKLOG} frames are waiting to be mapped. Send this one again in a moment.")
        statement = "INSERT INTO keyframes VALUES (%s, %s, %s, %s, %s, %b)"
        rows(connection, statement, map_id, seq, deployment, key, received_ns, body)
        rows(connection, "INSERT INTO queue (map_id, seq, arguments) VALUES (%s, %s, %b)", map_id, seq, mark)
        return True


def _resend_before(connection: Connection, map_id: int) -> int:
    statement = "SELECT body FROM records WHERE map_id = %s AND kind = %s AND key = %s"
    return next((unpack(body) for (body,) in rows(connection, statement, map_id, *RESEND_RECORD)), 0)


def add_command(connection: Connection, map_id: int, command: str, arguments: bytes) -> int:
    with connection.transaction():
        seq = _next_seq(connection, map_id)
        rows(connection, "INSERT INTO queue VALUES (%s, %s, %s, %b)", map_id, seq, command, arguments)
        return seq


def move_frames(connection: Connection, from_map_id: int, to_map_id: int, deployment: str) -> None:
    """Queues a side map's keyframes in another map, in order. Call inside a transaction."""
    first_seq = _next_seq(connection, to_map_id)
    rows(connection, "SELECT 1 FROM maps WHERE id = %s FOR UPDATE", from_map_id)  # holds back frames on their way in
    _requeue(connection, (from_map_id, deployment), (to_map_id, deployment), first_seq, "true", "set_aside")


def retry(connection: Connection, source: tuple[int, str], target: tuple[int, str], jumps: bool) -> None:
    """Queues the frames that were set aside again. `source` and `target` are each a map and a deployment."""
    which = "set_aside IS NOT NULL" if jumps else f"NOT starts_with(set_aside, '{HELD_BACK}')"
    with connection.transaction():
        _requeue(connection, source, target, _next_seq(connection, target[0]), which, "NULL")


def _requeue(
    connection: Connection, source: tuple[int, str], target: tuple[int, str], after_seq: int, which: str, why_aside: str
) -> None:
    statement = f"""WITH chosen AS (
            SELECT k.map_id AS old_map_id, id AS old_id, %s + row_number() OVER (ORDER BY id) AS new_id,
                CASE WHEN seq IS NULL THEN %b ELSE arguments END AS mark
            FROM keyframes k LEFT JOIN queue q ON (q.map_id, seq) = (k.map_id, id)
            WHERE (k.map_id, deployment) = (%s, %s) AND {which} AND NOT EXISTS (
                SELECT FROM keyframes twin WHERE (twin.map_id, twin.deployment, twin.key) = (%s, %s, k.key)
                AND (twin.map_id, twin.id) <> (k.map_id, k.id))
        ), moved AS (
            UPDATE keyframes SET map_id = %s, deployment = %s, id = new_id, set_aside = {why_aside} FROM chosen
            WHERE (map_id, id) = (old_map_id, old_id)
            RETURNING map_id, id, mark, body IS NOT NULL AND set_aside IS NULL AS due
        ), queued AS (INSERT INTO queue (map_id, seq, arguments) SELECT map_id, id, mark FROM moved WHERE due)
        UPDATE maps SET last_seq = coalesce((SELECT max(id) FROM moved), last_seq) WHERE id = %s"""
    rows(connection, statement, after_seq, _VOUCHED, *source, *target, *target, target[0])


def waiting_maps(connection: Connection) -> list[str]:
    """Those with work, and no writer."""
    waiting = f"id IN (SELECT map_id FROM queue WHERE outcome IS NULL) AND id NOT IN ({_MAPS_WITH_WRITER})"
    return [name for (name,) in rows(connection, f"SELECT name FROM maps WHERE {waiting}")]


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
    statement = "UPDATE queue SET strikes = greatest(strikes + %s, 0) WHERE map_id = %s AND seq = ANY(%s)"
    rows(connection, statement, count, map_id, list(seqs))


def finish_frames(connection: Connection, map_id: int, keep_by_seq: dict[int, bool]) -> None:
    rows(connection, "DELETE FROM queue WHERE map_id = %s AND seq = ANY(%s)", map_id, list(keep_by_seq))
    dropped = [seq for seq, keep in keep_by_seq.items() if not keep]
    rows(connection, "UPDATE keyframes SET body = NULL WHERE map_id = %s AND id = ANY(%s)", map_id, dropped)


def set_aside(connection: Connection, map_id: int, reason_by_seq: dict[int, str]) -> None:
    for seq, reason in reason_by_seq.items():
        statement = """WITH done AS (DELETE FROM queue WHERE map_id = %s AND seq = %s RETURNING map_id, seq)
            UPDATE keyframes k SET set_aside = %s FROM done WHERE (k.map_id, id) = (done.map_id, seq)"""
        rows(connection, statement, map_id, seq, reason)


def count_set_aside(connection: Connection, map_id: int, deployment: str) -> int:
    statement = "SELECT count(*) FROM keyframes WHERE map_id = %s AND deployment = %s AND set_aside IS NOT NULL"
    return int(rows(connection, statement, map_id, deployment)[0][0])


def release(connection: Connection, map_id: int, seqs: Collection[int]) -> None:
    """Frames that were held back take their old places in the queue."""
    statement = """WITH freed AS (
            UPDATE keyframes SET set_aside = NULL WHERE map_id = %s AND id = ANY(%s) AND set_aside IS NOT NULL
            RETURNING map_id, id
        ) INSERT INTO queue (map_id, seq, arguments) SELECT map_id, id, %b FROM freed"""
    if seqs:
        rows(connection, statement, map_id, list(seqs), _VOUCHED)


def finish_command(connection: Connection, map_id: int, seq: int, outcome: dict[str, Any]) -> bool:
    """False if it has been withdrawn."""
    rows(connection, "DELETE FROM queue WHERE map_id = %s AND finished_at < now() - interval '10 minutes'", map_id)
    statement = "UPDATE queue SET outcome = %b, arguments = NULL, finished_at = now() WHERE map_id = %s AND seq = %s"
    return bool(rows(connection, f"{statement} RETURNING seq", pack(outcome), map_id, seq))


def withdraw(connection: Connection, map_id: int, seq: int) -> bool:
    """False if the command is done, or a writer is at it."""
    statement = f"""DELETE FROM queue WHERE map_id = %s AND seq = %s AND outcome IS NULL
        AND (strikes = 0 OR map_id NOT IN ({_MAPS_WITH_WRITER})) RETURNING seq"""
    return bool(rows(connection, statement, map_id, seq))


def progress(connection: Connection, commands: Collection[tuple[int, int]]) -> dict[tuple[int, int], Progress]:
    """By map and number. Those of a map that has been deleted are left out."""
    statement = f"""SELECT map_id, seq, outcome,
            (SELECT min(seq) FROM queue q WHERE q.map_id = queue.map_id AND q.outcome IS NULL),
            map_id IN ({_MAPS_WITH_WRITER})
        FROM unnest(%b::bigint[], %b::bigint[]) AS wanted (map_id, seq) JOIN queue USING (map_id, seq)"""
    found = rows(connection, statement, *map(list, zip(*commands, strict=True)))
    return {(map_id, seq): Progress(body and unpack(body), *rest) for map_id, seq, body, *rest in found}
