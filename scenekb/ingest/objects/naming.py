"""What pieces look like, what they are called, and which of them are one thing by both."""

import numpy as np

from scenekb.ingest.objects.patches import Kind
from scenekb.ingest.objects.pieces import Piece
from scenekb.perception.models import Models
from scenekb.perception.vocabulary import Label
from scenekb.scene.objects import Appearance


class Namer:
    def __init__(self, models: Models) -> None:
        self._models = models

    def appearance(self, group: list[Piece]) -> Appearance:
        views = [
            look.embedding * np.float32(piece.shape.size / len(piece.looks)) for piece in group for look in piece.looks
        ]
        return self._models.vocabulary.appearance(views)

    def label(self, group: list[Piece]) -> Label:
        shape = group[0].shape
        if shape.name:
            return Label(shape.name, 1.0, False)
        return self._models.vocabulary.label(self.appearance(group), shape.hints[:1])

    def groups(self, pieces: list[Piece]) -> list[list[Piece]]:
        """Each group largest piece first, and the groups in the order of those."""
        pieces = sorted(pieces, key=lambda piece: -piece.shape.size)
        names = {piece.number: self.label([piece]).name for piece in pieces}
        groups: list[list[Piece]] = []
        for piece in pieces:
            for group in groups:
                if names[group[0].number] == names[piece.number] and _belongs(piece, group):
                    group.append(piece)
                    break
            else:
                groups.append([piece])
        return groups


def _belongs(piece: Piece, group: list[Piece]) -> bool:
    numbers = {member.number for member in group}
    return (
        piece.shape.kind is not Kind.CROWD
        and group[0].shape.kind is not Kind.CROWD
        and not numbers.isdisjoint(piece.shape.touching)
        and numbers.isdisjoint(piece.shape.apart)
    )
