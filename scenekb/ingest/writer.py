"""The one writer of one map: works through its queue, and commits at points that the queue alone decides."""

import gc
import logging
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import Any

from scenekb.errors import Missing, ScenekbError, Unavailable
from scenekb.graphstore import ledger, queue
from scenekb.graphstore.ahead import Ahead
from scenekb.graphstore.catalog import MapRow, find_map
from scenekb.graphstore.failures import explained
from scenekb.graphstore.postgres import Connection
from scenekb.graphstore.projector import Projector
from scenekb.ingest import arrears
from scenekb.ingest.arrears import GuardedSite, LayerFailed, cause_of
from scenekb.ingest.command import CatchUp, Command, Settle, command_kind
from scenekb.ingest.commands.corrections import Reembed, follow_correction
from scenekb.ingest.intake import note_intake, why_unfit
from scenekb.ingest.trails import Trail, not_begun
from scenekb.ingest.tuning import KEYFRAMES_PER_CHECKPOINT
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe
from scenekb.scene.graph import MapDelta
from scenekb.scene.packing import pack
from scenekb.scene.stored_frame import keyframe_of

log = logging.getLogger(__name__)

# An entry earns one strike when the process dies over it, which may be chance, and more when it raises. A checkpoint
# that fails is held against all of its frames, so a suspect one gets a checkpoint to itself before it is given up.
SUSPECT_STRIKES = 8
MAX_STRIKES = 12
_CATCH_UP_EVERY_S = 60.0
_BULKY_BYTES = 2**20  # of a command
# A command that makes this many nodes, and this share of the map's, has them copied to Neo4j while the layers follow.
_AHEAD_NODES, _AHEAD_SHARE = 5000, 0.9
_REPORT = "The service's log has the traceback; please report it."

# By map: entries whose strike could not be taken back because PostgreSQL, and not this process, went down.
_owed_pardon: dict[str, list[int]] = {}


class _Withdrawn(Exception):
    """The command was taken back just as the writer took it up."""


