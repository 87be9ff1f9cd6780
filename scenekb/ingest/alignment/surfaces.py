"""What some keyframes saw, as points: for fitting one such set to another, and for testing the fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, pose_from, transform
from scenekb.geometry.thinning import one_per_cell
from scenekb.scene.frame import Keyframe

CELL_M = 0.05
_COLUMNS = 80
_FARTHEST_M = 5.0
_ICP_REACHES_M = (0.4, 0.3, 0.2, 0.15, 0.1, 0.1, 0.07, 0.07, 0.05, 0.05, 0.05, 0.05)


class CoarseDepth(NamedTuple):
    depth_m: Floats
    camera: Camera
    map_T_camera: Pose

    @classmethod
    def of(cls, keyframe: Keyframe) -> "CoarseDepth":
        frame = keyframe.frame
        step = max(1, frame.depth_camera.width // _COLUMNS)
        depth_m = frame.depth_m[::step, ::step].astype(float)
        depth_m[depth_m > _FARTHEST_M] = np.nan
        return cls(depth_m, frame.depth_camera.strided(step), keyframe.map_T_camera)

    def points_and_normals(self) -> Floats:
        points = transform(self.map_T_camera, self.camera.back_project(self.depth_m))
        normals = np.cross(*np.gradient(points, axis=(0, 1)))
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
        both = np.concatenate([points, normals], axis=-1).reshape(-1, 6)
        return both[np.isfinite(both).all(1)]

    def clearance_m(self, points: Floats) -> tuple[Floats, Floats]:
        """How far in front of what this view saw each point lies, NaN if out of view; and the point's depth."""
        in_camera = transform(invert(self.map_T_camera), points)
        column, row = np.rint(self.camera.project(in_camera)).T
        inside = (column >= 0) & (column < self.camera.width) & (row >= 0) & (row < self.camera.height)
        seen_m = np.full(len(points), np.nan)
        seen_m[inside] = self.depth_m[row[inside].astype(int), column[inside].astype(int)]
        return seen_m - in_camera[:, 2], in_camera[:, 2]


class Surfaces:
    def __init__(self, views: Sequence[CoarseDepth]) -> None:
        self.views = views
        both = np.concatenate([np.empty((0, 6)), *(view.points_and_normals() for view in views)])
        first = one_per_cell(both[:, :3], CELL_M)
        self.points, self.normals = both[first, :3], both[first, 3:]

    def judge(self, points: Floats) -> tuple[int, int]:
        """How many points lie on what the views saw, and how many float in space that they saw to be empty."""
        on, floating = np.zeros(len(points), bool), np.zeros(len(points), bool)
        for view in self.views:
            clearance_m, depth_m = view.clearance_m(points)
            tolerance_m = 0.04 + 0.015 * depth_m
            on |= np.abs(clearance_m) < tolerance_m
            floating |= clearance_m > 2 * tolerance_m
        return int(on.sum()), int((floating & ~on).sum())


def refined(old: Surfaces, new: Surfaces, old_T_new: Pose) -> tuple[Pose, float]:
    """Point-to-plane ICP in all six degrees, since each map's up is only an estimate. Also the RMS residual."""
    tree, residual_m = KDTree(old.points), np.inf
    step = max(1, len(new.points) // 6000)
    for reach_m in _ICP_REACHES_M:
        points, normals = transform(old_T_new, new.points[::step]), new.normals[::step] @ old_T_new[:3, :3].T
        distances_m, nearest = tree.query(points, distance_upper_bound=reach_m)
        paired = np.flatnonzero(np.isfinite(distances_m))
        paired = paired[(normals[paired] * old.normals[nearest[paired]]).sum(1) > 0.7]
        if len(paired) < 100:
            break
        points, targets, normals = points[paired], old.points[nearest[paired]], old.normals[nearest[paired]]
        center, gaps_m = points.mean(0), ((targets - points) * normals).sum(1)
        slopes = np.hstack([np.cross(points - center, normals), normals])
        # The damping leaves alone what the surfaces do not fix, such as a slide along a corridor.
        move = np.linalg.solve(slopes.T @ slopes + 1e-3 * len(paired) * np.eye(6), slopes.T @ gaps_m)
        turn = Rotation.from_rotvec(move[:3]).as_matrix()
        old_T_new = pose_from(turn, center + move[3:] - turn @ center) @ old_T_new
        residual_m = float(np.sqrt(np.mean(gaps_m**2)))
    return old_T_new, residual_m
