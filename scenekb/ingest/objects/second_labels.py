"""Two things that were built as one, such as a worktop and its cabinets, are one object. Either name should find it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from scenekb.geometry.box import Box
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.naming import name_confidence
from scenekb.ingest.objects.segment_records import segment_id
from scenekb.ingest.objects.sizes import suits
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.tuning import NAMES
from scenekb.perception.vocabulary import Vocabulary

SECOND_LABEL = "second_label"  # the kind of record, by object id


class SecondLabel(NamedTuple):
    label: str
    confidence: float
    segment: str


def second_label(work: Workspace, vocabulary: Vocabulary, body: Body, label: str) -> SecondLabel | None:
    """The surest name of segments that together span much of the body, and are of that name's size."""
    named, found = defaultdict(list), []
    for segment in (work.state.primitives.get(segment_id(number)) for number in body.segments):
        if segment and _face_m2(segment.box) >= NAMES.second_least_m2:
            own = vocabulary.label(segment.appearance)
            is_other = not (own.is_structure or vocabulary.are_alike(own.name, label))
            if is_other and own.confidence >= NAMES.second_likeness:
                named[own.name].append((segment, own))
    for name, pairs in named.items():
        box = Box.around(np.vstack([segment.box for segment, _ in pairs]))
        is_sized = suits(box, name, body.shape.ground_z + work.origin[2])
        least, most = NAMES.second_share
        if is_sized and least <= _face_m2(box) / _face_m2(body.shape.box) <= most:
            segment, own = max(pairs, key=lambda pair: _face_m2(pair[0].box))
            found.append(SecondLabel(name, name_confidence(body, own), segment.id))
    return max(found, key=lambda one: one.confidence, default=None)


def _face_m2(box: Box) -> float:
    return float(np.prod(sorted(box.size)[1:]))
