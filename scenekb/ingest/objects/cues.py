"""The cues that the fitted models weigh: whether two regions are one thing, and whether one is a whole thing."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.objects.mask_votes import mask_votes, outlines
from scenekb.ingest.segments import evidence as column
from scenekb.ingest.segments.evidence import Evidence

Cues = dict[str, Floats]


class Regions:
    """One level of the merge tree. Each pair of neighbours has a `small` and a `large` member."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.sizes = evidence, evidence.sizes
        a, b = evidence.pairs.T
        is_turned = self.sizes[a] > self.sizes[b]
        self.small, self.large = np.where(is_turned, b, a), np.where(is_turned, a, b)
        self.votes, self.outlines = mask_votes(evidence, self.small, self.large), outlines(evidence)
        self._centers, self._spreads, self._normals = evidence.centers, evidence.spreads, evidence.means(column.NORMAL)
        variances, self._axes = np.linalg.eigh(self._spreads)
        self._deviations_m = np.sqrt(variances.clip(0) + 0.004**2)  # thinnest first
        self._extents_m = evidence.highs - evidence.lows
        self._length = np.log(np.maximum(0.85 * np.hypot(*self._extents_m[:, :2].T), self._extents_m[:, 2]) + 0.03)
        looked = evidence.sums[:, column.LOOKED]
        self._structure_look = evidence.sums[:, column.STRUCTURE_LOOK] / looked.clip(1)
        self._usual, self._most = (
            np.where(looked > 0, evidence.sums[:, own] / looked.clip(1), self._length)
            for own in (column.USUAL_SIZE, column.MOST_SIZE)
        )
        self._too_small = (self._usual - self._length).clip(0, 1)  # for the kind of thing that it looks like
        ground_z = evidence.mean(column.GROUND)
        self.is_underground = evidence.highs[:, 2] < ground_z - 0.05
        self._stands = np.exp(-(((evidence.lows[:, 2] - ground_z).clip(0) / 0.1) ** 2))
        self._is_ground = evidence.mean(column.ON_GROUND)

    @cached_property
    def pair_cues(self) -> Cues:
        a, b = self.small, self.large
        votes, both_large = self.votes, np.tanh(self.sizes[a] / 200)
        contacts, links = self.evidence.contacts, self.evidence.contacts[:, column.LINKS]
        colors, shape = self.evidence.means(column.COLOR), self._shape_cues()
        likeness = _cosines(self.evidence.looks, a, b)
        lacks = self._too_small * (1 - self._structure_look)
        return {
            "small masked apart": votes.small_apart,
            "large masked apart": votes.large_apart,
            "union outlined": votes.union_outlined,
            "large outlined": votes.large_outlined,
            "mask overlap": votes.overlap,
            "touching": links / (links + 2),
            "concave": contacts[:, column.CONCAVE] / (links + 1),
            "convex": contacts[:, column.CONVEX] / (links + 1),
            "colour step": np.log1p(contacts[:, column.COLOR_STEP] / (links + 1)),
            "hue gap": np.log1p(np.linalg.norm(colors[a, 1:] - colors[b, 1:], axis=1) / 3),
            **shape,
            "both large, coplanar": both_large * shape["coplanar"] * links / (links + 10),
            "likeness": likeness,
            "both large, likeness": both_large * likeness,
            "small looks structural": np.sqrt(self._structure_look[a]),
            "large looks structural": np.sqrt(self._structure_look[b]),
            "both look structural": np.sqrt(self._structure_look[a] * self._structure_look[b]),
            "usual sizes differ": np.abs(self._usual[a] - self._usual[b]),
            "small is too small": lacks[a],
            "large is too small": lacks[b],
        }

    def _shape_cues(self) -> Cues:
        a, b = self.small, self.large
        lows, highs, boxes_m3 = self.evidence.lows, self.evidence.highs, (self._extents_m + 0.05).prod(1)
        offsets, agreement = self._centers[a] - self._centers[b], (self._normals[a] * self._normals[b]).sum(1)
        # How far the small one's points lie from the large one's middle, along the large one's own axes.
        moments = self._spreads[a] + offsets[:, :, None] * offsets[:, None]
        reach_m = np.sqrt(((moments @ self._axes[b]) * self._axes[b]).sum(1).clip(0))
        union_m = np.maximum(highs[a], highs[b]) - np.minimum(lows[a], lows[b])
        outward = ((self._normals[a] - self._normals[b]) * offsets).sum(1)
        return {
            "small size": np.log(self.sizes[a] / 50),
            "large size": np.log(self.sizes[b] / 300),
            "normals agree": agreement,
            "facing outward": outward / (np.linalg.norm(offsets, axis=1) + 0.05),
            "sticks out": np.log(((reach_m + 0.02) / (self._deviations_m[b] + 0.02)).max(1)),
            "coplanar": np.exp(-reach_m[:, 0] / 0.025) * agreement.clip(0),
            "box growth": np.log((union_m + 0.05).prod(1) / (boxes_m3[a] + boxes_m3[b])),
            "small stands": self._stands[a],
            "large stands": self._stands[b],
            "both stand": self._stands[a] * self._stands[b],
            "one is ground": np.abs(self._is_ground[a] - self._is_ground[b]),
        }

    def thing_cues(self, pair_logits: Floats) -> Cues:
        contacts, links = self.evidence.contacts, self.evidence.contacts[:, column.LINKS]
        rim, chances, clinging = self._over_rim(links) + 3, expit(pair_logits), np.zeros(len(self.sizes))
        np.maximum.at(clinging, self.small, chances)
        drawn = np.bincount(self.large, chances * self.sizes[self.small], len(self.sizes))
        return {
            "size": np.log(self.sizes.clip(max=3000)),
            "length": self._length,
            "thickness": np.log(self._deviations_m[:, 0].clip(max=0.15) + 0.01),
            "faces down": (-self._normals[:, 2]).clip(0),
            "firmness": self.evidence.mean(column.FIRMNESS),
            "outlined": self.outlines.by_any,
            "looks structural": np.sqrt(self._structure_look),
            "large and structural": self._structure_look * np.tanh(self.sizes / 2000),
            "usual size": self._usual,
            "too small": self._too_small,
            "too large": (self._length - self._most).clip(0, 2),
            "is ground": self._is_ground,
            "clings to a larger one": clinging,
            "draws smaller ones": np.log1p(drawn / self.sizes),
            "concave rim": self._over_rim(contacts[:, column.CONCAVE]) / rim,
            "coloured rim": np.log1p(self._over_rim(contacts[:, column.COLOR_STEP]) / rim),
            "flush rim": self._over_rim(links * self.pair_cues["coplanar"]) / rim,
        }

    def _over_rim(self, by_pair: Floats) -> np.ndarray:
        return np.bincount(self.small, by_pair, len(self.sizes)) + np.bincount(self.large, by_pair, len(self.sizes))


def _cosines(rows: Floats, a: Ints, b: Ints) -> Floats:
    return _products(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6), a, b)


@compiled
def _products(rows: Floats, a: Ints, b: Ints) -> Floats:
    products = np.empty(len(a))
    for pair in range(len(a)):
        products[pair] = np.dot(rows[a[pair]], rows[b[pair]])
    return products
