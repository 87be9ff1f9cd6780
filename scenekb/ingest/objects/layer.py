"""The objects of a map: fused frame by frame, and cut, named and published at each checkpoint."""

from functools import cached_property

from scenekb.ingest.layer import Context, Layer
from scenekb.ingest.objects.changes import ChangeLog
from scenekb.ingest.objects.looking import Looker
from scenekb.ingest.objects.naming import Namer
from scenekb.ingest.objects.observing import Observer
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.tracking import Recut, recut
from scenekb.ingest.objects.views import candidates_for, note_sightings
from scenekb.ingest.objects.warming import warm_up
from scenekb.ingest.objects.workspace import Workspace
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import SceneChanges


class ObjectLayer(Layer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._begin_batch()

    @classmethod
    def warm(cls) -> None:
        warm_up()

    def _begin_batch(self) -> None:
        self._work = Workspace(self.context.state)
        self._observer = Observer(self.context, self._work)

    def observe(self, keyframe: Keyframe) -> bool:
        return self._observer.observe(keyframe)

    def update(self, changes: SceneChanges, settled: bool) -> None:
        work, batch, log = self._work, self._observer.finish(settled), ChangeLog(self._work)
        with self.context.stopwatch("segment"):
            gone = log.take_away(batch)
            touched = {number for number in batch.touched if work.pieces.get(number)}
            cut = recut(work, batch.fused, touched) if batch.fused else Recut()
        cut.ended += [(piece, None) for piece in gone]
        numbers = self._due(cut, settled)
        # A map with nothing perceived in it never loads the image models.
        if numbers or cut.ended or batch.confirmed or log.is_open:
            looker = Looker(self.context, work.tiles)
            publisher = Publisher(work, looker, self._namer)
            self._publish(numbers, cut, settled, looker, publisher)
            publisher.refresh_seen(batch.confirmed.difference(cut.shaped))
            log.reconcile(publisher, settled)
        with self.context.stopwatch("store surfaces"):
            work.save()
        self._begin_batch()

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.context.models.vocabulary)

    def _due(self, cut: Recut, settled: bool) -> list[int]:
        """A piece is embedded once it has stopped growing, and gets its further views when the map settles."""
        state = self.context.state
        waiting, unfinished = (state.record("objects", key, []) for key in ("waiting", "unfinished"))
        numbers = sorted({*cut.shaped, *waiting, *(unfinished if settled else ())})
        if numbers:
            state.put_record("objects", "waiting", [] if settled else sorted(cut.unsteady))
            state.put_record("objects", "unfinished", [] if settled else sorted({*unfinished, *numbers}))
        return numbers

    def _publish(self, numbers: list[int], cut: Recut, settled: bool, looker: Looker, publisher: Publisher) -> None:
        pieces = [piece for piece in map(self._work.pieces.get, numbers) if piece]
        with self.context.stopwatch("choose views"):
            candidates = dict(zip(pieces, candidates_for(pieces, self._work.sightings), strict=True))
            for piece in pieces:
                note_sightings(piece, candidates[piece])
        ripe = [piece for piece in pieces if settled or (piece.number not in cut.unsteady and not piece.looks)]
        looked = looker.look_at({piece: candidates[piece] for piece in ripe}, settled)
        with self.context.stopwatch("publish"):
            publisher.publish([*cut.shaped, *(piece.number for piece in looked)], cut.ended)
        if settled:
            publisher.publish(piece.number for piece in looker.look_around(candidates))
