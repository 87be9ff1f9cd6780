"""The models of one process, each loaded when first used."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from scenekb.errors import Unavailable
from scenekb.perception.cpu import detr, siglip
from scenekb.perception.cpu.words import WordEncoder
from scenekb.perception.interfaces import Detector, Embedder, TextEncoder
from scenekb.perception.label_lists import built_in_labels, extended, read_labels
from scenekb.perception.phrases import PromptedEmbedder
from scenekb.perception.vocabulary import Vocabulary, label_vectors
from scenekb.settings import Settings

Model = TypeVar("Model")

_ULTRALYTICS = "ultralytics:"


class Models:
    def __init__(self, settings: Settings) -> None:
        self.embedder_name = settings.embedder or siglip.MODELS[0]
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
        return "cuda" if _has_gpu() else "cpu"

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
        if self.device == "cpu" and self.embedder_name in siglip.MODELS:
            return PromptedEmbedder(siglip.SiglipEmbedder(self.embedder_name, self._cache))
        with _needing("torch", f"Running {self.embedder_name} on {self.device}"):
            from scenekb.perception.adapters.open_clip_embedder import OpenClipEmbedder
        return PromptedEmbedder(OpenClipEmbedder(self.embedder_name, self.device))

    def _load_detector(self) -> Detector:
        name = self._settings.detector or detr.MODEL
        if self.device == "cpu" and name == detr.MODEL:
            return detr.DetrDetector(self._cache)
        if name.startswith(_ULTRALYTICS):
            with _needing("ultralytics", f"Running {name}"):
                from scenekb.perception.adapters.ultralytics_detector import UltralyticsDetector

                return UltralyticsDetector(Path(name.removeprefix(_ULTRALYTICS)).expanduser(), self.device)
        with _needing("torch", f"Running {name} on {self.device}"):
            from scenekb.perception.adapters.hub_detectors import HubDetector
        return HubDetector(name, self.device)

    def _load_vocabulary(self) -> Vocabulary:
        own = self._settings.vocabulary
        names = extended(built_in_labels(), read_labels(own) if own else [])
        return Vocabulary(names, label_vectors(self.embedder, names, self._cache))


@contextmanager
def _needing(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise Unavailable(f"{purpose} needs {error.name}. Install scenekb with its `{extra}` extra.") from error


def _has_gpu() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")  # asked first, because importing torch costs seconds and 300 MB
        import torch
    except (OSError, ModuleNotFoundError):
        return False
    return torch.cuda.is_available()
