"""The models of one process, each loaded when first used."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from scenekb.perception.cpu.words import WordEncoder
from scenekb.perception.interfaces import Detector, Embedder, TextEncoder
from scenekb.perception.label_lists import built_in_labels, extended, read_labels
from scenekb.perception.loading import (
    DEFAULT_DETECTOR,
    DEFAULT_EMBEDDER,
    has_gpu,
    load_detector,
    load_embedder,
    needing,
)
from scenekb.perception.phrases import PromptedEmbedder
from scenekb.perception.vocabulary import Vocabulary, label_vectors
from scenekb.settings import Settings

if TYPE_CHECKING:
    from scenekb.perception.cluster import Cluster

Model = TypeVar("Model")


class Models:
    def __init__(self, settings: Settings) -> None:
        self.embedder_name = settings.embedder or DEFAULT_EMBEDDER
        self._settings = settings
        self._cache = settings.cache / "models"
        self._loaded: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = {}

    @property
    def embedder(self) -> Embedder:
        return self._once(self._load_embedder)

    @property
    def detector(self) -> Detector:
        return self._once(self._load_detector)

    @property
    def words(self) -> TextEncoder:
        return self._once(WordEncoder)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._once(self._load_vocabulary)

    @cached_property
    def device(self) -> str:
        if self._settings.device != "auto":
            return self._settings.device
        return "cuda" if has_gpu() else "cpu"

    def warm(self) -> None:
        """Load everything now. On first use, downloads and conversions overlap."""
        with ThreadPoolExecutor(thread_name_prefix="load") as pool:
            list(pool.map(lambda name: getattr(self, name), ("vocabulary", "embedder", "detector", "words")))

    def _once(self, load: Callable[[], Model]) -> Model:
        with self._locks.setdefault(load.__name__, threading.Lock()):
            if load.__name__ not in self._loaded:
                self._loaded[load.__name__] = load()
            return self._loaded[load.__name__]

    def _load_embedder(self) -> Embedder:
        if self._settings.ray_address:
            return PromptedEmbedder(self._once(self._join_cluster).embedder(self.embedder_name))
        return PromptedEmbedder(load_embedder(self.embedder_name, self.device, self._cache))

    def _load_detector(self) -> Detector:
        name = self._settings.detector or DEFAULT_DETECTOR
        if self._settings.ray_address:
            return self._once(self._join_cluster).detector(name)
        return load_detector(name, self.device, self._cache)

    def _join_cluster(self) -> "Cluster":
        with needing("ray", "SCENEKB_RAY_ADDRESS"):
            from scenekb.perception.cluster import Cluster
        return Cluster(self._settings.ray_address or "", self._settings.device)

    def _load_vocabulary(self) -> Vocabulary:
        own = self._settings.vocabulary
        names = extended(built_in_labels(), read_labels(own) if own else [])
        return Vocabulary(names, label_vectors(self.embedder, names, self._cache))
