"""Keeps what the map said of each seen object, and when. Entries are only ever added."""

import time

from scenekb.ingest.layer import Layer
from scenekb.ingest.objects.shapes import iou
from scenekb.scene.chronicle import RECORD, Entry, entries_from
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import SceneChanges, SceneObject

_SAME_IOU = 0.7
_FLAT_M = 0.02  # so that a flat thing's noisy height is no news


class ChronicleLayer(Layer):
    """What frames bring about is dated by the latest of them, and what commands do by the clock."""

    def observe(self, keyframe: Keyframe) -> bool:
        latest_ns, _ = self.context.state.record("map", "frame_time", (0, False))
        self.context.state.put_record("map", "frame_time", (max(latest_ns, keyframe.seen_ns), True))
        return False

    def update(self, changes: SceneChanges, settled: bool) -> None:
        state = self.context.state
        latest_ns, is_mapping = state.record("map", "frame_time", (0, False))
        for key, before in sorted(changes.objects.items()):
            now = state.objects.get(key)
            if (thing := now or before) and thing.first_seen_ns is not None:
                self._note(key, before, now, latest_ns if is_mapping else max(time.time_ns(), latest_ns + 1))
        if settled and is_mapping:
            state.put_record("map", "frame_time", (latest_ns, False))

    def _note(self, key: str, before: SceneObject | None, now: SceneObject | None, time_ns: int) -> None:
        entries = entries_from(self.context.state.record(RECORD, key, []))
        if not entries and before:
            entries = [Entry(None, before.label, before.box)]
        last = entries[-1] if entries else Entry(None, "", None)
        if (
            now
            and last.box
            and now.label == last.label
            and iou(now.box.grown(_FLAT_M), last.box.grown(_FLAT_M)) > _SAME_IOU
        ):
            return
        entries.append(Entry(time_ns, now.label, now.box) if now else Entry(time_ns, last.label, None))
        self.context.state.put_record(RECORD, key, entries)
