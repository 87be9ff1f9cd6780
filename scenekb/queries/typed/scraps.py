"""Perception may give one chair as two objects. Only one of them is to be counted, or to be the nearest."""

import numpy as np
from scipy.special import logit

from scenekb.geometry.arrays import Ints
from scenekb.ingest.relations.degrees import Pairs
from scenekb.ingest.relations.forms import Form
from scenekb.queries.nouns import name_of
from scenekb.queries.typed.relations import gap_m
from scenekb.queries.typed.scene import Scene

_TOUCHING_M = 0.03
_UNSEEN_LEG_M = 0.3
_UNSURE = 0.7
_SURER_LOGITS = 1.5
_SAME_SPOT = 0.6  # of a footprint


def scraps_among(scene: Scene, rows: Ints) -> Ints:
    """What is unsure and touches a far surer namesake, and furniture that stands where a larger namesake does."""
    rows = rows[~scene.imported[rows] & ~scene.is_part[rows]]
    is_furniture, confidences = np.isin(scene.forms[rows], (Form.TABLE, Form.SEAT)), scene.confidences[rows]
    suspects = np.flatnonzero((confidences < _UNSURE) | (is_furniture & (confidences < 1)))
    if len(rows) < 2 or not len(suspects):
        return rows[:0]
    own, others = suspects[:, None], scene.nearest(rows[suspects], rows)
    labels = scene.label_of[rows].tolist()
    noun_of = {label: "".join(name_of(label)[-1:]) for label in set(labels)}
    heads, boxes, volumes_m3 = (
        np.array([noun_of[label] for label in labels]),
        scene.boxes[rows],
        scene.sizes[rows].prod(1),
    )
    sureness = logit(confidences.clip(0.01, 0.99))
    lead = sureness[others] - sureness[own]
    is_outdone = (confidences[own] < _UNSURE) & (lead > _SURER_LOGITS)
    is_within = is_furniture[own] & (Pairs.of_boxes(boxes[own], boxes[others]).cover > _SAME_SPOT)
    is_within &= (volumes_m3[own] < volumes_m3[others]) & (lead > -_SURER_LOGITS)
    gaps_m = gap_m(boxes[own], boxes[others])
    is_piece = (is_outdone & (gaps_m <= _TOUCHING_M)) | (is_within & (gaps_m <= _UNSEEN_LEG_M))
    return rows[suspects[(is_piece & (heads[own] == heads[others])).any(1)]]
