"""Which implementation runs a named model in this process."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scenekb.errors import Unavailable
from scenekb.perception import detr, sam, siglip
from scenekb.perception.interfaces import Detector, Embedder, Masker

DEFAULT_EMBEDDER, DEFAULT_DETECTOR, DEFAULT_MASKER = siglip.MODELS[0], detr.MODEL, sam.MODEL

_ULTRALYTICS = "ultralytics:"


def load_embedder(name: str, device: str, cache: Path) -> Embedder:
    if name in siglip.MODELS:
        return siglip.SiglipEmbedder(name, device, cache)
    from scenekb.perception.adapters.open_clip_embedder import OpenClipEmbedder

    return OpenClipEmbedder(name, device)


def load_masker(name: str, device: str, cache: Path) -> Masker:
    return sam.SamMasker(name, device, cache)


def load_detector(name: str, device: str, cache: Path) -> Detector:
    if name == detr.MODEL:
        return detr.DetrDetector(device, cache)
    if name.startswith(_ULTRALYTICS):
        with needing("ultralytics", f"Running {name}"):
            from scenekb.perception.adapters.ultralytics_detector import UltralyticsDetector

            return UltralyticsDetector(Path(name.removeprefix(_ULTRALYTICS)).expanduser(), device)
    from scenekb.perception.adapters.hub_detectors import HubDetector

    return HubDetector(name, device)


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise Unavailable(f"{purpose} needs {error.name}. Install scenekb with its `{extra}` extra.") from error


def has_gpu() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")  # asked first, because importing torch costs seconds and 300 MB
        import torch
    except (OSError, ModuleNotFoundError):
        return False
    return torch.cuda.is_available()
