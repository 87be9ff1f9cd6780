"""Which perceived objects look like a description. A margin is a cosine less its baseline: 0 or more is a match."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.nouns import nouns, words_of

NEAR_MISS = 0.01  # of cosine: about what two views of one thing differ by

_COLOR_COST = 0.006  # naming the right colour raises the cosine; a wrong one lowers it by more than this


class Likeness(NamedTuple):
    cosine: float
    margin: float


def likenesses(reader: MapReader, models: Models, text: str, ids: Collection[str] | None) -> dict[str, Likeness]:
    """Matches and near misses, among `ids` or else in the whole map.

    A blue mug is much like "red mug", and so is a red door: the colour and the noun must each hold.
    """
    alike, plain = _above(reader, models, text, "object", -NEAR_MISS, ids), _without_colors(text)
    if plain is None:
        return alike
    return {
        key: alike[key]
        for key, plain_margin in margins_of(reader, models, plain, alike).items()
        if plain_margin >= -NEAR_MISS and alike[key].margin >= plain_margin - _COLOR_COST
    }


def margins_above(reader: MapReader, models: Models, text: str, kind: str, least: float) -> Mapping[str, float]:
    def fetch(ids: Collection[str] | None) -> dict[str, float]:
        return {key: likeness.margin for key, likeness in _above(reader, models, text, kind, least, ids).items()}

    return reader.followed(("margins", text, kind, least), fetch)


def margins_of(reader: MapReader, models: Models, text: str, ids: Collection[str]) -> dict[str, float]:
    """For those of `ids` that have been seen."""
    if not ids:
        return {}
    hits = reader.nearest("object", models.embedder.embed_texts([text])[0], models.embedder_name, ids=ids)
    return {hit.id: hit.similarity - hit.baseline for hit in hits}


def _above(
    reader: MapReader, models: Models, text: str, kind: str, least_margin: float, ids: Collection[str] | None
) -> dict[str, Likeness]:
    [vector] = models.embedder.embed_texts([text])
    hits = reader.nearest(kind, vector, models.embedder_name, ids=ids, least_margin=least_margin)
    return {hit.id: Likeness(hit.similarity, hit.similarity - hit.baseline) for hit in hits}


def _without_colors(text: str) -> str | None:
    words, colors = words_of(text), nouns().colors - nouns().things_too
    plain = [word for word in words if word not in colors]
    return " ".join(plain) if 0 < len(plain) < len(words) else None
