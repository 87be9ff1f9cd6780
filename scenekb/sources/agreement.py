"""How well one frame's depth, moved by the poses, lands on another's. Only a right reading makes them agree."""

from collections.abc import Sequence
from dataclasses import replace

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
        self._pairs = [*pairs, *((b, a) for a, b in pairs)]
        self._stored = stored_poses[[sample.index for pair in self._pairs for sample in pair]]
        self._points = [_spread_points(source) for source, _ in self._pairs]

    def motions(self, convention: Convention) -> Floats:
        """target_T_source for each pair."""
        poses = convention.world_T_camera(self._stored)
        return np.linalg.inv(poses[1::2]) @ poses[::2]

    def errors(self, convention: Convention, depth_scales: Sequence[float], focal_factor: float = 1.0) -> Floats:
        """Scales x pairs x points: the relative difference in depth, NaN where the other frame has none."""
        scales = np.array(depth_scales, np.float32)[:, None, None]
        narrowed = np.array([1 / focal_factor, 1 / focal_factor, 1], np.float32)
        errors = []
        motions = self.motions(convention).astype(np.float32)
        for (_, target), points, motion in zip(self._pairs, self._points, motions, strict=True):
            camera = replace(target.camera, fx=target.camera.fx * focal_factor, fy=target.camera.fy * focal_factor)
            moved = (points * narrowed) @ motion[:3, :3].T + scales * motion[:3, 3]
            column, row = np.moveaxis(np.rint(camera.project(moved)), -1, 0)
            inside = (column >= 0) & (column < camera.width) & (row >= 0) & (row < camera.height)
            seen = target.depth[np.where(inside, row, 0).astype(int), np.where(inside, column, 0).astype(int)]
            errors.append(np.where(inside, moved[..., 2] / seen - 1, np.nan))
        return np.stack(errors, 1)

    def score(self, convention: Convention, focal_factor: float = 1.0) -> float:
        """From 0 to 1."""
        return float(_scores(self.errors(convention, [convention.depth_scale], focal_factor))[0])

    def scores_of_scales(self, convention: Convention, depth_scales: Sequence[float]) -> Floats:
        """Zero for a scale that does no better than ignoring the camera's travel, which is then only noise."""
        unmoved, *scores = _scores(self.errors(convention, [0, *depth_scales]))
        return np.where(np.array(scores) > unmoved + MIN_GAIN, scores, 0)


def _scores(errors: Floats) -> Floats:
    agreeing = np.nansum(np.exp(-0.5 * (errors.clip(-1, 1) / TOLERANCE) ** 2), -1)
    return (agreeing / np.isfinite(errors).sum(-1).clip(min=MIN_OVERLAP * POINTS)).mean(1)


def _spread_points(sample: Sample) -> Floats:
    points = sample.camera.back_project(sample.depth)[np.isfinite(sample.depth)]
    return points[np.random.default_rng(0).integers(len(points), size=POINTS)]
