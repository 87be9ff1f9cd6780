"""Patches joined into ever larger bodies, best join first, under a rule that the caller gives."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from scenekb.geometry.arrays import Ints
from scenekb.ingest.objects.boxes import Votes
from scenekb.ingest.objects.cloud import Cloud, contacts_between, summarize
from scenekb.ingest.objects.patches import Kind, Patches


@dataclass(slots=True)
class Contact:
    links: float = 0
    concave: float = 0
    convex: float = 0
    z: float = 0  # summed over links

    def __add__(self, other: "Contact") -> "Contact":
        return Contact(
            self.links + other.links, self.concave + other.concave, self.convex + other.convex, self.z + other.z
        )


@dataclass(slots=True, eq=False)
class Body:
    patches: list[int]
    size: int
    border: int  # surfels that touch structure
    low: list[float]
    high: list[float]
    color: list[float]
    floor_z: float
    kind: Kind
    name: str | None  # given with its mask
    tops: list[tuple[float, int]]  # height and size of each level surface
    votes: Votes
    contacts: dict["Body", Contact] = field(default_factory=dict)
    hint: str | None = None  # what its shape, or else the detector, says that it is
    version: int = 0

    @property
    def extent(self) -> list[float]:
        return [high - low for low, high in zip(self.low, self.high, strict=True)]

    def absorb(self, other: "Body") -> None:
        share = other.size / (self.size + other.size)
        self.color = [own + share * (theirs - own) for own, theirs in zip(self.color, other.color, strict=True)]
        self.patches += other.patches
        self.size += other.size
        self.border += other.border
        self.floor_z = other.floor_z if math.isnan(self.floor_z) else self.floor_z
        self.low, self.high = list(map(min, self.low, other.low)), list(map(max, self.high, other.high))
        self.tops += other.tops
        self.votes = self.votes + other.votes
        for neighbour, contact in other.contacts.items():
            del neighbour.contacts[other]
            if neighbour is not self:
                known = self.contacts.get(neighbour)
                self.contacts[neighbour] = neighbour.contacts[self] = known + contact if known else contact
        self.version += 1
        other.version = -1


Rule = Callable[[Body, Body, Contact], float]  # the larger body, the smaller; above 0 joins them


def bodies_of(cloud: Cloud, patches: Patches, votes: list[Votes]) -> list[Body]:
    summary = summarize(cloud, patches.labels)
    columns = summary.sizes, summary.lows, summary.highs, summary.colors, summary.centers[:, 2], patches.floor_z
    bodies = []
    for n, (size, low, high, color, z, floor_z) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
        kind, tops = patches.kinds[n], []
        if kind is Kind.TOP:
            kind, tops = Kind.SOLID, [(z, size)]
        bodies.append(
            Body([n], size, int(patches.borders[n]), low, high, color, floor_z, kind, patches.names[n], tops, votes[n])
        )
    pairs, sums = contacts_between(cloud, patches.labels)
    for (a, b), values in zip(pairs.tolist(), sums.tolist(), strict=True):
        bodies[a].contacts[bodies[b]] = bodies[b].contacts[bodies[a]] = Contact(*values)
    return bodies


def join(bodies: list[Body], rule: Rule) -> list[Body]:
    queue: list[tuple[float, int, int, int, int]] = []
    by_number = {body.patches[0]: body for body in bodies}

    def offer(a: Body, b: Body) -> None:
        if b.patches[0] not in by_number:
            return
        large, small = (a, b) if a.size >= b.size else (b, a)
        if (score := rule(large, small, a.contacts[b])) > 0:
            heapq.heappush(queue, (-score, large.patches[0], small.patches[0], large.version, small.version))

    for body in bodies:
        for neighbour in body.contacts:
            if body.patches[0] < neighbour.patches[0]:
                offer(body, neighbour)
    while queue:
        _, first, second, *versions = heapq.heappop(queue)
        large, small = by_number[first], by_number[second]
        if [large.version, small.version] == versions:
            large.absorb(small)
            for neighbour in large.contacts:
                offer(large, neighbour)
    return [body for body in bodies if body.version >= 0]


def labels_of(bodies: list[Body], patches: Patches) -> Ints:
    by_patch = np.full(patches.labels.max() + 2, -1)
    for number, body in enumerate(bodies):
        by_patch[body.patches] = number
    return by_patch[patches.labels]
