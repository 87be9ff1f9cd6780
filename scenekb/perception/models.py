"""The models of one process, each loaded when first used."""

import hashlib
from functools import cached_property

import numpy as np
from filelock import FileLock

from scenekb.perception.interfaces import Detector, Embedder, TextEncoder
from scenekb.perception.vocabulary import Vocabulary, built_in_labels
from scenekb.settings import Settings


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.embedder_name = settings.embedder or "timm/ViT-B-16-SigLIP"

    @cached_property
    def embedder(self) -> Embedder:
        from scenekb.perception.torch_models import TorchEmbedder

        return TorchEmbedder(self.embedder_name)

    @cached_property
    def detector(self) -> Detector:
        from scenekb.perception.torch_models import TorchDetector

        return TorchDetector(self._settings.detector or "facebook/detr-resnet-50")

    @cached_property
    def words(self) -> TextEncoder:
        from scenekb.perception.torch_models import TorchWords

        return TorchWords("sentence-transformers/all-MiniLM-L6-v2")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        names = built_in_labels()
        key = hashlib.sha256(repr((self.embedder_name, names)).encode()).hexdigest()[:16]
        path = self._settings.cache / "models" / f"labels-{key}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                np.save(path, self.embedder.embed_texts(names))
        return Vocabulary(names, np.load(path))

    def warm(self) -> None:
        _ = self.embedder, self.detector, self.words, self.vocabulary
