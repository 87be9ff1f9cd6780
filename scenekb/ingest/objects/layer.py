"""The objects of a map: fused frame by frame, and grouped, named and published at each checkpoint."""

from scenekb.ingest.layer import Context, Layer, Remap
from scenekb.ingest.objects.changes import ChangeLog
from scenekb.ingest.objects.namesakes import join_namesakes
from scenekb.ingest.objects.observer import Batch, Observer
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.pushes import note_disturbed, settle_pushes
from scenekb.ingest.objects.regrouping import Pace, Regrouped, regroup
from scenekb.ingest.objects.remapping import reembed, replay
from scenekb.ingest.objects.removal import take_away
from scenekb.ingest.objects.warming import warm_up
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.surfaces.surfels import Tile
from scenekb.ingest.tuning import IDENTITY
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

    def locate(self, keyframe: Keyframe) -> Keyframe:
        return self._observer.locate(keyframe)

    def observe(self, keyframe: Keyframe) -> bool:
        return self._observer.observe(keyframe)

    def update(self, changes: SceneChanges, settled: bool) -> None:
        work, batch, log = self._work, self._observer.finish(settled), ChangeLog(self._work)
        publisher, gone = Publisher(self.context, work), take_away(work, batch)
        log.note_gone(gone)
        note_disturbed(work, batch)
        publisher.publish(Regrouped(ended=[(one.body, None) for one in gone]))
        for tiles, pace in self._due(batch, settled):
            regrouped = regroup(self.context, work, tiles, pace)
            with self.context.stopwatch("publish"):
                publisher.publish(regrouped)
                join_namesakes(work, publisher, regrouped.changed)
            if regrouped.changed and batch.last_keyframe:
                work.state.put_record("objects", "grouped_at", batch.last_keyframe)
        sheds = settle_pushes(work, publisher, batch.last_keyframe, settled)
        publisher.refresh_seen(batch.confirmed)
        if gone or publisher.born or log.is_open:
            log.reconcile(publisher, sheds, settled)
        with self.context.stopwatch("store surfaces"):
            work.save()
        self._begin_batch()

    def remap(self, remap: Remap) -> None:
        if self.context.state.record("objects", "origin") is not None:
            (reembed if remap.new_embedder and not remap.afresh else replay)(self.context, remap)
            self._begin_batch()

    def name_again(self) -> None:
        publisher = Publisher(self.context, self._work)
        for body in self._work.bodies.all():
            if body.object_id:
                publisher.put(body)

    def _due(self, batch: Batch, settled: bool) -> list[tuple[set[Tile], Pace]]:
        """Tiles in sight are grouped coarsely. They are finished when left behind, or when the map settles."""
        state = self.context.state
        idle = {(x, y, z): count + 1 for x, y, z, count in state.record("objects", "unfinished", [])}
        idle |= dict.fromkeys(batch.fused, 0)
        # Several checkpoints' tiles are finished together, since a view is best chosen among many.
        is_time = settled or max(idle.values(), default=0) >= IDENTITY.left_behind
        finished = {tile for tile, count in idle.items() if settled or (is_time and 2 * count >= IDENTITY.left_behind)}
        if idle:
            state.put_record("objects", "unfinished", [(*tile, idle[tile]) for tile in sorted(idle.keys() - finished)])
        due = [(finished, Pace(finishing=True)), (batch.fused - finished, Pace(finishing=False))]
        return [(tiles, pace) for tiles, pace in due if tiles]
