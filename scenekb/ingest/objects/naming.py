"""What a body is called, and how sure that is."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from scenekb.geometry.arrays import Floats
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.fitted import fitted
from scenekb.ingest.objects.sizes import size_prior
from scenekb.ingest.tuning import NAMES
from scenekb.perception.calibration import margin_scores
from scenekb.perception.models import Models
from scenekb.perception.vocabulary import Label
from scenekb.scene.objects import UNNAMED, Appearance

_PASSER_BY = "person"


class Name(NamedTuple):
    label: str
    confidence: float


class Namer:
    def __init__(self, models: Models) -> None:
        self._models = models

    def appearance(self, body: Body) -> Appearance | None:
        embeddings = [e for e in (body.looks.embedding, body.portrait and body.portrait.embedding) if e is not None]
        return self._models.vocabulary.appearance(embeddings) if embeddings else None

    def name(self, body: Body) -> Name | None:
        """None for structure, a passer-by, or what nothing has seen."""
        if not (appearance := self.appearance(body)):
            return None
        if (supplied := _commonest(body.looks.supplied)) is not None:
            return self._as_supplied(supplied, body.looks.supplied, appearance)
        label = self.guess(body, appearance)
        is_no_object = label.is_structure or label.name == _PASSER_BY
        # A plain cupboard looks like a wall, but is shaped like a thing.
        is_shaped = label.is_structure and body.looks.chance >= NAMES.whole_despite_looks
        is_ruled_out = is_no_object and label.confidence > NAMES.no_object and not is_shaped
        if is_ruled_out or _commonest(body.looks.detected) == _PASSER_BY:
            return None
        confidence = 0.0 if is_no_object else name_confidence(body, label)
        return Name(label.name if confidence >= NAMES.least_confidence else UNNAMED, confidence)

    def guess(self, body: Body, appearance: Appearance) -> Label:
        vocabulary = self._models.vocabulary
        prior = size_prior(vocabulary.names).logits(body.shape.box, body.shape.ground_z)
        return vocabulary.label(appearance, body.looks.detected, prior)

    def _as_supplied(self, label: str, shares: dict[str, float], appearance: Appearance) -> Name | None:
        """It came from a model too, so it is surer where its views and our own looks agree, and never certain."""
        if label.lower() == _PASSER_BY or self._models.vocabulary.is_structure(label.lower()):
            return None
        margin = self._models.embedder.embed_texts([label])[0] @ appearance.embedding - appearance.baseline
        unborne, borne_out = NAMES.supplied_confidence
        confidence = unborne + (borne_out - unborne) * float(margin_scores(margin))
        return Name(label, confidence * shares[label] / sum(shares.values()))


def name_confidence(body: Body, label: Label) -> float:
    return float(expit(fitted().named.logits(name_cues(body, label))))


def name_cues(body: Body, label: Label) -> dict[str, Floats]:
    return {
        "likeness": logit(np.clip(label.confidence, 0.01, 0.99)),
        "whole": logit(np.clip(body.looks.chance, 0.01, 0.99)),
        "size": np.log(min(body.shape.size, 1000)),
    }


def _commonest(shares: dict[str, float]) -> str | None:
    label = max(shares, key=shares.__getitem__, default=None)
    return label if label and shares[label] >= NAMES.least_share else None
