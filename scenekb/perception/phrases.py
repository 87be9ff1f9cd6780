"""An embedder that reads every text in the same prompt, and remembers the latest."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.interfaces import Embedder

_PROMPT = "a photo of a {}"

_REMEMBERED = 4096


class PromptedEmbedder:
    def __init__(self, model: Embedder) -> None:
        self.name = model.name
        self._model = model
        self._known: OrderedDict[str, Floats] = OrderedDict()
        self._lock = threading.Lock()

    def embed_images(self, images: Sequence[Image]) -> Floats:
        return self._model.embed_images(images)

    def describe(self, image: Image) -> Floats:
        return self._model.describe(image)

    def embed_descriptors(self, means: Floats) -> Floats:
        return self._model.embed_descriptors(means)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        if not texts:
            return self._model.embed_texts(texts)
        with self._lock:
            vectors = {text: self._known[text] for text in texts if text in self._known}
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, self._model.embed_texts([_PROMPT.format(text) for text in new]), strict=True))
        self._remember(vectors)
        return np.array([vectors[text] for text in texts])

    def fits(self, text: str) -> bool:
        return self._model.fits(_PROMPT.format(text))

    def _remember(self, vectors: dict[str, Floats]) -> None:
        with self._lock:
            for text, vector in vectors.items():
                self._known[text] = vector.copy()
                self._known.move_to_end(text)
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
