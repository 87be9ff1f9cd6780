"""Keeps when each deployment saw its first and last frame, so that history can be asked for by deployment."""

from scenekb.ingest.layer import Layer, Remap
from scenekb.scene.frame import Keyframe


class SpanLayer(Layer):
    def observe(self, keyframe: Keyframe) -> bool:
        state, seen_ns = self.context.state, keyframe.seen_ns
        first_ns, last_ns = state.record("span", keyframe.deployment, (seen_ns, seen_ns))
        state.put_record("span", keyframe.deployment, (min(first_ns, seen_ns), max(last_ns, seen_ns)))
        return False

    def remap(self, remap: Remap) -> None:
        if remap.removed_deployment:
            self.context.state.drop_record("span", remap.removed_deployment)
