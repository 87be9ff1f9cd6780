"""How well one frame's depth, moved by the poses, lands on another's. Only a right reading makes them agree."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from scenekb.geometry.arrays import Floats
from scenekb.sources.convention import Convention
from scenekb.sources.samples import Sample

POINTS = 400
TOLERANCE = 0.025  # of the depth: about what a structured-light sensor and a good tracker are off by together
MIN_OVERLAP = 0.3  # a sliver that happens to agree proves nothing
MIN_GAIN = 0.05


class Agreement:
    def __init__(self, pairs: Sequence[tuple[Sample, Sample]], stored_poses: Floats) -> None:
        # Both ways, so that walking forwards and backwards count alike.
        self._pairs = [*pairs, *((b, a) for a, b in pairs)]
        self.indices = [sample.index for pair in self._pairs for sample in pair]
        self._stored = stored_poses[self.indices]
        self._points = [_spread_points(source) for source, _ in self._pairs]

    def motions(self, convention: Convention, stored: Floats | None = None) -> Floats:
        """target_T_source for each pair. `stored` are other poses for the frames at `indices`, trial by trial."""
        poses = convention.world_T_camera(self._stored if stored is None else stored)
        return np.linalg.inv(poses[1::2]) @ poses[::2]

    def errors(self, motions: Floats, depth_scales: ArrayLike, focal_factors: ArrayLike = (1, 1)) -> Floats:
        """Trials x pairs x points: the relative difference in depth, NaN where the other frame has none.

        Each argument is for all trials, or has a first axis with an entry for each. The factors are of fx and fy.
        """
        scales = np.array(depth_scales, np.float32).reshape(-1, 1, 1)
        factors = np.array(focal_factors, np.float32).reshape(-1, 1, 2)
        stretch = np.concatenate([factors, np.ones_like(factors[..., :1])], -1)
        by_pair = np.moveaxis(motions.astype(np.float32).reshape(-1, len(self._pairs), 4, 4), 1, 0)
        errors = []
        for (_, target), points, motion in zip(self._pairs, self._points, by_pair, strict=True):
            moved = (points / stretch) @ motion[:, :3, :3].swapaxes(1, 2) + scales * motion[:, None, :3, 3]
            column, row = np.moveaxis(np.rint(target.camera.project(moved * stretch)), -1, 0)
            inside = (column >= 0) & (column < target.camera.width) & (row >= 0) & (row < target.camera.height)
            seen = target.depth[np.where(inside, row, 0).astype(int), np.where(inside, column, 0).astype(int)]
            errors.append(np.where(inside, moved[..., 2] / seen - 1, np.nan))
        return np.stack(errors, 1)

    def scores(self, motions: Floats, depth_scales: ArrayLike, focal_factors: ArrayLike = (1, 1)) -> Floats:
        """From 0 to 1 for each trial."""
        errors = self.errors(motions, depth_scales, focal_factors)
        agreeing = np.nansum(np.exp(-0.5 * (errors.clip(-1, 1) / TOLERANCE) ** 2), -1)
        return (agreeing / np.isfinite(errors).sum(-1).clip(min=MIN_OVERLAP * POINTS)).mean(1)

    def score(self, convention: Convention) -> float:
        return float(self.scores(self.motions(convention), convention.depth_scale)[0])

    def scores_of_scales(self, convention: Convention, depth_scales: Sequence[float]) -> Floats:
        """Zero for a scale that does no better than ignoring the camera's travel, which is then only noise."""
        unmoved, *scores = self.scores(self.motions(convention), [0, *depth_scales])
        return np.where(np.array(scores) > unmoved + MIN_GAIN, scores, 0)


def _spread_points(sample: Sample) -> Floats:
    points = sample.camera.back_project(sample.depth)[np.isfinite(sample.depth)]
    return points[np.random.default_rng(0).integers(len(points), size=POINTS)]
