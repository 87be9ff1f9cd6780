"""The models of one process, each loaded when first used."""

import copy
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from scenekb.geometry.arrays import Floats
from scenekb.perception import siglip
from scenekb.perception.cpu.words import WordEncoder
from scenekb.perception.interfaces import Detector, Embedder, Masker, TextEncoder
from scenekb.perception.label_lists import built_in_labels, extended, part_labels, read_labels
from scenekb.perception.loading import (
    DEFAULT_DETECTOR,
    DEFAULT_EMBEDDER,
    DEFAULT_MASKER,
    has_gpu,
    load_detector,
    load_embedder,
    load_masker,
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
        self.embedder_for_new_maps = settings.embedder or DEFAULT_EMBEDDER
        self._maps_embedder: Callable[[], str] = lambda: self.embedder_for_new_maps
        self._settings = settings
        self._cache = settings.cache / "models"
        self._loaded: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = {}

    def of_map(self, embedder: str | Callable[[], str]) -> "Models":
        """The same models, with the embedder that a map was made with if that is built in and none was asked for."""
        view = copy.copy(self)
        view._maps_embedder = embedder if callable(embedder) else lambda: embedder
        return view

    @property
    def embedder_name(self) -> str:
        name = self._maps_embedder()
        return name if name in siglip.MODELS and not self._settings.embedder else self.embedder_for_new_maps

    @property
    def embedder(self) -> Embedder:
        return self._once(self._load_embedder, self.embedder_name)

    @property
    def detector(self) -> Detector:
        return self._once(self._load_detector)

    @property
    def masker(self) -> Masker:
        return self._once(self._load_masker)

    @property
    def words(self) -> TextEncoder:
        return self._once(WordEncoder)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._once(self._load_vocabulary, self.embedder_name)

    @property
    def label_words(self) -> Floats:
        """The vocabulary in the space of `words`."""
        return self._once(self._load_label_words)

    @property
    def part_vectors(self) -> Floats:
        return self._once(self._load_part_vectors, self.embedder_name)

    @property
    def device(self) -> str:
        if self._settings.device != "auto":
            return self._settings.device
        return "cuda" if self._once(has_gpu) else "cpu"

    def warm(self) -> None:
        """Load everything now. On first use, downloads overlap with conversions, each of which takes gigabytes."""
        with ThreadPoolExecutor(2, thread_name_prefix="load") as pool:
            list(pool.map(lambda name: getattr(self, name), ("vocabulary", "masker", "detector", "words")))

    def _once(self, load: Callable[[], Model], variant: str = "") -> Model:
        key = f"{load.__name__} {variant}"
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._loaded:
                self._loaded[key] = load()
            return self._loaded[key]

    def _load_embedder(self) -> Embedder:
        if self._settings.ray_address:
            return PromptedEmbedder(self._once(self._join_cluster).embedder(self.embedder_name))
        return PromptedEmbedder(load_embedder(self.embedder_name, self.device, self._cache))

    def _load_detector(self) -> Detector:
        name = self._settings.detector or DEFAULT_DETECTOR
        if self._settings.ray_address:
            return self._once(self._join_cluster).detector(name)
        return load_detector(name, self.device, self._cache)

    def _load_masker(self) -> Masker:
        if self._settings.ray_address:
            return self._once(self._join_cluster).masker(DEFAULT_MASKER, self._cache)
        return load_masker(DEFAULT_MASKER, self.device, self._cache)

    def _join_cluster(self) -> "Cluster":
        with needing("ray", "SCENEKB_RAY_ADDRESS"):
            from scenekb.perception.cluster import Cluster
        return Cluster(self._settings.ray_address or "", self._settings.device)

    def _load_label_words(self) -> Floats:
        return label_vectors(self.words, self.vocabulary.names, self._cache)

    def _load_part_vectors(self) -> Floats:
        return label_vectors(self.embedder, part_labels(), self._cache)

    def _load_vocabulary(self) -> Vocabulary:
        own = self._settings.vocabulary
        names = extended(built_in_labels(), read_labels(own) if own else [])
        return Vocabulary(names, label_vectors(self.embedder, names, self._cache))
