"""How much a picture resembles a mapped thing. Crops tell one thing from its like; labels' likenesses tell the kind."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.crops import object_crop
from scenekb.perception.models import Models
from scenekb.scene.objects import View

# Sums of a cosine between crops and a share of that between kinds.
SAME_THING, SAME_KIND, UNLIKE = 1.16, 1.11, 0.9

_OF_KIND = 0.3
_CHROMAS = 88, 168  # in OpenCV's bytes of Lab, where most indoor colours lie
_MARGIN = 0.07  # people crop more tightly than naming does


def kinds_of(models: Models, embeddings: Floats) -> Floats:
    """Unit rows of likenesses to the built-in labels. By these, a crop and pooled descriptors can be compared."""
    cosines = embeddings @ models.vocabulary.built_in.vectors.T
    cosines -= cosines.mean(-1, keepdims=True)
    return cosines / np.linalg.norm(cosines, axis=-1, keepdims=True)


def palette_of(image: Image) -> Floats:
    """A unit row: the roots of the shares of its colours."""
    lab = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2Lab)
    lab[..., 1:] = lab[..., 1:].clip(_CHROMAS[0], _CHROMAS[1] - 1)
    counts = cv2.calcHist([lab], [0, 1, 2], None, [4, 16, 16], [0, 256, *_CHROMAS, *_CHROMAS]).ravel()
    return np.sqrt(counts / counts.sum())


def crops_of(views: Sequence[View], picture: Callable[[int], tuple[Image, float]]) -> list[Image]:
    """`picture` gives a keyframe's colour image and its roll in degrees."""
    shots = ((view, *picture(view.keyframe)) for view in views)
    return [object_crop(color, view[1:], roll_deg, margin=_MARGIN) for view, color, roll_deg in shots]


def resemblance(examples: Floats, crops: Floats, kind_cosines: Floats) -> float:
    """That of the example which fits best."""
    mean = crops.sum(0) / np.linalg.norm(crops.sum(0))
    return float((((examples @ crops.T).max(1) + examples @ mean) / 2 + _OF_KIND * kind_cosines).max())
