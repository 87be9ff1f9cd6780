"""Which objects a description really matches, by their labels and their looks."""

import sys
from collections.abc import Collection, Mapping
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import plain_phrase
from scenekb.perception.calibration import MATCH, margin_scores
from scenekb.perception.models import Models
from scenekb.queries.appearance_matching import NEAR_MISS, likenesses, margins_of
from scenekb.queries.label_matching import labels_named, second_labels
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import nouns, words_of
from scenekb.queries.objects import objects_called
from scenekb.queries.part_names import sure_whole
from scenekb.scene.objects import UNNAMED

_SURE_LABEL, _VERY_SURE_LABEL = 0.5, 0.85
_LESS_SURE = 0.35
_PLAIN_MARGIN = 0.04  # beyond this, a likeness is little plainer for being larger
_PER_CONFIDENCE = 0.03  # of cosine, for a label of the kind that is asked for
_RIVAL_GAP = 0.035  # of cosine: what is this much less alike than the best is something else
_SHARE_OF_LOOKS = 0.1  # in the score of a thing that is labelled as asked
_LARGE_MAP = 5000
_SHORTLIST = 200  # the most alike, and the surest of each label, beyond the number that is wanted


class _Candidate(NamedTuple):
    """An object that is labelled as asked, or else looks like it."""

    label: str
    confidence: float
    is_perceived: bool
    margin: float | None  # None for one that was never seen


def match_objects(reader: MapReader, models: Models, text: str, wanted: int | None = None) -> Mapping[str, float]:
    """Best first. A label comes before a likeness: it also knows a thing's size and what a detector called it.

    If only the first few are `wanted`, a large map may leave out those far down the list.
    """
    most = wanted + _SHORTLIST if wanted and reader.has_more_objects_than(_LARGE_MAP) else None
    return reader.cached(("matches", text, most), partial(_match, reader, models, text, most))


def match_among(reader: MapReader, models: Models, text: str, ids: Collection[str]) -> Mapping[str, float]:
    """Scores `ids` as `match_objects` does, without reading every other object. They must hold all that were seen."""
    return _match(reader, models, text, None, ids)


def _match(
    reader: MapReader, models: Models, text: str, most: int | None, ids: Collection[str] | None = None
) -> dict[str, float]:
    named = labels_named(reader, models, text)
    if not named and (called := objects_called(reader, text)):
        return dict.fromkeys(called, 1.0)
    fetch, seconds = partial(_candidates, reader, models, text, named), _by_second_label(reader, models, text, named)

    def scores(candidates: Mapping[str, _Candidate]) -> dict[str, float]:
        firsts = {key: one for key in seconds if (one := candidates.get(key)) and one.label in named}
        return _scores(text, named, {**candidates, **seconds, **firsts})

    if ids is not None:
        return scores(fetch({*ids, *reader.labelled(named, 1)}))  # of the others, only the surest bear on a score
    if most:
        return scores(fetch(None, most))
    candidates = reader.followed(("candidates", text, frozenset(named)), fetch)
    return reader.derived(("scores", text, *named.items(), *seconds.items()), candidates, scores)


def _by_second_label(reader: MapReader, models: Models, text: str, labels: Collection[str]) -> dict[str, _Candidate]:
    named = {key: one for key, one in second_labels(reader).items() if one.label in labels}
    margins = margins_of(reader, models, text, [one.segment for one in named.values()], "segment")
    return {key: _Candidate(one.label, one.confidence, True, margins.get(one.segment, 0)) for key, one in named.items()}


def _candidates(
    reader: MapReader,
    models: Models,
    text: str,
    labels: Collection[str],
    ids: Collection[str] | None,
    most: int | None = None,
) -> dict[str, _Candidate]:
    alike = likenesses(reader, models, text, ids, most)
    # A chair looks much like "seat of the chair", but a whole never answers for its part.
    whole = sure_whole(plain_phrase(text), models.vocabulary.names) if alike else None
    wholes = labels_named(reader, models, _noun_of(whole)) if whole else {}
    nodes = reader.nodes("Object", {*reader.labelled(labels, most), *alike} if ids is None else ids)
    margins = margins_of(reader, models, text, [key for key, node in nodes.items() if node["label"] in labels])
    found = {}
    for key, node in nodes.items():
        label, confidence, is_perceived = sys.intern(node["label"]), node["confidence"], node["source"] == "perceived"
        if label in labels:
            found[key] = _Candidate(label, confidence, is_perceived, margins.get(key))
        elif key in alike and label not in wholes:
            found[key] = _Candidate(label, confidence, is_perceived, alike[key])
    return found


