"""The one writer of one map: works through its queue, and commits at points that the queue alone decides."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from scenekb.errors import Missing, ScenekbError, Unavailable
from scenekb.graphstore import ledger, queue
from scenekb.graphstore.catalog import MapRow, find_map
from scenekb.graphstore.failures import explained
from scenekb.graphstore.postgres import Connection
from scenekb.ingest.command import Settle, command_kind
from scenekb.ingest.commands.corrections import Reembed
from scenekb.ingest.site import KEYFRAMES_PER_CHECKPOINT, Site
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe
from scenekb.scene.graph import MapDelta
from scenekb.scene.stored_frame import keyframe_of

log = logging.getLogger(__name__)

# An entry earns one strike when the process dies over it, which may be chance, and more when it raises.
MAX_STRIKES = 8
_STRIKES_FOR_RAISING = 4

# By map: entries whose strike could not be taken back because PostgreSQL, and not this process, went down.
_owed_pardon: dict[str, list[int]] = {}


class MapWriter:
    """After `step` raises, the memory may be half changed: make a new writer, which replays from the last commit."""

    def __init__(self, connection: Connection, map_row: MapRow, models: Models) -> None:
        self._connection, self._map, self._models = connection, map_row, models
        self._seq = 0
        if map_row.uid in _owed_pardon:
            queue.strike(connection, map_row.id, _owed_pardon[map_row.uid], -1)
            del _owed_pardon[map_row.uid]
        self._keep_by_seq: dict[int, bool] = {}
        self.live = False  # whether the last frame came from a robot that is still running

    @cached_property
    def site(self) -> Site:
        return Site(
            ledger.load(self._connection, self._map),
            self._models,
            self._load_keyframe,
            keyframe_ids=lambda: queue.mapped_keyframes(self._connection, self._map.id, self._seq),
        )

    @property
    def has_uncommitted_frames(self) -> bool:
        return bool(self._keep_by_seq)

    def check_map_exists(self) -> None:
        if find_map(self._connection, self._map.name).uid != self._map.uid:
            raise Missing("The map has been deleted.")

    def request_settling(self) -> None:
        """Goes through the queue, so that a replay commits at the same point."""
        queue.add_command(self._connection, self._map.id, Settle.__name__, b"{}")

    def step(self) -> bool:
        """False when the queue is empty."""
        entry = queue.next_entry(self._connection, self._map.id, self._seq)
        if entry is None:
            return False
        self._seq = entry.seq
        self._take(entry)
        return True

    def _take(self, entry: queue.Entry) -> None:
        if entry.strikes >= MAX_STRIKES:
            self._give_up(entry)
        elif entry.command is None:
            self._reembed_first()
            self._observe(entry.seq)
        else:
            self._run(entry)

    def _reembed_first(self) -> None:
        """Frames that were waiting when the embedder changed would hold up the very command that they wait for."""
        is_held_up = self.site.state.model != self._models.embedder_name
        if is_held_up and (entry := queue.next_entry(self._connection, self._map.id, self._seq, Reembed.__name__)):
            self._take(entry)

    def _load_keyframe(self, keyframe_id: int) -> Keyframe:
        stored = queue.stored_frame(self._connection, self._map.id, keyframe_id)
        return keyframe_of(keyframe_id, stored, self.site.state.record)

    def _observe(self, seq: int) -> None:
        site = self.site
        site.require_own_embedder()  # frames wait, unharmed, for a worker that has it
        with self._on_trial([seq]):
            with site.context.stopwatch("decode"):
                keyframe = self._load_keyframe(seq)
            self.live = site.state.record("deployment", keyframe.deployment)["live"]
            self._keep_by_seq[seq] = site.observe(keyframe)
        if len(self._keep_by_seq) >= KEYFRAMES_PER_CHECKPOINT:
            self._commit_frames(settled=False)

    def _commit_frames(self, settled: bool) -> None:
        with self._on_trial(self._keep_by_seq):
            delta = self.site.checkpoint(settled)
            with self._committing(delta):
                queue.finish_frames(self._connection, self._map.id, self._keep_by_seq)
        self._keep_by_seq = {}

    def _run(self, entry: queue.Entry) -> None:
        if self._keep_by_seq:
            self._commit_frames(settled=True)
        site = self.site
        with self._on_trial([entry.seq]):
            assert entry.command and entry.arguments
            try:
                result = command_kind(entry.command).model_validate_json(entry.arguments).apply(site)
                delta = site.checkpoint(settled=True)
            except ScenekbError as refusal:
                self._refuse(entry.seq, refusal)
                del self.site
                return
            with self._committing(delta):
                self._finish(entry.seq, {"result": result})

    def _finish(self, seq: int, outcome: dict[str, Any]) -> None:
        queue.finish_command(self._connection, self._map.id, seq, outcome)

    def _refuse(self, seq: int, error: ScenekbError) -> None:
        self._finish(seq, {"code": error.code, "message": str(error)})

    def _give_up(self, entry: queue.Entry) -> None:
        reason = "The worker failed on it again and again. The service's log has the traceback; please report it."
        log.error("Map %r: giving up on entry %d of its queue", self._map.name, entry.seq)
        if entry.command is None:
            queue.set_aside(self._connection, self._map.id, entry.seq, reason)
        else:
            self._refuse(entry.seq, ScenekbError(f"The change was not made. {reason}"))

    @contextmanager
    def _committing(self, delta: MapDelta) -> Iterator[None]:
        with self.site.context.stopwatch("commit"), self._connection.transaction():
            ledger.commit(self._connection, self._map.id, delta, self.site.state.model)
            yield
        self.site.state.release_committed()

    @contextmanager
    def _on_trial(self, seqs: Collection[int]) -> Iterator[None]:
        """The strike is given beforehand and taken back afterwards, since a crash leaves no time to give it."""
        queue.strike(self._connection, self._map.id, seqs, 1)
        further = -1
        try:
            with explained():
                yield
        except Exception as error:
            further = -1 if isinstance(error, Unavailable) else _STRIKES_FOR_RAISING - 1
            raise
        finally:
            _owed_pardon[self._map.uid] = list(seqs)
            queue.strike(self._connection, self._map.id, seqs, further)
            del _owed_pardon[self._map.uid]
