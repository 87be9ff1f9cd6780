"""What searches need of every object at once. It is stored beside the node's properties, so that SQL can gather it."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats
from scenekb.scene.graph import Properties

_OUTLINE = struct.Struct("<7d?")
_OUTLINES = np.dtype([("box", "<f8", (2, 3)), ("confidence", "<f8"), ("imported", "?")])


class ObjectColumns(NamedTuple):
    ids: list[str]
    labels: Sequence[str]
    boxes: Floats
    confidences: Floats
    imported: Bools

    @classmethod
    def of(cls, ids: list[str], labels: Sequence[str], outlines: bytes) -> "ObjectColumns":
        fields = np.frombuffer(outlines, _OUTLINES)
        return cls(ids, labels, fields["box"].copy(), fields["confidence"].copy(), fields["imported"].copy())


def object_cells(kind: str, node: Properties) -> tuple[str | None, float | None, bytes | None]:
    """A node's label, confidence and outline. Only objects have them."""
    if kind != "Object":
        return None, None, None
    outline = _OUTLINE.pack(*node["box_min"], *node["box_max"], node["confidence"], node["source"] == "imported")
    return node["label"], float(node["confidence"]), outline
