"""Which perceived objects look like a description. A margin is a cosine less its baseline: 0 or more is a match."""

import math
from collections.abc import Collection, Mapping
from functools import partial

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.nouns import SHADES, nouns, words_of

NEAR_MISS = 0.01  # of cosine: about what two views of one thing differ by

_COLOR_COST = 0.006  # naming the right colour raises the cosine; a wrong one lowers it by more than this
_FEW_ROOMS = 300  # objects: the size of map that baselines are calibrated for
# Of cosine, for each standard deviation that the best of many normal draws gains. It holds the best margin of forty
# absent things level, at its 95th percentile, from 300 to 300,000 of the search benchmark's appearances.
_LUCK = 0.015


def likenesses(
    reader: MapReader, models: Models, text: str, ids: Collection[str] | None, most: int | None = None
) -> dict[str, float]:
    """The margins of matches and near misses, among `ids` or else in the whole map, less what its size lends by luck.

    A blue mug is much like "red mug", and so is a red door: the colour and the noun must each hold.
    """
    luck = luck_among(reader.vector_count("object"))
    alike = _above(reader, models, text, "object", luck - NEAR_MISS, ids, most)
    if plain := _without_colors(text):
        alike = {
            key: alike[key]
            for key, plain_margin in margins_of(reader, models, plain, alike).items()
            if plain_margin >= luck - NEAR_MISS and alike[key] >= plain_margin - _COLOR_COST
        }
    return {key: margin - luck for key, margin in alike.items()}


def luck_among(count: int) -> float:
    """How much higher the best of so many chance likenesses is than the best in a few rooms."""
    return _LUCK * (math.sqrt(2 * math.log(max(count, _FEW_ROOMS))) - math.sqrt(2 * math.log(_FEW_ROOMS)))


def margins_above(reader: MapReader, models: Models, text: str, kind: str, least: float) -> Mapping[str, float]:
    """For vectors that belong to nodes, since only those are followed as the map changes."""
    return reader.followed(("margins", text, kind, least), partial(_above, reader, models, text, kind, least))


def best_margins(
    reader: MapReader, models: Models, text: str, kind: str, least: float, most: int | None
) -> Mapping[str, float]:
    """Best first, for any kind of vector."""
    search = partial(_above, reader, models, text, kind, least, None, most)
    return reader.cached(("best margins", text, kind, least, most), search)


def margins_of(
    reader: MapReader, models: Models, text: str, ids: Collection[str], kind: str = "object"
) -> dict[str, float]:
    """For those of `ids` that have been seen."""
    return _above(reader, models, text, kind, None, ids) if ids else {}


def _above(
    reader: MapReader,
    models: Models,
    text: str,
    kind: str,
    least_margin: float | None,
    ids: Collection[str] | None,
    most: int | None = None,
) -> dict[str, float]:
    if not reader.vector_count(kind):
        return {}
    models = models.of_map(reader.model)
    [vector] = models.embedder.embed_texts([text])
    hits = reader.nearest(kind, vector, models.embedder_name, most, ids, least_margin)
    return {hit.id: hit.similarity - hit.baseline for hit in hits}


def _without_colors(text: str) -> str | None:
    words, colors = words_of(text), nouns().colors - nouns().things_too
    shades = {row for row, word in enumerate(words[1:]) if word in colors and words[row] in SHADES}
    plain = [word for row, word in enumerate(words) if word not in colors and row not in shades]
    return " ".join(plain) if 0 < len(plain) < len(words) else None
