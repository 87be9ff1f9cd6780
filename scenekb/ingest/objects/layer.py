"""The objects of a map: fused frame by frame, and cut, named and published at each checkpoint."""

from functools import cached_property

from scenekb.ingest.layer import Context, Layer, Remap
from scenekb.ingest.objects.changes import ChangeLog
from scenekb.ingest.objects.looking import Looker
from scenekb.ingest.objects.naming import Namer
from scenekb.ingest.objects.observing import Observer
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.remapping import reembed, replay
from scenekb.ingest.objects.tracking import Recut, track
from scenekb.ingest.objects.views import candidates_for
from scenekb.ingest.objects.warming import warm_up
from scenekb.ingest.objects.workspace import Workspace
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import SceneChanges

_LEFT_BEHIND = 8  # checkpoints out of sight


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
            cut = track(work, batch)
        log.note_gone(cut.gone)
        numbers, finished = self._due(cut, settled)
        # A map with nothing perceived in it never loads the image models.
        if numbers or cut.ended or batch.confirmed or log.is_open:
            looker = Looker(self.context, work.tiles)
            publisher = Publisher(work, looker, self._namer)
            self._publish(numbers, finished, cut, looker, publisher)
            publisher.refresh_seen(batch.confirmed.difference(cut.shaped))
            log.reconcile(publisher, settled)
        with self.context.stopwatch("store surfaces"):
            work.save()
        self._begin_batch()

    def remap(self, remap: Remap) -> None:
        if self.context.state.record("objects", "origin") is not None:
            self._namer = Namer(self.context.models.vocabulary)
            (reembed if remap.new_embedder else replay)(self.context, self._namer, remap)
            self._begin_batch()

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.context.models.vocabulary)

    def _due(self, cut: Recut, settled: bool) -> tuple[list[int], set[int]]:
        """The pieces to attend to, and those to finish: all if the map has settled, or else those left behind."""
        state = self.context.state
        idle = {number: count + 1 for number, count in state.record("objects", "unfinished", {}).items()}
        idle |= dict.fromkeys(cut.shaped, 0)
        finished = {number for number, count in idle.items() if settled or count >= _LEFT_BEHIND}
        if idle:
            state.put_record(
                "objects", "unfinished", {number: idle[number] for number in sorted(idle.keys() - finished)}
            )
        return sorted(number for number, count in idle.items() if count <= 1 or number in finished), finished

    def _publish(
        self, numbers: list[int], finished: set[int], cut: Recut, looker: Looker, publisher: Publisher
    ) -> None:
        """A piece gets its first look once it has stopped growing, and any others when it is finished."""
        pieces = [piece for piece in map(self._work.pieces.get, numbers) if piece]
        with self.context.stopwatch("choose views"):
            views = dict(zip(pieces, candidates_for(pieces, self._work.sightings), strict=True))
        final = {piece: views[piece] for piece in pieces if piece.number in finished}
        looked = looker.look_at({p: views[p] for p in pieces if not p.looks and p.number not in cut.unsteady} | final)
        looked += looker.look_again({p: views[p] for p in final if p.looks and self._namer.is_unsure(p)})
        with self.context.stopwatch("publish"):
            publisher.publish([*cut.shaped, *(piece.number for piece in looked)], cut.ended)
        publisher.publish(piece.number for piece in looker.look_around(final))
        for piece in final:
            piece.finished_at = piece.last_keyframe if piece.looks else 0