def _scores(text: str, named: Mapping[str, float], candidates: Mapping[str, _Candidate]) -> dict[str, float]:
    labelled = {key: one for key, one in candidates.items() if one.label in named and not _is_doubtful(one)}
    surest = max((one.confidence for one in labelled.values()), default=0)
    if surest >= _VERY_SURE_LABEL:
        # Beside a sure one, one that is far less sure is mostly a piece of it.
        least = surest - _LESS_SURE
        labelled = {key: one for key, one in labelled.items() if one.confidence >= least or not one.is_perceived}
        candidates = {key: one for key, one in candidates.items() if one.label != UNNAMED}
    # A label that perception is unsure of makes a weaker match.
    scores = {key: MATCH + (named[one.label] - MATCH) * one.confidence for key, one in labelled.items()}
    margins = {key: one.margin for key, one in labelled.items() if one.margin is not None}
    for key, score in scored(margins).items():
        scores[key] += _SHARE_OF_LOOKS * (max(score, MATCH) - scores[key])
    ceiling = min((scores[key] for key in margins), default=1)
    alike = {key: one for key, one in candidates.items() if one.label not in named}
    for key, score in scored(_ranked(_credible(text, alike, max(margins.values(), default=None)))).items():
        scores[key] = MATCH + (score - MATCH) * (ceiling - MATCH) / (1 - MATCH)
    return best_first(scores)


def scored(margins: Mapping[str, float]) -> dict[str, float]:
    return dict(zip(margins, margin_scores(np.array(list(margins.values()))).tolist(), strict=True))


def best_first(scores: Mapping[str, float]) -> dict[str, float]:
    return {key: scores[key] for key in sorted(sorted(scores), key=scores.__getitem__, reverse=True)}


def _is_doubtful(one: _Candidate) -> bool:
    """Everything seen gets its best label, even a scrap that looks like nothing."""
    return one.is_perceived and one.confidence < _SURE_LABEL and (one.margin or 0) < -NEAR_MISS


def _credible(text: str, alike: Mapping[str, _Candidate], best_labelled: float | None) -> dict[str, float]:
    """Of the things that look like the text under another label, how strongly each may be it, given that label."""
    labels = Labels({one.label for one in alike.values()})
    mentioned = {label for word in set(words_of(text)) for label in labels.named_by(word, lambda _: {})}
    of_its_kind = labels.named_by(_noun_of(text), lambda _: {}) if best_labelled is None else mentioned
    found, contradicted = {}, set()
    for key, one in alike.items():
        margin = (one.margin or 0) + NEAR_MISS * (one.label in of_its_kind)
        if margin >= max(0, best_labelled or 0):
            plainness = min(margin, _PLAIN_MARGIN) + 0.1 * max(margin - _PLAIN_MARGIN, 0)
            found[key] = plainness + _PER_CONFIDENCE * one.confidence * (one.label in of_its_kind)
            if one.confidence >= _SURE_LABEL and one.label not in (*mentioned, *of_its_kind):
                contradicted.add(key)
    if best_labelled is not None:  # a crop shows the neighbours too: a row of books looks much like "bookshelf"
        return {key: strength for key, strength in found.items() if key not in contradicted}
    is_present = any(key not in contradicted or strength >= NEAR_MISS for key, strength in found.items())
    return found if is_present else {}


def _ranked(strengths: Mapping[str, float]) -> dict[str, float]:
    best = max(strengths.values(), default=0)
    return {key: strength for key, strength in strengths.items() if best - strength <= _RIVAL_GAP}


def _noun_of(text: str) -> str:
    """Of "white mug with flowers", the word mug."""
    return " ".join(
        word for word in takewhile(lambda word: word != "with", words_of(text)) if word not in nouns().looks
    )
