"""Objects that look like a picture."""

from functools import lru_cache
from heapq import nlargest

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Image
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.surfaces.sightings import color_and_roll
from scenekb.perception.models import Models
from scenekb.perception.resemblance import SAME_KIND, SAME_THING, UNLIKE, crops_of, kinds_of, palette_of, resemblance
from scenekb.queries.answers import Answer
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.matching import best_first
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import View

_SHORTLIST, _COMPARED = 100, 16
_OF_COLORS = 0.4
_AS_ALIKE = 0.05


def find_by_picture(reader: MapReader, models: Models, picture: Image, limit: int) -> Answer:
    likenesses = resemblances(reader, models, picture)
    best = max(likenesses.values(), default=0)
    kept = {key: value for key, value in likenesses.items() if value > max(UNLIKE, best - _AS_ALIKE)}
    matches = describe(reader, {key: picture_score(kept[key]) for key in list(kept)[:limit]})
    if not matches:
        return Answer(status="not_found", text="Nothing in the map looks like the picture.", revision=reader.revision)
    is_sure, where = best >= SAME_KIND - _AS_ALIKE, f"the {matches[0].label} {whereabouts(matches[0])}"
    said = f"The picture shows {where}." if is_sure else f"Nothing looks just like the picture. The nearest is {where}."
    return Answer(status="found" if is_sure else "ambiguous", matches=matches, text=said, revision=reader.revision)


def picture_score(likeness: float) -> float:
    return float(np.interp(likeness, (0, UNLIKE, SAME_KIND - _AS_ALIKE, SAME_THING, 1.3), (0, 0.1, 0.5, 0.9, 1)))


def resemblances(reader: MapReader, models: Models, picture: Image) -> dict[str, float]:
    """Best first. The stored vectors give the objects of its kind, and crops of their views decide among those."""
    models = models.of_map(reader.model)
    if not reader.vector_count("object"):
        raise InvalidInput(f"Map {reader.name!r} has no object that a camera has seen. Ingest a recording first.")
    example = models.embedder.embed_images([picture])
    (kind,) = kinds_of(models, example)
    towards = kind @ models.vocabulary.built_in.vectors
    hits = reader.nearest(
        "object", towards / np.linalg.norm(towards), models.embedder_name, _SHORTLIST, by_margin=False
    )
    # An edited object has no vector, but is still the thing in its pictures.
    edited = reader.records("unedited", reader.nodes("Object", reader.record_keys("unedited")))
    records = reader.records("object", [hit.id for hit in hits]) | edited
    things = [thing for thing in map(object_from, records.values()) if thing.views]
    cosines = {thing.id: kinds_of(models, thing.appearance.embedding) @ kind for thing in things if thing.appearance}
    things = nlargest(_COMPARED, (thing for thing in things if thing.id in cosines), lambda thing: cosines[thing.id])
    crops, palette = _described(reader, models, [view for thing in things for view in thing.views]), palette_of(picture)
    alike, ranks = {}, {}
    for thing in things:
        embeddings, palettes = map(np.array, zip(*(crops[view] for view in thing.views), strict=True))
        alike[thing.id] = resemblance(example, embeddings, cosines[thing.id])
        ranks[thing.id] = alike[thing.id] + _OF_COLORS * float((palettes @ palette).max())
    # Colours change with the light, so they order the objects, and do not say whether any is the thing.
    excess = max(ranks.values(), default=0) - max(alike.values(), default=0)
    return best_first({key: rank - excess for key, rank in ranks.items()})


def _described(reader: MapReader, models: Models, views: list[View]) -> dict[View, tuple[Floats, Floats]]:
    """Each view's embedding and palette."""
    known: dict[View, tuple[Floats, Floats]] = reader.patched(("view crops", reader.model), dict, lambda old, _: old)
    if new := sorted(set(views) - known.keys()):
        crops = crops_of(new, lru_cache(1)(lambda keyframe: color_and_roll(reader.keyframe(keyframe))))
        described = zip(models.embedder.embed_images(crops), map(palette_of, crops), strict=True)
        known.update(zip(new, described, strict=True))
    return known
