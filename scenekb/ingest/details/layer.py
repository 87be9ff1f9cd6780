"""Keeps the parts with their objects, and the looks that found them."""

from scenekb.geometry.box import Box
from scenekb.ingest.details.inspected import LEFT, NEAR_M
from scenekb.ingest.details.looks import LOOK, Look
from scenekb.ingest.details.parts import PART, Parts
from scenekb.ingest.details.upkeep import ENOUGH_DOUBT, doubt_after, remapped
from scenekb.ingest.layer import Context, Layer, Remap
from scenekb.scene.frame import Keyframe
from scenekb.scene.object_records import object_from, object_record
from scenekb.scene.objects import SceneChanges

MOST_LOOKS = 2000


class PartLayer(Layer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.parts, self._looked_for = Parts(context.state), set[str]()

    def note(self, phrase: str, look: Look) -> None:
        """The parts of an earlier look for it go, and so does the oldest look once there are too many."""
        state = self.context.state
        order = [*(own for own in state.record("looks", "order", []) if own != phrase), phrase]
        for old in (*order[:-MOST_LOOKS], phrase):
            for key in Look(*state.record(LOOK, old, ("", {}, []))).hits:
                if key not in look.hits and state.record(PART, key):
                    self.parts.drop(key)
            state.drop_record(LOOK, old)
            self._looked_for.add(old)
        state.put_record(LOOK, phrase, look)
        state.put_record("looks", "order", order[-MOST_LOOKS:])

    def observe(self, keyframe: Keyframe) -> bool:
        state, eye = self.context.state, tuple(keyframe.map_T_camera[:3, 3].tolist())
        for key in self.parts.index.overlapping(Box(eye, eye).grown(NEAR_M)):
            part = object_from(state.record(PART, key))
            if (doubt_after(state, part, keyframe) or 0) >= ENOUGH_DOUBT:
                state.put_record(LEFT, key, (keyframe.id, object_record(part)))
                self.parts.drop(key)
        return False

    def update(self, changes: SceneChanges, settled: bool) -> None:
        if self.context.state.record("looks", "order"):
            self.parts.follow(changes)
        changes.parts, self.parts.changed = self.parts.changed, set()
        changes.looks, self._looked_for = self._looked_for, set()

    def remap(self, remap: Remap) -> None:
        for key, record in self.context.state.records(PART).items():
            if part := remapped(self.context, object_from(record), remap):
                self.parts.put(part)
            else:
                self.parts.drop(key)
