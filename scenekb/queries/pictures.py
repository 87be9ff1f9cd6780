"""Objects that look like a picture."""

from functools import lru_cache

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Image
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.surfaces.sightings import color_and_roll
from scenekb.perception.models import Models
from scenekb.perception.resemblance import SAME_KIND, SAME_THING, UNLIKE, crops_of, kinds_of, resemblance
from scenekb.queries.answers import Answer
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.matching import best_first
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import View

_SHORTLIST, _COMPARED = 100, 10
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
    things = [
        thing for thing in map(object_from, reader.records("object", [hit.id for hit in hits]).values()) if thing.views
    ]
    cosines = {thing.id: kinds_of(models, thing.appearance.embedding) @ kind for thing in things if thing.appearance}
    things = sorted((thing for thing in things if thing.id in cosines), key=lambda thing: -cosines[thing.id])[
        :_COMPARED
    ]
    crops = _embedded(reader, models, [view for thing in things for view in thing.views])
    return best_first(
        {
            thing.id: resemblance(example, np.array([crops[view] for view in thing.views]), cosines[thing.id])
            for thing in things
        }
    )


def _embedded(reader: MapReader, models: Models, views: list[View]) -> dict[View, Floats]:
    known: dict[View, Floats] = reader.patched(("view crops", reader.model), dict, lambda old, _: old)
    if new := sorted(set(views) - known.keys()):
        picture = lru_cache(1)(lambda keyframe: color_and_roll(reader.keyframe(keyframe)))
        known.update(zip(new, models.embedder.embed_images(crops_of(new, picture)), strict=True))
    return known
