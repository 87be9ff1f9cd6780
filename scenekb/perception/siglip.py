"""SigLIP ViT-B/16, for crops, for texts, and for every part of a view at once."""

import string
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.special import softmax
from tokenizers import Tokenizer

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.cpu.runtime import unit_rows
from scenekb.perception.engine import networks_of
from scenekb.perception.pixels import resized, size_with_area

MODELS = ("timm/ViT-B-16-SigLIP2", "timm/ViT-B-16-SigLIP")

_PATCH_PX = 16
_VIEW_PATCHES = 24 * 18
_BACKGROUND_WEIGHT = 0.05
_CONTEXT = 0.45  # without this, a chair at a desk looks like a desk
_NO_PUNCTUATION = str.maketrans("_", " ", string.punctuation.replace("_", ""))


class SiglipEmbedder:
    def __init__(self, name: str, device: str, cache: Path) -> None:
        self.name = name
        self._networks, folder = networks_of(name, "siglip", device, cache)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._trained_positions = np.load(folder / "positions.npy")
        self._positions = lru_cache(8)(self._stretched_positions)

    def embed_images(self, images: Sequence[Image]) -> Floats:
        return unit_rows(self._embed_image, images, self._tokens.shape[1])

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return unit_rows(self._embed_text, texts, self._tokens.shape[1])

    def describe(self, image: Image) -> Floats:
        """The value vectors that the model's pooling head would average, less what the whole view lends to each."""
        columns, rows = size_with_area(image, _VIEW_PATCHES)
        values = self._see(image, columns, rows)[0]
        return ((values - _CONTEXT * values.mean(0)) / (1 - _CONTEXT)).reshape(rows, columns, -1)

    def embed_descriptors(self, means: Floats) -> Floats:
        (rows,) = self._networks["head"](values=np.ascontiguousarray(means, np.float32))
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def fits(self, text: str) -> bool:
        return not self._tokenizer.encode(_canonical(text)).overflowing

    def _embed_text(self, text: str) -> Floats:
        tokens = self._tokens[self._tokenizer.encode(_canonical(text)).ids]
        return self._networks["text"](tokens=tokens.astype(np.float32))[0]

    def _embed_image(self, image: Image) -> Floats:
        # Squashed, as in training: a grid that kept the crop's shape labelled fewer things correctly.
        side = len(self._trained_positions)
        values, logits = self._see(image[..., :3], side, side)
        weights = softmax(logits + _focus(image, side), axis=0)
        pooled = np.einsum("ph,phd->hd", weights, values.reshape(*weights.shape, -1))
        return self.embed_descriptors(pooled.reshape(1, -1))

    def _see(self, image: Image, columns: int, rows: int) -> list[Floats]:
        color = resized(image, (columns * _PATCH_PX, rows * _PATCH_PX))
        patches = color.reshape(rows, _PATCH_PX, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
        pixels = patches.astype(np.float32) / 127.5 - 1
        return self._networks["image"](patches=pixels, positions=self._positions(columns, rows))

    def _stretched_positions(self, columns: int, rows: int) -> Floats:
        planes = self._trained_positions.transpose(2, 0, 1)
        stretched = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in planes]
        return np.stack(stretched, -1).reshape(rows * columns, -1)


def _focus(image: Image, side: int) -> Floats:
    """Every layer sees the whole crop; the last step, which pools the patches, prefers those on the thing."""
    if image.shape[2] == 3 or not image[..., 3].any():
        return np.zeros((side**2, 1), np.float32)
    cover = cv2.resize(image[..., 3].astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    return np.log(np.clip(2 * cover / max(cover.max(), 1e-6), _BACKGROUND_WEIGHT, 1)).reshape(-1, 1)


def _canonical(text: str) -> str:
    """Text as SigLIP saw it in training."""
    return " ".join(text.translate(_NO_PUNCTUATION).lower().split())
