"""Examples are added to a map, or taken out of it, and its objects are named again."""

from typing import Any

import numpy as np
from pydantic import Base64Bytes

from scenekb.errors import Conflict, InvalidInput, Missing, TooLarge
from scenekb.ingest.command import Command
from scenekb.ingest.objects.layer import ObjectLayer
from scenekb.ingest.objects.lessons import LESSON, Lesson, embedded
from scenekb.ingest.site import Site
from scenekb.ingest.surfaces.sightings import color_and_roll
from scenekb.perception.crops import jpeg_of
from scenekb.perception.resemblance import crops_of

MOST_LESSONS, MOST_PICTURES = 500, 64
PICTURE_PX = 320


class Teach(Command):
    """Adds to what the name has already."""

    name: str
    is_one: bool
    pictures: list[Base64Bytes]
    objects: list[str]

    def apply(self, site: Site) -> dict[str, Any]:
        site.require_own_embedder()
        state, key = site.state, self.name.casefold()
        old = Lesson(*state.record(LESSON, key, (self.name, self.is_one, [], [], [], "", np.zeros(0))))
        if old.is_one != self.is_one:
            raise Conflict(f"{old.name!r} was taught as {'one thing' if old.is_one else 'a kind'}. Forget it first.")
        pictures, lengths_m = [*old.pictures, *self.pictures], list(old.lengths_m)
        for object_id in (new := [own for own in dict.fromkeys(self.objects) if own not in old.objects]):
            if not (thing := state.unedited.get(object_id)):
                raise Missing(f"The map has no object {object_id!r}. `scenekb find` gives objects' ids.")
            if not thing.views:
                raise InvalidInput(f"No stored keyframe shows {object_id!r}. Give a picture of it instead.")
            crops = crops_of(thing.views, lambda keyframe: color_and_roll(site.context.keyframe(keyframe)))
            pictures, lengths_m = (
                pictures + [jpeg_of(crop, PICTURE_PX) for crop in crops],
                [*lengths_m, max(thing.box.size)],
            )
        if (
            len(pictures := list(dict.fromkeys(pictures))) > MOST_PICTURES
            or len({key, *state.record_keys(LESSON)}) > MOST_LESSONS
        ):
            raise TooLarge(f"A map takes {MOST_LESSONS} names, each with {MOST_PICTURES} pictures. Forget some first.")
        lesson = old._replace(pictures=pictures, objects=old.objects + new, lengths_m=lengths_m)
        state.put_record(LESSON, key, embedded(lesson, site.models))
        site.layer(ObjectLayer).name_again()
        return {}


class Forget(Command):
    name: str

    def apply(self, site: Site) -> dict[str, Any]:
        if not site.state.record(LESSON, self.name.casefold()):
            raise Missing(f"The map has not been taught {self.name!r}. `scenekb teach --list` shows what it has.")
        site.require_own_embedder()
        for kind in (LESSON, "lesson_holder"):
            site.state.drop_record(kind, self.name.casefold())
        site.layer(ObjectLayer).name_again()
        return {}
