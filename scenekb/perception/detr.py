"""DETR ResNet-50: boxes for the 80 classes of COCO."""

import json
from pathlib import Path

import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.engine import networks_of
from scenekb.perception.interfaces import MIN_DETECTION_SCORE, Detection
from scenekb.perception.pixels import imagenet_planes, size_with_area

MODEL = "facebook/detr-resnet-50"

_PIXEL_COUNT = 448 * 336
_WIDTH = 256


class DetrDetector:
    def __init__(self, device: str, cache: Path) -> None:
        self._networks, folder = networks_of(MODEL, "detr", device, cache)
        self._labels = json.loads((folder / "config.json").read_bytes())["id2label"]

    def detect(self, image: Image) -> list[Detection]:
        maps = self._networks["backbone"](pixels=pixels(image))[0][0]
        cells = np.ascontiguousarray(maps.reshape(len(maps), -1).T)
        boxes, chances = self._networks["transformer"](cells=cells, positions=_positions(*maps.shape[1:]))
        centers, halves, chances = boxes[:, :2], boxes[:, 2:] / 2, chances[:, :-1]  # the last class is "nothing"
        boxes_px = np.hstack([centers - halves, centers + halves]).clip(0, 1) * np.tile(image.shape[1::-1], 2)
        return [
            Detection(tuple(box_px), float(row.max()), self._labels[str(row.argmax())])
            for box_px, row in zip(boxes_px.tolist(), chances, strict=True)
            if row.max() >= MIN_DETECTION_SCORE
        ]


def pixels(image: Image) -> Floats:
    return imagenet_planes(image, size_with_area(image, _PIXEL_COUNT))


def _positions(rows: int, columns: int) -> Floats:
    """DETR's sine encoding of each cell's row and column."""
    turns = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    angles = 2 * np.pi * turns[:, :, None] / 10000 ** np.linspace(0, 1, _WIDTH // 4, endpoint=False)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, _WIDTH).astype(np.float32)