class MapWriter:
    """After `step` raises, the memory may be half changed: make a new writer, which replays from the last commit."""

    def __init__(
        self, connection: Connection, map_row: MapRow, models: Models, projector: Projector | None = None
    ) -> None:
        self._connection, self._map, self._models, self._projector = connection, map_row, models, projector
        self._seq = 0
        if map_row.uid in _owed_pardon:
            queue.strike(connection, map_row.id, _owed_pardon[map_row.uid], -1)
            del _owed_pardon[map_row.uid]
        self._keep_by_seq: dict[int, bool] = {}
        self._why_aside: dict[int, str] = {}
        self._catch_up_at = time.monotonic() + _CATCH_UP_EVERY_S
        self.live = False  # whether the last frame came from a robot that is still running

    @cached_property
    def site(self) -> GuardedSite:
        return GuardedSite(
            ledger.load(self._connection, self.current_row()),
            self._models,
            self._load_keyframe,
            lambda: queue.mapped_keyframes(self._connection, self._map.id, self._seq),
        )

    @property
    def has_uncommitted_frames(self) -> bool:
        return bool(self._keep_by_seq or self._why_aside)

    @property
    def not_begun(self) -> list[str]:
        return not_begun(self.site.state)

    def current_row(self) -> MapRow:
        if (map_row := find_map(self._connection, self._map.name)).uid != self._map.uid:
            raise Missing("The map has been deleted.")
        return map_row

    def request(self, command: Command) -> None:
        """Goes through the queue, so that a replay commits at the same point."""
        queue.add_command(self._connection, self._map.id, type(command).__name__, command.model_dump_json().encode())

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
            self._give_up(entry, "The worker died over it again and again, as when memory runs out.")
        elif entry.command is None:
            self._reembed_first()
            self._take_frame(entry)
        else:
            self._run(entry)

    def _reembed_first(self) -> None:
        """Frames that were waiting when the embedder changed would hold up the very command that they wait for."""
        is_held_up = self.site.state.model != self.site.models.embedder_name
        if is_held_up and (entry := queue.next_entry(self._connection, self._map.id, self._seq, Reembed.__name__)):
            self._take(entry)

    def _load_keyframe(self, keyframe_id: int) -> Keyframe:
        stored = queue.stored_frame(self._connection, self._map.id, keyframe_id)
        return keyframe_of(keyframe_id, stored, self.site.state.record)

    def _take_frame(self, entry: queue.Entry) -> None:
        self.site.require_own_embedder()  # frames wait, unharmed, for a worker that has it
        if is_suspect := entry.strikes >= SUSPECT_STRIKES:
            self._commit_frames(settled=True)
        with self._last_try(entry):
            with self._on_trial([entry.seq]):
                borne_out = self._observe(entry)
            if is_suspect:
                self._commit_frames(settled=True, borne_out=borne_out)
                return
        if borne_out or len(self._keep_by_seq) + len(self._why_aside) >= KEYFRAMES_PER_CHECKPOINT:
            self._commit_frames(settled=False, borne_out=borne_out)

    def _observe(self, entry: queue.Entry) -> list[int]:
        """Returns the keyframes that were held back, and that this one bears out."""
        site = self.site
        with site.context.stopwatch("decode"):
            keyframe = self._load_keyframe(entry.seq)
        self.live = site.state.record("deployment", keyframe.deployment)["live"]
        if not entry.is_vouched_for:
            if doubt := Trail(site.state, keyframe.deployment).follow(keyframe):
                self._why_aside[entry.seq] = queue.HELD_BACK + doubt.reason
                return doubt.borne_out
        elif follow_correction(site.state, keyframe):
            keyframe = self._load_keyframe(entry.seq)
        if reason := why_unfit(site, keyframe):
            self._why_aside[entry.seq] = reason
        else:
            note_intake(site.state, keyframe)
            self._keep_by_seq[entry.seq] = site.observe(keyframe)
        return []

    def _commit_frames(self, settled: bool, borne_out: Collection[int] = ()) -> None:
        if not (self.has_uncommitted_frames or borne_out):
            return
        with self._sparing_frames(), self._on_trial([*self._keep_by_seq, *self._why_aside]):
            delta = self.site.checkpoint(settled) if self._keep_by_seq else self.site.state.take_delta()
            with self._committing(delta):
                queue.finish_frames(self._connection, self._map.id, self._keep_by_seq)
                queue.set_aside(self._connection, self._map.id, self._why_aside)
                queue.release(self._connection, self._map.id, borne_out)
        if lasting := [why for seq, why in self._why_aside.items() if seq not in borne_out]:
            log.warning("Map %r: set aside %d frame(s). %s", self._map.name, len(lasting), lasting[-1])
        self._keep_by_seq, self._why_aside = {}, {}
        if borne_out:
            self._seq = 0
        if self.site.arrears and time.monotonic() > self._catch_up_at:
            self._catch_up_at = time.monotonic() + _CATCH_UP_EVERY_S
            self.request(CatchUp())

    def _run(self, entry: queue.Entry) -> None:
        ended = Settle.model_validate_json(entry.arguments or "").ended if entry.command == Settle.__name__ else []
        first_frames = [key for name in self.not_begun if name in ended for key in Trail(self.site.state, name).begin()]
        self._commit_frames(settled=not first_frames, borne_out=first_frames)
        if first_frames:
            return  # they are at the head of the queue again, and the command's turn comes after them
        try:
            with self._last_try(entry), self._sparing_frames(), self._on_trial([entry.seq]), ExitStack() as until_done:
                if len(entry.arguments or b"") > _BULKY_BYTES:
                    until_done.enter_context(_collector_paused())
                self._apply(entry, until_done)
        except _Withdrawn:
            del self.site

    def _apply(self, entry: queue.Entry, until_done: ExitStack) -> None:
        assert entry.command and entry.arguments
        site, command = self.site, command_kind(entry.command).model_validate_json(entry.arguments)
        try:
            result = command.apply(site)
            ahead = until_done.enter_context(self._projecting_ahead())
            if command.moves_evidence:
                site.state.put_record(*queue.RESEND_RECORD, entry.seq)
            delta = site.checkpoint(settled=True)
            result = command.conclude(site, result)
        except LayerFailed as failure:
            if isinstance(command, Settle):
                raise
            if not isinstance(refusal := failure.__cause__, ScenekbError):
                log.exception("Map %r: %s failed", self._map.name, entry.command)
                refusal = ScenekbError(f"The change was not made. {failure}. {_REPORT}")
            self._refuse(entry.seq, refusal)
            del self.site
        except ScenekbError as refusal:
            self._refuse(entry.seq, refusal)
            del self.site
        else:
            if ahead:
                ahead.derived()
            with self._committing(delta):
                if not self._finish(entry.seq, {"result": result}):
                    raise _Withdrawn
            if ahead:
                ahead.committed(self.current_row().revision)

    def _projecting_ahead(self) -> AbstractContextManager[Ahead | None]:
        graph = self.site.state.graph
        made = sum(node is not None for node in graph.pending.nodes.values())
        if self._projector and made >= max(_AHEAD_NODES, _AHEAD_SHARE * len(graph.nodes)):
            return self._projector.ahead(self._map, graph)
        return nullcontext()

    def _finish(self, seq: int, outcome: dict[str, Any]) -> bool:
        return queue.finish_command(self._connection, self._map.id, seq, outcome)

    def _refuse(self, seq: int, error: ScenekbError) -> None:
        self._finish(seq, {"code": error.code, "message": str(error)})

    def _give_up(self, entry: queue.Entry, reason: str) -> None:
        log.error("Map %r: giving up on entry %d of its queue. %s", self._map.name, entry.seq, reason)
        if entry.command is None:
            queue.set_aside(self._connection, self._map.id, {entry.seq: reason})
        else:
            self._refuse(entry.seq, ScenekbError(f"The change was not made. {reason}"))

    @contextmanager
    def _committing(self, delta: MapDelta) -> Iterator[None]:
        with self.site.context.stopwatch("commit"), self._connection.transaction():
            ledger.commit(self._connection, self._map.id, delta, self.site.state.model)
            yield
        self.site.state.release_committed()

    @contextmanager
    def _sparing_frames(self) -> Iterator[None]:
        """A derived layer that fails is left out of the replay."""
        try:
            yield
        except LayerFailed as failure:
            note = MapDelta(records={arrears.RECORD: pack(failure.arrears)})
            with self._connection.transaction():
                ledger.commit(self._connection, self._map.id, note, self.site.state.model)
            raise

    @contextmanager
    def _last_try(self, entry: queue.Entry) -> Iterator[None]:
        """Gives up on a suspect entry while the cause is at hand."""
        try:
            yield
        except Exception as error:
            if entry.strikes >= SUSPECT_STRIKES and _is_blamed(error):
                self._give_up(entry, f"The worker failed on it ({cause_of(error)}). {_REPORT}")
            raise

    @contextmanager
    def _on_trial(self, seqs: Collection[int]) -> Iterator[None]:
        """The strike is given beforehand and taken back afterwards, since a crash leaves no time to give it."""
        queue.strike(self._connection, self._map.id, seqs, 1)
        further = -1
        try:
            with explained():
                yield
        except Exception as error:
            further = SUSPECT_STRIKES - 1 if _is_blamed(error) else -1
            raise
        finally:
            _owed_pardon[self._map.uid] = list(seqs)
            queue.strike(self._connection, self._map.id, seqs, further)
            del _owed_pardon[self._map.uid]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python's would search an import's millions of new objects for cycles again and again, and they have none."""
    gc.disable()
    try:
        yield
    finally:
        # This makes them old at no cost, so that no later query pays for their first search.
        gc.freeze()
        gc.unfreeze()
        gc.enable()


def _is_blamed(error: Exception) -> bool:
    return not isinstance(error, Unavailable | LayerFailed | _Withdrawn)
