"""What pieces look like, what they are called, and which of them are one thing by both."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from scenekb.geometry.box import Box
from scenekb.ingest.objects.patches import Kind
from scenekb.ingest.objects.pieces import Piece, Shape
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.objects.sizes import SizePrior
from scenekb.perception.calibration import LOGITS_PER_COSINE
from scenekb.perception.label_lists import built_in_labels
from scenekb.perception.vocabulary import Label, Vocabulary
from scenekb.scene.objects import Appearance

# What geometry takes for a wall is one of these if it clearly looks it.
_WALL_LIKE = frozenset(
    {
        "window",
        "blinds",
        "curtain",
        "shower curtain",
        "door",
        "wardrobe",
        "cabinet",
        "refrigerator",
        "projector screen",
        "kitchen cabinet",
    }
)
_HANGS = frozenset(
    {"picture", "painting", "poster", "photo frame", "mirror", "calendar", "map", "sign", "exit sign", "paper", "flag"}
    | {"whiteboard", "blackboard", "bulletin board", "television", "clock", "towel", "radiator", "air vent", "elevator"}
)
_CERTAIN, _SURE, _UNSURE, _LOST = 0.7, 0.5, 0.3, 0.12  # confidence in a label
_CLEAR_PX = 90
_FURNITURE_M = 0.55
_PART_LIKELIHOOD = 0.12
_CROWD_LOGITS = 5.0


class Thing(NamedTuple):
    pieces: list[Piece]  # largest first
    label: Label | None  # None if they are structure, a passer-by or a scrap


def box_around(pieces: list[Piece]) -> Box:
    return pieces[0].shape.box if len(pieces) == 1 else Box.around(np.concatenate([p.shape.box for p in pieces]))


class Namer:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._sizes = SizePrior(vocabulary.names)
        self._nouns = np.array([_noun(name) for name in vocabulary.names])
        self._is_reading = np.isin(vocabulary.names, ["book", "books"])

    def appearance(self, pieces: list[Piece]) -> Appearance:
        views = [look.embedding * np.float32(p.shape.size / len(p.looks)) for p in pieces for look in p.looks]
        return self.vocabulary.appearance(views)

    def is_unsure(self, piece: Piece) -> bool:
        return piece.shape.kind not in (Kind.WALL, Kind.CROWD) and self._label([piece]).confidence < _CERTAIN

    def things(self, pieces: list[Piece]) -> list[Thing]:
        pieces = sorted(pieces, key=lambda piece: -piece.shape.size)
        labels = {piece: self._label([piece]) for piece in pieces}
        groups: dict[int, list[Piece]] = {}
        for piece in pieces:
            near = [groups[number] for number in piece.shape.touching if number in groups]
            whole = next((g for g in near if self._is_part(piece, labels[piece], g, labels[g[0]])), [])
            whole.append(piece)
            groups[piece.number] = whole
        wholes = [group for number, group in groups.items() if group[0].number == number]
        named = ((group, self._label(group) if len(group) > 1 else labels[group[0]]) for group in wholes)
        return [Thing(group, label if _is_object(group[0], label) else None) for group, label in named]

    def _label(self, pieces: list[Piece]) -> Label:
        shape = pieces[0].shape
        if shape.name:
            return Label(shape.name, 1.0, False)
        prior = self._sizes.logits(box_around(pieces), shape.floor_z)
        if shape.kind is Kind.CROWD:
            prior += _CROWD_LOGITS * self._is_reading
        return self.vocabulary.label(self.appearance(pieces), shape.hints[:1], prior)

    def _is_part(self, piece: Piece, label: Label, group: list[Piece], group_label: Label) -> bool:
        """A part's crop shows the whole round it, so it looks like the whole, though it is too small to be one."""
        shape, leader = piece.shape, group[0].shape
        if {shape.kind, leader.kind} & {Kind.CROWD, Kind.OUTLINED} or group_label.is_structure:
            return False
        if not _is_object(group[0], group_label) or group_label.confidence < _UNSURE:
            return False
        noun = _noun(group_label.name)
        if _noun(label.name) == noun and (_crowns(shape, leader) or _crowns(leader, shape)):
            return True  # even though a detector gives the pot a box of its own
        if any(member.number in shape.apart for member in group):
            return False
        if _noun(label.name) == noun:
            is_small = max(leader.box.size) < _FURNITURE_M  # two books side by side are two books
            return iou(shape.box, leader.box) > 0.1 if is_small else not (shape.stands_alone and leader.stands_alone)
        if label.confidence > _SURE or shape.kind is not Kind.SOLID or shape.is_supported:
            return False
        # A part lies mostly within its whole. Otherwise it is a neighbour, whose crop shows the same things.
        if not leader.box.grown(0.1).holds(shape.box.center):
            return False
        likelihoods = softmax(LOGITS_PER_COSINE * (self.vocabulary.vectors @ self.appearance([piece]).embedding))
        return bool(likelihoods[self._nouns == noun].sum() > _PART_LIKELIHOOD)


def _crowns(upper: Shape, lower: Shape) -> bool:
    """As leaves do a pot: right above it, and resting on no surface, as one crate on another would."""
    is_above = upper.box.center[2] > lower.box.max[2] and not upper.is_supported
    return is_above and math.dist(upper.box.center[:2], lower.box.center[:2]) < 0.25 * min(lower.box.size[:2])


def _noun(name: str) -> str:
    noun = name.split()[-1].removesuffix("s")
    return {"blind": "window", "desk": "table", "armchair": "chair"}.get(noun, noun)


def _is_object(piece: Piece, label: Label) -> bool:
    """A thing that the vocabulary has no word for still counts, if it stands on something or was detected."""
    shape = piece.shape
    if label.is_structure or "person" in (label.name, *shape.hints[:1]):
        return False
    if shape.kind is Kind.WALL:
        return label.name in _WALL_LIKE and label.confidence > _SURE
    if shape.kind is Kind.HANGING:  # a shadow behind furniture takes the furniture's name
        return label.confidence > _UNSURE and (label.name in _WALL_LIKE | _HANGS or label.name not in _built_in())
    if shape.kind in (Kind.OUTLINED, Kind.CROWD) or label.confidence > _UNSURE:
        return True
    _, left, top, right, bottom = piece.looks[0].view
    seen_well = label.confidence > _LOST or min(right - left, bottom - top) > _CLEAR_PX
    stands = shape.size > 80 if shape.kind is Kind.LYING else shape.is_supported or shape.size > 500
    return seen_well and (stands or bool(shape.hints))


@cache
def _built_in() -> frozenset[str]:
    return frozenset(built_in_labels())
