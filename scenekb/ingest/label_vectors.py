"""Keeps one text vector for each distinct label, which is all that an imported object can be found by."""

from scenekb.ingest.layer import Layer
from scenekb.scene.graph import Vector
from scenekb.scene.objects import SceneChanges


class LabelVectorLayer(Layer):
    def update(self, changes: SceneChanges, settled: bool) -> None:
        state = self.context.state
        labels = {state.objects[key].label for key in changes.objects if key in state.objects}
        if new := sorted(label for label in labels if not state.record("label", label)):
            words = self.context.models.words
            for label, vector in zip(new, words.embed_texts(new), strict=True):
                state.put_vector("label", label, Vector(words.name, vector))
                state.put_record("label", label, True)
