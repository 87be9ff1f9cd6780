"""Keeps a record and a text vector for each label in use, which is all that an imported object can be found by."""

from collections import Counter

from scenekb.ingest.layer import Context, Layer
from scenekb.scene.graph import Vector
from scenekb.scene.objects import SceneChanges


class LabelVectorLayer(Layer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._uses = Counter(node["label"] for _, node in context.state.object_nodes())

    def update(self, changes: SceneChanges, settled: bool) -> None:
        state = self.context.state
        before = [thing.label for thing in changes.objects.values() if thing]
        after = [state.objects[key].label for key in changes.objects if key in state.objects]
        self._uses.subtract(before)
        self._uses.update(after)
        for label in sorted(label for label in set(before) if not self._uses[label]):
            state.put_vector("label", label, None)
            state.drop_record("label", label)
        if new := sorted(label for label in set(after) if not state.record("label", label)):
            words = self.context.models.words
            for label, vector in zip(new, words.embed_texts(new), strict=True):
                state.put_vector("label", label, Vector(words.name, vector))
                state.put_record("label", label, True)
