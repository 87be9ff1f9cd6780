"""What the rest of the product asks of a model. Inference is stateless and safe to call from several threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from scenekb.geometry.arrays import Bools, Floats, Image

MIN_DETECTION_SCORE = 0.5


class TextEncoder(Protocol):
    @property
    def name(self) -> str: ...

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Unit rows, float32. A text's vector does not depend on the others in the call."""

    def fits(self, text: str) -> bool:
        """Whether the encoder reads all of this text."""


class Embedder(TextEncoder, Protocol):
    """A CLIP-family model: images and texts in one space."""

    def embed_images(self, images: Sequence[Image]) -> Floats:
        """Unit rows, float32, for images of any size. An image's vector does not depend on the others in the call.

        A fourth channel, if there is one, is not zero on the thing that is meant. A model may ignore it.
        """

    def describe(self, image: Image) -> Floats:
        """A grid of descriptors that spans the image. Their mean over any part, in any views, describes that part."""

    def embed_descriptors(self, means: Floats) -> Floats:
        """Unit rows in the space of the texts, for rows that are means of descriptors."""


@dataclass(frozen=True, eq=False)
class Detection:
    """A thing in one colour image."""

    box_px: tuple[float, float, float, float]  # left, top, right, bottom
    score: float
    label: str | None = None
    mask: Bools | None = None  # at the image's size, from models that give one

    @classmethod
    def of_mask(cls, mask: Bools, score: float, label: str | None) -> "Detection":
        rows, columns = mask.nonzero()
        box_px = (float(columns.min()), float(rows.min()), float(columns.max() + 1), float(rows.max() + 1))
        return cls(box_px, score, label, mask)


class Detector(Protocol):
    def detect(self, image: Image) -> list[Detection]: ...


class Masks(NamedTuple):
    logits: Floats  # each spans the image at a low resolution, and is positive on the thing
    qualities: Floats  # the IoU that the model expects


# Prompts are in shares of the image's width and height. A point, (x, y), gives three nested masks, and a box,
# (left, top, right, bottom), gives one.
Prompter = Callable[[Floats], Masks]


class Masker(Protocol):
    @property
    def name(self) -> str: ...

    def prompter(self, image: Image) -> Prompter: ...
