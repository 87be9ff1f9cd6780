"""Images as networks take them."""

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats, Image

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def resized(image: Image, size: tuple[int, int]) -> Image:
    """`size` is width and height."""
    shrinks = image.shape[0] * image.shape[1] > size[0] * size[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def size_with_area(image: Image, area: float) -> tuple[int, int]:
    """The width and height that keep the image's shape, so that any image takes the same time."""
    height, width = image.shape[:2]
    scale = (area / (height * width)) ** 0.5
    return max(1, round(width * scale)), max(1, round(height * scale))


def imagenet_planes(image: Image, size: tuple[int, int]) -> Floats:
    scaled = (resized(image, size).astype(np.float32) / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    return np.ascontiguousarray(scaled.transpose(2, 0, 1)[None])
