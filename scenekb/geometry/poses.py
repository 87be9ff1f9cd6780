"""Rigid transforms as 4 x 4 matrices."""

import numpy as np
from numpy.typing import ArrayLike

from scenekb.geometry.arrays import Floats, Pose


def pose_from(rotation: ArrayLike, translation_m: ArrayLike = (0.0, 0.0, 0.0)) -> Pose:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, translation_m
    return pose


def invert(a_T_b: Pose) -> Pose:
    rotation = a_T_b[:3, :3].T
    return pose_from(rotation, -rotation @ a_T_b[:3, 3])


def transform(a_T_b: Pose, points_b: Floats) -> Floats:
    """Points (..., 3) in frame b, expressed in frame a, with their precision kept."""
    pose = a_T_b.astype(points_b.dtype, copy=False)
    return points_b @ pose[:3, :3].T + pose[:3, 3]


def separation(a: Pose, b: Pose) -> tuple[float, float]:
    """The distance in metres and the angle in degrees between two poses."""
    cosine = (np.sum(a[:3, :3] * b[:3, :3]) - 1) / 2
    return float(np.linalg.norm(a[:3, 3] - b[:3, 3])), float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def is_rigid(pose: Floats, tolerance: float = 0.02) -> bool:
    """The default tolerance admits real trackers' rotations, which drift from orthonormal by about 1e-3."""
    if pose.shape != (4, 4) or not np.isfinite(pose).all() or np.abs(pose[:3, :3]).max() > 1 + tolerance:
        return False
    rotation = pose[:3, :3]
    return bool(
        np.allclose(rotation @ rotation.T, np.eye(3), atol=tolerance)
        and np.linalg.det(rotation) > 0
        and np.allclose(pose[3], (0, 0, 0, 1), atol=tolerance)
    )


def orthonormalize(pose: Floats) -> Pose:
    u, _, vt = np.linalg.svd(pose[:3, :3])
    return pose_from(u @ vt, pose[:3, 3])


def level(up_world: ArrayLike) -> Pose:
    """map_T_world for the smallest rotation that takes the world's up direction to +Z."""
    up = np.asarray(up_world, float) / np.linalg.norm(up_world)
    if up[2] < 0:
        # Rodrigues' formula is singular at a half turn, so turn the world over first.
        flip = np.diag([1.0, -1.0, -1.0, 1.0])
        return level(flip[:3, :3] @ up) @ flip
    cross = np.array([[0, 0, -up[0]], [0, 0, -up[1]], [up[0], up[1], 0]])
    return pose_from(np.eye(3) + cross + cross @ cross / (1 + up[2]))
