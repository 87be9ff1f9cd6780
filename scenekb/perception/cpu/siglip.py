"""SigLIP ViT-B/16 on a CPU."""

import string
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from tokenizers import Tokenizer

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.cpu.conversion import converted
from scenekb.perception.cpu.runtime import Network, unit_rows

MODELS = ("timm/ViT-B-16-SigLIP", "timm/ViT-B-16-SigLIP2")

_PATCH_PX = 16
_NO_PUNCTUATION = str.maketrans("_", " ", string.punctuation.replace("_", ""))


class SiglipEmbedder:
    def __init__(self, name: str, cache_folder: Path, patches: int = 100) -> None:
        """The model was trained on 196 patches; time is in proportion to their number."""
        folder = converted(cache_folder, name, "siglip")
        self.name = name
        self._patches = patches
        self._image_tower, self._text_tower = Network(folder / "image.onnx"), Network(folder / "text.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._trained_positions = np.load(folder / "positions.npy")
        self._positions = cache(self._resized_positions)

    def embed_images(self, images: Sequence[Image]) -> Floats:
        return unit_rows(self._embed_image, images, self._tokens.shape[1])

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return unit_rows(self._embed_text, texts, self._tokens.shape[1])

    def fits(self, text: str) -> bool:
        return not self._tokenizer.encode(_canonical(text)).overflowing

    def _embed_text(self, text: str) -> Floats:
        return self._text_tower(tokens=self._tokens[self._tokenizer.encode(_canonical(text)).ids].astype(np.float32))

    def _embed_image(self, image: Image) -> Floats:
        rows, columns = self._grid(image)
        size = (columns * _PATCH_PX, rows * _PATCH_PX)
        shrinks = image.shape[0] * image.shape[1] > size[0] * size[1]
        resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
        patches = resized.reshape(rows, _PATCH_PX, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
        return self._image_tower(
            patches=patches.astype(np.float32) / 127.5 - 1, positions=self._positions(rows, columns)
        )

    def _grid(self, image: Image) -> tuple[int, int]:
        side = round(self._patches**0.5)
        return side, side

    def _resized_positions(self, rows: int, columns: int) -> Floats:
        channels = np.moveaxis(self._trained_positions, -1, 0)
        resized = [cv2.resize(channel, (columns, rows), interpolation=cv2.INTER_CUBIC) for channel in channels]
        return np.stack(resized, axis=-1).reshape(rows * columns, -1)


def _canonical(text: str) -> str:
    """Text as SigLIP saw it in training."""
    return " ".join(text.translate(_NO_PUNCTUATION).lower().split())
