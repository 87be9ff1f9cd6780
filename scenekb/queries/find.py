"""Things that match a description."""

import re
from collections.abc import Mapping
from itertools import islice

from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import look_for, plain_phrase
from scenekb.ingest.objects.sizes import suits
from scenekb.perception.calibration import MATCH
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer, Match
from scenekb.queries.appearance_matching import NEAR_MISS, best_margins, luck_among
from scenekb.queries.label_matching import labels_named, second_labels
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.matching import best_first, match_objects, scored
from scenekb.queries.objects import object_json, objects_called
from scenekb.queries.uses import names_for
from scenekb.scene.graph import Properties
from scenekb.scene.object_records import primitive_from

_NEED = re.compile(r"\b(?:something|anything|somewhere|anywhere) (?:to|for) (.+)", re.IGNORECASE)
_MOST_NEAR, _MOST_HINTS = 3, 12
_PLAIN_SEGMENT = 0.03  # of cosine


def find(reader: MapReader, models: Models, text: str, limit: int) -> Answer:
    matches = _first(reader, thing_scores(reader, models, text, limit), limit)
    if matches := matches or _segments(reader, models, text, limit):
        best = f"the {matches[0].label} {whereabouts(matches[0])}"
        if matches[0].kind == "part" and (matches[0].confidence or 0) < MATCH:
            said = f"Nothing surely matches {text!r}. It may be {best}."
            return Answer(status="ambiguous", matches=matches, text=said, revision=reader.revision)
        said = f"The best match for {text!r} is {best}."
        return Answer(status="found", matches=matches, text=said, revision=reader.revision)
    near = _first(reader, _hinted(reader, models, text, limit), min(limit, _MOST_NEAR))
    said = f"Nothing in the map matches {text!r}."
    if near:
        said += f" Something like it may be near the {near[0].label} {whereabouts(near[0])}."
    return Answer(status="not_found", near=near, text=said, revision=reader.revision)


def thing_scores(reader: MapReader, models: Models, text: str, limit: int | None) -> Mapping[str, float]:
    """Objects and parts, best first."""
    return _serving_a_need(reader, models, text, limit) or _with_look(
        reader, text, match_objects(reader, models, text, limit)
    )


def segment_scores(reader: MapReader, models: Models, text: str, limit: int | None) -> Mapping[str, float]:
    """Best first. Segments are many and small, so a likeness must be plain. A closer look knows better."""
    least = _PLAIN_SEGMENT + luck_among(reader.vector_count("segment"))
    margins = {key: margin for key, margin in _alike_segments(reader, models, text, limit).items() if margin >= least}
    if not margins or look_for(text, reader.record):
        return {}
    return best_first(scored({key: margin - least for key, margin in margins.items()}))


def is_open_question(reader: MapReader, models: Models, text: str) -> bool:
    """Unless it is a need, a thing's name, or no more than a sure label."""
    if not reader.record_keys("study") or _NEED.search(text) or objects_called(reader, text):
        return False
    best = reader.nodes("Object", list(islice(match_objects(reader, models, text, 1), 1)))
    named, seconds = labels_named(reader, models, text), second_labels(reader)
    return not any(
        node["source"] in ("imported", "edited")
        or (node["label"] in named and _is_borne_out(node))
        or (key in seconds and seconds[key].label in named and seconds[key].confidence >= MATCH)
        for key, node in best.items()
    )


def _is_borne_out(node: Properties) -> bool:
    """An object that is too large for its label has taken the name of something on it."""
    box = Box(node["box_min"], node["box_max"])
    return bool(node["confidence"] >= MATCH and suits(box, node["label"]))


def parts_of(reader: MapReader, object_id: str) -> list[Match]:
    keys = [edge.source for edge in reader.edges(["PART_OF"], targets=[object_json(reader, object_id)["id"]])]
    return describe(reader, best_first({key: node["confidence"] for key, node in reader.nodes("Part", keys).items()}))


def _with_look(reader: MapReader, text: str, scores: Mapping[str, float]) -> Mapping[str, float]:
    """What a closer look found comes first. The object that a part lies in is no match for that."""
    if not (reader.record_keys("study") and (look := look_for(text, reader.record))):
        return scores
    wholes = {edge.target for edge in reader.edges(["PART_OF"], sources=look.hits)}
    rest = {key: score for key, score in scores.items() if key not in {*wholes, *look.refuted, *look.hits}}
    least = max([MATCH, *rest.values()])
    if look.likeliest in rest:
        rest = {look.likeliest or "": least} | {key: rest[key] for key in rest if key != look.likeliest}
    return {key: least + (1 - least) * confidence for key, confidence in look.hits.items()} | rest


def _segments(reader: MapReader, models: Models, text: str, limit: int) -> list[Match]:
    best = segment_scores(reader, models, text, limit)
    return [match.model_copy(update={"label": plain_phrase(text)}) for match in _first(reader, best, limit)]


def _alike_segments(reader: MapReader, models: Models, text: str, limit: int | None) -> Mapping[str, float]:
    """One search serves both the matches and the hints."""
    return best_margins(reader, models, text, "segment", -NEAR_MISS, limit and max(limit, _MOST_HINTS))


def _hinted(reader: MapReader, models: Models, text: str, limit: int) -> Mapping[str, float]:
    """The objects with a segment, or else with surroundings, that look a little like it."""
    margins = _alike_segments(reader, models, text, limit)
    segments = reader.records("primitive", list(islice(margins, _MOST_HINTS)))
    owners = {
        primitive_from(segments[key]).object_id or "": margins[key]
        for key in reversed(list(margins))
        if key in segments
    }
    owners.pop("", None)
    return best_first(scored(owners or best_margins(reader, models, text, "surroundings", 0, _MOST_NEAR)))


def _serving_a_need(reader: MapReader, models: Models, text: str, limit: int | None) -> dict[str, float]:
    need = _NEED.search(text)
    scores: dict[str, float] = {}
    for name, fit in (names_for(models.words, need[1]) if need else {}).items():
        for key, score in match_objects(reader, models, name, limit).items():
            scores[key] = max(scores.get(key, 0), MATCH + (score - MATCH) * fit)
    return best_first(scores)


def _first(reader: MapReader, ranked: Mapping[str, float], limit: int) -> list[Match]:
    return describe(reader, dict(islice(ranked.items(), limit)))
