"""Binds a phrase, an object or a picture to the things that match it, for a query to go on from."""

import base64
from collections.abc import Mapping
from itertools import islice
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.parts import PART
from scenekb.perception.models import Models
from scenekb.queries.find import segment_scores, thing_scores
from scenekb.queries.matching import match_objects
from scenekb.queries.objects import object_json
from scenekb.queries.pictures import picture_score, resemblances
from scenekb.queries.things import thing_nodes
from scenekb.scene.fields import Id, Text
from scenekb.scene.object_records import object_from
from scenekb.sources.images import decode_picture

MAX_BINDINGS = 8
MAX_MATCHES = 1000


class Similar(BaseModel):
    """Give one of `text`, `object` and `picture`."""

    model_config = ConfigDict(extra="forbid")

    text: Text | None = Field(default=None, description="A description, as for find: only real matches are bound")
    object: Id | None = Field(default=None, description="An object's or a part's id: the objects most like it")
    picture: str | None = Field(
        default=None, description="A JPEG or PNG, in Base64: the objects that look most like it"
    )
    limit: int = Field(default=100, ge=1, le=MAX_MATCHES)

    @model_validator(mode="after")
    def _one(self) -> Self:
        if [self.text, self.object, self.picture].count(None) != 2:
            raise ValueError("give exactly one of text, object and picture")
        return self


def scored_matches(reader: MapReader, models: Models, similar: Similar) -> list[dict[str, Any]]:
    """Best first. A part or a segment also has `part_of`, the id of its object or None. A segment is no node."""
    if similar.text is not None:
        search = reader, models, similar.text, similar.limit
        scores = thing_scores(*search) or segment_scores(*search)
    elif similar.object is not None:
        scores = _like_object(reader, models, similar.object, similar.limit)
    else:
        scores = _like_picture(reader, models, similar.picture or "")
    nodes = thing_nodes(reader, best := list(islice(scores, similar.limit)))
    return [
        {"id": key, "score": round(float(scores[key]), 4)} | ({"part_of": node["part_of"]} if "part_of" in node else {})
        for key in best
        if (node := nodes.get(key))
    ]


def _like_object(reader: MapReader, models: Models, object_id: str, limit: int) -> Mapping[str, float]:
    """One that was never seen is known by its label alone."""
    if (part := reader.record(PART, object_id)) and (own := object_from(part).appearance):
        return _cosines(reader, own.embedding, reader.model, limit)
    thing = object_json(reader, object_id)
    if looks := reader.vectors("object", [thing["id"]]).get(thing["id"]):
        scores = _cosines(reader, looks.values, looks.model, limit + 1)
    else:
        scores = match_objects(reader, models, thing["label"], limit + 1)
    return {key: score for key, score in islice(scores.items(), limit + 1) if key != thing["id"]}


def _like_picture(reader: MapReader, models: Models, picture: str) -> Mapping[str, float]:
    try:
        image = decode_picture(base64.b64decode(picture, validate=True))
    except ValueError:
        raise InvalidInput("The picture cannot be read. Send a JPEG or a PNG, in Base64.") from None
    return {key: picture_score(likeness) for key, likeness in resemblances(reader, models, image).items()}


def _cosines(reader: MapReader, vector: Floats, model: str, limit: int) -> Mapping[str, float]:
    """Baselines are for phrases, so two looks are compared by their plain cosine."""
    return {hit.id: hit.similarity for hit in reader.nearest("object", vector, model, limit, by_margin=False)}
