"""The rooms of a folder of scans, and how a map's boxes pair up with their true ones."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.offline import OfflineMap, keyframes_of
from scenekb.ingest.objects.layer import ObjectLayer
from scenekb.perception.label_lists import alike_labels
from scenekb.sources.recording import open_recording

SURE = 0.8
# The annotators' words that are not among the built-in labels.
_OUR_WORDS = {"papers": "paper", "board": "bulletin board", "doorframe": "door", "shower walls": "shower"}
_OUR_WORDS |= {"couch": "sofa", "tv": "television", "trash bin": "trash can", "doors": "door", "mat": "rug"}
_OUR_WORDS |= {"kitchen cabinets": "kitchen cabinet"}


class Room(NamedTuple):
    name: str
    kind: str  # real, re-rendered or simulated
    recording: object
    labels: list[str]
    boxes: np.ndarray  # n x 2 x 3, in the recording's own frame, whose Z is up
    truth: dict
    path: Path | None = None

    def mapped(self, models):
        return OfflineMap(models, (ObjectLayer,)).add(keyframes_of(self.recording))


def rooms_in(folder, only=()):
    for path in sorted(folder.glob("*.json")):
        if not only or path.stem in only:
            truth = json.loads(path.read_text())
            boxes = np.array([[thing["box"]["min"], thing["box"]["max"]] for thing in truth["objects"]])
            labels = [thing["label"] for thing in truth["objects"]]
            yield Room(
                path.stem, truth["kind"], open_recording(folder / truth["recording"]), labels, boxes, truth, path
            )


def ious(a, b):
    shared = (np.minimum(a[:, None, 1], b[:, 1]) - np.maximum(a[:, None, 0], b[:, 0])).clip(0).prod(-1)
    return shared / ((a[:, 1] - a[:, 0]).prod(-1)[:, None] + (b[:, 1] - b[:, 0]).prod(-1) - shared + 1e-12)


def paired(found, true):
    """For each true box, its IoU and the index of its found box, or -1: one to one, the best overlap first."""
    overlaps = ious(np.reshape(found, (-1, 2, 3)), true)
    best, partners = np.zeros(len(true)), np.full(len(true), -1)
    while overlaps.max(initial=0) > 0:
        i, j = np.unravel_index(overlaps.argmax(), overlaps.shape)
        best[j], partners[j] = overlaps[i, j], i
        overlaps[i], overlaps[:, j] = 0, 0
    return best, partners


def is_right(label, true_label):
    true_label = _OUR_WORDS.get(true_label, true_label)
    is_alike = any({label, true_label} <= set(family) for family in alike_labels())
    return is_alike or label.split()[-1] == true_label.split()[-1]


def tally(room, objects):
    """Pairs of right and out of."""
    overlaps, partners = paired([thing.box for thing in objects], room.boxes)
    named = [(objects[i], true) for i, true, o in zip(partners, room.labels, overlaps, strict=True) if o >= 0.25]
    named = [(is_right(thing.label, true), thing.confidence) for thing, true in named if true != "object"]
    counts = {
        "mapped at 0.25": ((overlaps >= 0.25).sum(), len(overlaps)),
        "at 0.5": ((overlaps >= 0.5).sum(), len(overlaps)),
        "objects per true": (len(objects), len(overlaps)),
    }
    if room.kind == "real":
        sure = [right for right, confidence in named if confidence >= SURE]
        counts |= {"named right": (sum(r for r, _ in named), len(named)), "sure and right": (sum(sure), len(sure))}
    return {key: np.array(pair, float) for key, pair in counts.items()}
