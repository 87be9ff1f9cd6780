"""One closer look over a map's stored views, within a budget of spots."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.commands.inspection import RecordLook
from scenekb.ingest.details.looks import look_for
from scenekb.perception.cpu.runtime import on_all_cores
from scenekb.perception.interfaces import Prompter
from scenekb.perception.models import Models
from scenekb.planner.inspection.checking import Wanted
from scenekb.planner.inspection.finding import Judge
from scenekb.planner.inspection.photos import WHOLE, Photo, Window
from scenekb.planner.inspection.proposals import Outline, Proposal, embedding_of, outlines_at, proposals_of
from scenekb.planner.inspection.spots import Sketch, Spot, records_of, sketch_of, spots_in, views_for
from scenekb.queries.matching import match_objects
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import SceneObject

_OBJECT_QUALITY = 0.6, 1.3  # as its label is less or more sure: many views agree on its outline
_ALIKE_OBJECTS, _MATCHED_OBJECTS = 8, 2
_AT_A_SPOT_M, _ON_A_WHOLE_M = 0.04, 0.12
_MOST_WHOLES = 20


Grounder = Callable[[Image, str], Floats]  # boxes in pixels
Remember = Callable[[object, Callable[[], Sketch | None]], Sketch | None]


class Search:
    """Shares pictures and SAM's encodings between its phrases."""

    def __init__(self, reader: MapReader, models: Models, remember: Remember, grounder: Grounder | None = None) -> None:
        self._reader, self._models, self._remember, self._grounder = reader, models, remember, grounder
        self._work = records_of(reader)
        self.photo = lru_cache(24)(lambda keyframe: Photo(reader.keyframe(keyframe)))
        self._prompter = lru_cache(8)(self._encode)

    def is_due(self, phrase: str, spots: int) -> bool:
        """Unless the same views were searched as well before, and what was found is still there."""
        views = views_for(self._reader, self._models, Wanted(self._models, phrase), None)
        look = look_for(phrase, self._reader.record)
        if not (views and look):
            return bool(views)
        digest, _, spent = look.views.partition(" ")
        present = {*self._reader.nodes("Object", look.hits), *self._reader.nodes("Part", look.hits)}
        return digest != self._digest(views) or int(spent) < spots or present != look.hits.keys()

    def look(self, phrase: str, spots: int, bounds: Box | None = None) -> RecordLook:
        wanted = Wanted(self._models, phrase)
        views = views_for(self._reader, self._models, wanted, bounds)
        within = [bounds] if bounds else self._wholes(wanted)
        found = spots_in(list(filter(None, map(self._sketch, views))), wanted, within, spots)
        things = self._objects(wanted, found) if not (bounds or wanted.is_part) else []
        jobs = [*(partial(self._at, spot, wanted) for spot in found), *(partial(self._as_it_is, one) for one in things)]
        proposals = [proposal for own in on_all_cores(lambda job: job(), jobs) for proposal in own]
        judge = Judge(self._models, wanted, self._work, self.photo)
        stamp = f"{self._digest(views)} {0 if bounds else spots}"
        return RecordLook(
            phrase=phrase,
            views=stamp,
            finds=judge.finds(proposals),
            refuted=judge.refuted(proposals),
            likeliest=judge.likeliest(proposals),
            is_news=bool(jobs),
        )

    def _wholes(self, wanted: Wanted) -> list[Box]:
        """A part lies on the thing that it is named after, so a fridge's handle is never a door's."""
        keys = list(match_objects(self._reader, self._models, wanted.whole))[:_MOST_WHOLES] if wanted.whole else []
        return [
            object_from(record).box.grown(_ON_A_WHOLE_M) for record in self._reader.records("object", keys).values()
        ]

    def _digest(self, views: list[int]) -> str:
        return hashlib.sha256(repr((views, self._reader.model)).encode()).hexdigest()[:16]

    def _sketch(self, keyframe: int) -> Sketch | None:
        key = (
            self._reader.row.uid,
            self._reader.model,
            keyframe,
            self._work.sightings[keyframe].lens.depth_T_map.tobytes(),
        )
        return self._remember(key, partial(sketch_of, self._work, self._models, keyframe))

    def _encode(self, keyframe: int, window: Window) -> Prompter:
        return self._models.masker.prompter(np.ascontiguousarray(window.of(self.photo(keyframe).upright)))

    def _at(self, spot: Spot, wanted: Wanted) -> list[Proposal]:
        photo, study = self.photo(spot.keyframe), self._work.studies.get(spot.keyframe)
        assert study and study.descriptors is not None
        outlines = list(outlines_at(spot, photo, study, partial(self._prompter, spot.keyframe)))
        for box_px in self._grounder(photo.upright, wanted.phrase) if self._grounder else ():
            logits, qualities = self._prompter(spot.keyframe, WHOLE)(
                box_px[None] / np.tile(photo.upright.shape[1::-1], 2)
            )
            outlines.append(Outline(logits[0], qualities[0], WHOLE))
        return proposals_of(outlines, photo, study.descriptors, self._models, wanted.is_part)

    def _objects(self, wanted: Wanted, spots: list[Spot]) -> list[SceneObject]:
        """Those that seem to be it, and those like it that lie at a spot."""
        reader, models = self._reader, self._models
        matched = list(match_objects(reader, models, wanted.phrase))[:_MATCHED_OBJECTS]
        alike = reader.nearest("object", wanted.vector, models.embedder_name, _ALIKE_OBJECTS, by_margin=False)
        things = map(object_from, reader.records("object", {*matched, *(hit.id for hit in alike)}).values())
        return [
            thing
            for thing in things
            if thing.views and thing.appearance
            if thing.id in matched or any(thing.box.grown(_AT_A_SPOT_M).holds(tuple(spot.point)) for spot in spots)
        ]

    def _as_it_is(self, thing: SceneObject) -> list[Proposal]:
        assert thing.appearance
        view = thing.views[0]
        crop = embedding_of(self.photo(view.keyframe), view, self._models)
        quality = float(np.interp(thing.confidence, (0, 1), _OBJECT_QUALITY))
        return [Proposal(np.array(thing.box), view, None, quality, crop, thing.appearance.embedding, thing.id)]
