"""What a detector's boxes say about patches: which lie in one box, and which a box leaves out."""

from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.cloud import Cloud
from scenekb.ingest.objects.compiled import compiled
from scenekb.ingest.objects.segmenters import Region
from scenekb.ingest.objects.sightings import Sighting

CROWD_LABELS = frozenset({"book"})  # come in rows and stacks, with no depth edge between one and the next
_MARGIN = 0.06
_FEWEST_SEEN = 3


class Votes:
    """One body against every box. `tally` has a column a box: seen, inside, and the body's outline in that image."""

    __slots__ = ("_bits", "boxes", "tally")

    def __init__(self, boxes: "Boxes", tally: Floats) -> None:
        self.boxes, self.tally = boxes, tally
        self._bits: tuple[int, int, int] | None = None if boxes.regions else (0, 0, 0)

    def __add__(self, other: "Votes") -> "Votes":
        tally = np.maximum(self.tally, other.tally)
        tally[:2] = self.tally[:2] + other.tally[:2]
        return Votes(self.boxes, tally)

    @property
    def bits(self) -> tuple[int, int, int]:
        """As bit sets: the boxes that hold the body, that it lies outside, and that it is the subject of."""
        if self._bits is None:
            flags = np.packbits(_judge(self.tally, self.boxes.corners), axis=1, bitorder="little")
            within, outside, subject = (int.from_bytes(row.tobytes(), "little") for row in flags)
            self._bits = within, outside, subject
        return self._bits

    def fit(self, box: int) -> float:
        return _fit(self.tally, self.boxes.corners, box)


class Boxes(NamedTuple):
    regions: list[Region]
    corners: Floats


def numbers_in(bits: int) -> list[int]:
    numbers = []
    while bits:
        numbers.append(bits.bit_length() - 1)
        bits ^= 1 << numbers[-1]
    return numbers


def names_of(bodies: list[Votes]) -> list[str | None]:
    """The detector's usual name for each body. A box names only the body that fits it best, not what is behind."""
    best: dict[int, tuple[float, int]] = {}
    for index, votes in enumerate(bodies):
        for box in numbers_in(votes.bits[2]):
            best[box] = max(best.get(box, (0, 0)), (votes.fit(box), index))
    scores: list[dict[str, float]] = [{} for _ in bodies]
    for box, (fit, index) in sorted(best.items()):
        _, score, label = bodies[index].boxes.regions[box]
        if label:
            scores[index][label] = scores[index].get(label, 0) + score * fit
    return [max(own, key=own.__getitem__) if max(own.values(), default=0) > 0.5 else None for own in scores]


def in_crowds(cloud: Cloud, candidates: Bools, sightings: list[Sighting]) -> tuple[Bools, Bools]:
    """Surfels that most of the detector's views put in the box of a book or the like, and in the middle of one."""
    chosen = np.flatnonzero(candidates)
    points, normals, balance = cloud.points[chosen], cloud.normals[chosen], np.zeros((2, len(chosen)))
    for sighting in sightings:
        if sighting.segments.regions:
            crowd = np.array([r.box_px for r in sighting.segments.regions if r.label in CROWD_LABELS]).reshape(-1, 4)
            _vote_on_crowd(*sighting.look(points, normals), crowd, 1 - round(sighting.roll_deg / 90) % 2, balance)
    found = np.zeros((2, len(candidates)), bool)
    found[:, chosen] = balance > 0
    return found[0], found[1]


def votes_of(cloud: Cloud, labels: Ints, sightings: list[Sighting]) -> list[Votes]:
    chosen, count = np.flatnonzero(labels >= 0), labels.max() + 1
    points, normals, owners = cloud.points[chosen], cloud.normals[chosen], labels[chosen]
    regions: list[Region] = []
    tallies = [np.zeros((count, 6, 0), np.float32)]
    for sighting in sightings:
        if single := [r for r in sighting.segments.regions if r.label not in CROWD_LABELS]:
            regions += single
            tallies.append(_tally(*sighting.look(points, normals), owners, count, np.array([r.box_px for r in single])))
    boxes = Boxes(regions, np.array([region.box_px for region in regions]).reshape(-1, 4))
    return [Votes(boxes, tally) for tally in np.concatenate(tallies, axis=2)]


@compiled
def _vote_on_crowd(pixels: Floats, visible: Bools, corners: Floats, up: int, balance: Floats) -> None:
    """`up` is the image axis that is nearest to the vertical."""
    for i in np.nonzero(visible)[0]:
        inside = in_middle = False
        for k in range(len(corners)):
            if corners[k, 0] <= pixels[i, 0] <= corners[k, 2] and corners[k, 1] <= pixels[i, 1] <= corners[k, 3]:
                inside, height = True, corners[k, up + 2] - corners[k, up]
                in_middle |= abs(pixels[i, up] - corners[k, up] - height / 2) < 0.33 * height
        balance[0, i] += 1 if inside else -0.6  # a detector misses more than it invents
        balance[1, i] += 1 if in_middle else -0.8


@compiled
def _tally(pixels: Floats, visible: Bools, owners: Ints, count: int, corners: Floats) -> Floats:
    """The outline is kept as -left, -top, right and bottom, so that a union is a maximum."""
    tally = np.zeros((count, 6, len(corners)), np.float32)
    tally[:, 2:] = -np.inf
    for i in np.nonzero(visible)[0]:
        u, v, row = pixels[i, 0], pixels[i, 1], tally[owners[i]]
        for k in range(len(corners)):
            left, top, right, bottom = corners[k, 0], corners[k, 1], corners[k, 2], corners[k, 3]
            slack_u, slack_v = 4 + _MARGIN * (right - left), 4 + _MARGIN * (bottom - top)
            row[0, k] += 1
            row[1, k] += left - slack_u < u < right + slack_u and top - slack_v < v < bottom + slack_v
            row[2, k], row[3, k] = max(row[2, k], -u), max(row[3, k], -v)
            row[4, k], row[5, k] = max(row[4, k], u), max(row[5, k], v)
    return tally


@compiled
def _fit(tally: Floats, corners: Floats, k: int) -> float:
    """The IoU of a box and a body's outline."""
    left, top, right, bottom = -tally[2, k], -tally[3, k], tally[4, k], tally[5, k]
    width = min(right, corners[k, 2]) - max(left, corners[k, 0])
    height = min(bottom, corners[k, 3]) - max(top, corners[k, 1])
    if not (width > 0 and height > 0):
        return 0.0
    areas = (right - left) * (bottom - top) + (corners[k, 2] - corners[k, 0]) * (corners[k, 3] - corners[k, 1])
    return width * height / (areas - width * height)


@compiled
def _judge(tally: Floats, corners: Floats) -> Bools:
    flags = np.zeros((3, len(corners)), np.bool_)
    for k in range(len(corners)):
        if tally[0, k] >= _FEWEST_SEEN:
            share = tally[1, k] / tally[0, k]
            flags[0, k], flags[1, k] = share > 0.85, share < 0.5
            flags[2, k] = share > 0.85 and _fit(tally, corners, k) > 0.45
    return flags
