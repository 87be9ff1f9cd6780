"""DETR ResNet-50 on a CPU: boxes for the 80 classes of COCO."""

import json
from pathlib import Path

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.cpu.conversion import converted
from scenekb.perception.cpu.runtime import Network, core_count
from scenekb.perception.interfaces import MIN_DETECTION_SCORE, Detection

MODEL = "facebook/detr-resnet-50"
WIDTH = 256

_PIXEL_COUNT = 448 * 336
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class DetrDetector:
    def __init__(self, cache_folder: Path) -> None:
        folder = converted(cache_folder, MODEL, "detr")
        threads = min(core_count(), 8)
        self._backbone = Network(folder / "backbone.onnx", threads)
        self._transformer = Network(folder / "transformer.onnx", threads)
        self._labels = json.loads((folder / "config.json").read_bytes())["id2label"]

    def detect(self, image: Image) -> list[Detection]:
        (maps,) = self._backbone(pixels=pixels(image))
        queries = self._transformer(cells=maps.reshape(len(maps), -1).T, positions=_positions(*maps.shape[1:]))
        centers, halves, chances = queries[:, :2], queries[:, 2:4] / 2, queries[:, 4:-1]  # the last class is "nothing"
        boxes_px = np.hstack([centers - halves, centers + halves]).clip(0, 1) * np.tile(image.shape[1::-1], 2)
        return [
            Detection(tuple(box_px), float(row.max()), self._labels[str(row.argmax())])
            for box_px, row in zip(boxes_px.tolist(), chances, strict=True)
            if row.max() >= MIN_DETECTION_SCORE
        ]


def pixels(image: Image) -> Floats:
    """The backbone's input: the same number of pixels for any image, so the same time."""
    height, width = image.shape[:2]
    scale = (_PIXEL_COUNT / (height * width)) ** 0.5
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    return ((resized.astype(np.float32) / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION).transpose(2, 0, 1)[None]


def _positions(rows: int, columns: int) -> Floats:
    """DETR's sine encoding of each cell's row and column."""
    turns = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    angles = 2 * np.pi * turns[:, :, None] / 10000 ** np.linspace(0, 1, WIDTH // 4, endpoint=False)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, WIDTH).astype(np.float32)
