"""How well one frame's depth, moved by the poses, lands on another's. Only a right reading makes them agree."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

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
        both_ways = [*pairs, *((b, a) for a, b in pairs)]
        self.indices = [sample.index for pair in both_ways for sample in pair]
        self._stored = stored_poses[self.indices]
        self._points = np.array([_spread_points(source).T for source, _ in both_ways], np.float32)
        # All the targets' pixels lie in one row, after a NaN for points that miss them.
        targets = [target for _, target in both_ways]
        self._seen = np.concatenate([[np.nan], *(target.depth.ravel() for target in targets)], dtype=np.float32)
        self._starts = 1 + np.cumsum([0, *(target.depth.size for target in targets[:-1])])[:, None]
        self._cameras = np.array([astuple(target.camera) for target in targets], np.float32).T[..., None]

    def motions(self, convention: Convention, stored: Floats | None = None) -> Floats:
        """target_T_source for each pair. `stored` are other poses for the frames at `indices`."""
        poses = convention.world_T_camera(self._stored if stored is None else stored)
        return np.linalg.inv(poses[1::2]) @ poses[::2]

    def errors(self, motions: Floats, depth_scale: float, focal_factors: Sequence[float] = (1, 1)) -> Floats:
        """Pairs x points: the relative difference in depth, NaN where the other frame has none."""
        width, height, fx, fy, cx, cy = self._cameras
        stretch = np.array([*focal_factors, 1])
        # The same pixels, seen through other focal lengths, are points that were stretched across the view.
        turn = (stretch[:, None] * motions[:, :3, :3] / stretch).astype(np.float32)
        shift = (stretch[:, None] * motions[:, :3, 3:] * depth_scale).astype(np.float32)
        x, y, z = (turn @ self._points + shift).swapaxes(0, 1)
        z = np.where(z > 1e-6, z, np.nan)
        column, row = np.rint(x / z * fx + cx), np.rint(y / z * fy + cy)
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        pixels = np.where(inside, row * width + column, 0).astype(np.intp) + self._starts
        return z / self._seen[pixels * inside] - 1

    def fit(self, motions: Floats, depth_scale: float, focal_factors: Sequence[float] = (1, 1)) -> float:
        """From 0 to 1."""
        errors = self.errors(motions, depth_scale, focal_factors)
        # Beyond six tolerances nothing is left, and `fmin` puts NaN there too.
        agreeing = np.exp(-0.5 * np.fmin(np.abs(errors) / TOLERANCE, 6) ** 2).sum(1)
        return float((agreeing / np.isfinite(errors).sum(1).clip(min=MIN_OVERLAP * POINTS)).mean())

    def score(self, convention: Convention) -> float:
        return self.fit(self.motions(convention), convention.depth_scale)

    def scores_of_scales(self, convention: Convention, depth_scales: Sequence[float]) -> Floats:
        """Zero for a scale that does no better than ignoring the camera's travel, which is then only noise."""
        motions = self.motions(convention)
        unmoved, *scores = (self.fit(motions, scale) for scale in (0, *depth_scales))
        return np.where(np.array(scores) > unmoved + MIN_GAIN, scores, 0)


def _spread_points(sample: Sample) -> Floats:
    points = sample.camera.back_project(sample.depth)[np.isfinite(sample.depth)]
    return points[np.random.default_rng(0).integers(len(points), size=POINTS)]
