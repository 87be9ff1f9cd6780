"""SigLIP ViT-B/16 on a CPU."""

import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from tokenizers import Tokenizer

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.cpu.conversion import converted
from scenekb.perception.cpu.runtime import Network, unit_rows

MODELS = ("timm/ViT-B-16-SigLIP", "timm/ViT-B-16-SigLIP2")

_PATCH_PX = 16
_BACKGROUND_WEIGHT = 0.05
_NO_PUNCTUATION = str.maketrans("_", " ", string.punctuation.replace("_", ""))


class SiglipEmbedder:
    def __init__(self, name: str, cache_folder: Path) -> None:
        folder = converted(cache_folder, name, "siglip")
        self.name = name
        self._image_tower, self._text_tower = Network(folder / "image.onnx"), Network(folder / "text.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        positions = np.load(folder / "positions.npy")
        self._side, self._positions = len(positions), positions.reshape(-1, positions.shape[-1])

    def embed_images(self, images: Sequence[Image]) -> Floats:
        return unit_rows(self._embed_image, images, self._tokens.shape[1])

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return unit_rows(self._embed_text, texts, self._tokens.shape[1])

    def fits(self, text: str) -> bool:
        return not self._tokenizer.encode(_canonical(text)).overflowing

    def _embed_text(self, text: str) -> Floats:
        return self._text_tower(tokens=self._tokens[self._tokenizer.encode(_canonical(text)).ids].astype(np.float32))

    def _embed_image(self, image: Image) -> Floats:
        # Squashed, as in training: a grid that kept the crop's shape labelled fewer things correctly.
        side, side_px = self._side, self._side * _PATCH_PX
        shrinks = image.shape[0] * image.shape[1] > side_px**2
        color = cv2.resize(image[..., :3], (side_px,) * 2, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
        patches = color.reshape(side, _PATCH_PX, side, -1).swapaxes(1, 2).reshape(side**2, -1).astype(np.float32)
        return self._image_tower(patches=patches / 127.5 - 1, positions=self._positions, focus=_focus(image, side))


def _focus(image: Image, side: int) -> Floats:
    """Every layer sees the whole crop; the last step, which pools the patches, prefers those on the thing."""
    if image.shape[2] == 3 or not image[..., 3].any():
        return np.zeros((1, 1, 1, side**2), np.float32)
    cover = cv2.resize(image[..., 3].astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    return np.log(np.clip(2 * cover / max(cover.max(), 1e-6), _BACKGROUND_WEIGHT, 1)).reshape(1, 1, 1, -1)


def _canonical(text: str) -> str:
    """Text as SigLIP saw it in training."""
    return " ".join(text.translate(_NO_PUNCTUATION).lower().split())
