"""Which objects a description really matches, by their labels and their looks."""

from collections.abc import Mapping
from itertools import takewhile

import numpy as np

from scenekb.graphstore.reader import MapReader
from scenekb.perception.calibration import MATCH, margin_scores
from scenekb.perception.models import Models
from scenekb.queries.appearance_matching import NEAR_MISS, Likeness, likenesses, margins_of
from scenekb.queries.label_matching import match_labels
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import nouns, words_of

_SURE_LABEL = 0.5
_RIVAL_GAP = 0.06  # in cosine plus margin: what is this much less alike than the best is something else
_SHARE_OF_LOOKS = 0.1  # in the score of a thing that is labelled as asked


def match_objects(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    """Best first. A label comes before a likeness: it also knows a thing's size and what a detector called it."""
    scores = match_labels(reader, models, text)
    labelled = margins_of(reader, models, text, scores)
    for key in _doubtful(reader, labelled):
        del scores[key], labelled[key]
    for key, score in scored(labelled).items():
        scores[key] += _SHARE_OF_LOOKS * (max(score, MATCH) - scores[key])
    alike = {key: likeness for key, likeness in likenesses(reader, models, text).items() if key not in scores}
    ceiling = min((scores[key] for key in labelled), default=1)
    credible = _credible(reader, text, alike, max(labelled.values(), default=None))
    for key, score in scored(_ranked(credible)).items():
        scores[key] = MATCH + (score - MATCH) * (ceiling - MATCH) / (1 - MATCH)
    return best_first(scores)


def scored(margins: Mapping[str, float]) -> dict[str, float]:
    return dict(zip(margins, margin_scores(np.array(list(margins.values()))).tolist(), strict=True))


def best_first(scores: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0])))


def _doubtful(reader: MapReader, margins: Mapping[str, float]) -> list[str]:
    """Everything seen gets its best label, even a scrap that looks like nothing."""
    unlike = [key for key, margin in margins.items() if margin < -NEAR_MISS]
    nodes = reader.nodes("Object", unlike) if unlike else {}
    return [key for key, node in nodes.items() if node["source"] == "perceived" and node["confidence"] < _SURE_LABEL]


def _credible(
    reader: MapReader, text: str, alike: Mapping[str, Likeness], best_labelled: float | None
) -> dict[str, Likeness]:
    """Of the things that look like the text under another label, those that it may be, given that label."""
    nodes = reader.nodes("Object", alike) if alike else {}
    labels = Labels({node["label"] for node in nodes.values()})
    mentioned = {label for word in set(words_of(text)) for label in labels.named_by(word, lambda _: {})}
    of_its_kind = labels.named_by(_noun_of(text), lambda _: {}) if best_labelled is None else mentioned
    found, contradicted = {}, set()
    for key, node in nodes.items():
        margin = alike[key].margin + NEAR_MISS * (node["label"] in of_its_kind)
        if margin >= max(0, best_labelled or 0):
            found[key] = Likeness(alike[key].cosine, margin)
            if node["confidence"] >= _SURE_LABEL and node["label"] not in (*mentioned, *of_its_kind):
                contradicted.add(key)
    if best_labelled is not None:  # a crop shows the neighbours too: a row of books looks much like "bookshelf"
        return {key: likeness for key, likeness in found.items() if key not in contradicted}
    is_present = any(key not in contradicted or margin >= NEAR_MISS for key, (_, margin) in found.items())
    return found if is_present else {}


def _ranked(found: Mapping[str, Likeness]) -> dict[str, float]:
    """Margins that count the cosine too, so that a blurred thing's low baseline does not put it first."""
    totals = {key: cosine + margin for key, (cosine, margin) in found.items()}
    best, best_margin = max(((total, found[key].margin) for key, total in totals.items()), default=(0, 0))
    return {
        key: best_margin * (1 - (best - total) / _RIVAL_GAP)
        for key, total in totals.items()
        if best - total <= _RIVAL_GAP
    }


def _noun_of(text: str) -> str:
    """Of "white mug with flowers", the word mug."""
    return " ".join(
        word for word in takewhile(lambda word: word != "with", words_of(text)) if word not in nouns().looks
    )
