"""SAM 2.1: masks of whatever lies at a point or in a box."""

from functools import partial
from pathlib import Path

import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.engine import networks_of
from scenekb.perception.interfaces import Masks, Prompter
from scenekb.perception.pixels import imagenet_planes

MODEL = "facebook/sam2.1-hiera-tiny"
SIDE_PX = 512  # half of what it was trained at: a quarter of the work, and about the size of an RGB-D image

_POINT, _BOX_CORNERS = [1], [2, 3]


class SamMasker:
    def __init__(self, name: str, device: str, cache: Path) -> None:
        self.name, self._networks = name, networks_of(name, "sam", device, cache)[0]

    def prompter(self, image: Image) -> Prompter:
        return partial(self._decode, self.encode(image))

    def encode(self, image: Image) -> dict[str, Floats]:
        outputs = self._networks["encoder"](pixels=imagenet_planes(image, (SIDE_PX, SIDE_PX)))
        return dict(zip(("cells", "middle", "fine"), outputs, strict=True))

    def _decode(self, maps: dict[str, Floats], prompts: Floats) -> Masks:
        points_px = (prompts.reshape(len(prompts), -1, 2) * SIDE_PX - 0.5).astype(np.float32)
        is_box = points_px.shape[1] == 2
        kinds = np.tile(_BOX_CORNERS if is_box else _POINT, (len(prompts), 1))
        logits, qualities = self._networks["decoder"](**maps, points_px=points_px, kinds=kinds)
        chosen = slice(0, 1) if is_box else slice(1, None)
        return Masks(logits[:, chosen].reshape(-1, *logits.shape[2:]), qualities[:, chosen].ravel())
