"""Adjusts all the poses of a run together, so that a loop's error is spread over the way round it.

Keyframes that overlap pull one another's surfaces together, point to plane. The given poses hold what surfaces do not
fix. Only the sightings' small depth images are read.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.camera import Camera
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.pose_graph import Terms, first_trust, given_terms, measured_trust, moved
from scenekb.ingest.surfaces.scan import orient, project
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.tuning import ADJUSTMENT, Adjustment

_SAMPLE = 250  # points of a keyframe
_IMAGE = 60, 80  # rows and columns
_NEXT = 4  # keyframes
_NEAREST = 24
_NEAR_M = 2.0  # between the middles of what two keyframes see
_LEAST_SHARED = 0.08
_WEIGHED_ROUNDS = 3


class _Shots(NamedTuple):
    """Each row is a keyframe. Points and their normals are in its camera's frame."""

    images: Floats  # n x rows x columns x 6; depth is 0 where there is none
    intrinsics: Floats
    samples: Floats  # n x _SAMPLE x 6


def adjusted(
    run: Sequence[Sighting], given: Floats, fixed: Sequence[Sighting], tuning: Adjustment = ADJUSTMENT
) -> Floats:
    """map_T_camera for each of the run. `given` has those that it came with; `fixed` are the sightings around it."""
    shots = _Shots(*map(np.array, zip(*map(_shot_of, [*run, *fixed]), strict=True)))
    poses, free = np.linalg.inv([sighting.lens.depth_T_map for sighting in [*run, *fixed]]), len(run)
    steps = np.reshape([(row, row + ahead) for ahead in range(1, _NEXT + 1) for row in range(free - ahead)], (-1, 2))
    # With a loop still open, surfaces of its two ends would be paired wrongly. So neighbours in time come first.
    reaches_m, trust = [*tuning.chain_reaches_m, *tuning.loop_reaches_m], first_trust(tuning)
    for number, reach_m in enumerate([*reaches_m, *reaches_m[-1:] * _WEIGHED_ROUNDS]):
        if number == len(reaches_m):
            trust = measured_trust(poses[:free], given, tuning)
        pairs = _neighbours(shots, poses, free)
        if number < len(tuning.chain_reaches_m):
            pairs = pairs[pairs[:, 1] >= free]
        pairs = np.vstack([steps, pairs])
        stiffness, pulls = _surface_terms(shots, poses, np.linalg.inv(poses), pairs, reach_m)
        scale = 1 / (_SAMPLE * tuning.surface_m**2)
        surfaces = Terms(np.where(pairs < free, pairs, -1), stiffness * scale, pulls * scale)
        poses[:free] = moved(poses[:free], [surfaces, *given_terms(poses[:free], given, trust)])
    return poses[:free]


def _shot_of(sighting: Sighting) -> tuple[Floats, Floats, Floats]:
    depth_m, image = sighting.lens.depth_m, np.zeros((*_IMAGE, 6), np.float32)
    camera = Camera(*depth_m.shape[::-1], *sighting.lens.depth_intrinsics)
    kept_m, points, normals = orient(camera.back_project(depth_m), np.eye(4))
    step = int(np.ceil(max(np.divide(depth_m.shape, _IMAGE))))
    small = np.dstack([points, normals])[::step, ::step]
    image[: small.shape[0], : small.shape[1]] = small
    found = np.dstack([points, normals])[kept_m > 0] if kept_m.any() else image[0]
    sample = found[np.random.default_rng(0).integers(len(found), size=_SAMPLE)]
    return image, sighting.lens.depth_intrinsics / step, sample


def _neighbours(shots: _Shots, poses: Floats, free: int) -> Ints:
    middles = np.einsum("nij,nj->ni", poses[:, :3, :3], np.median(shots.samples[..., :3], 1)) + poses[:, :3, 3]
    others = KDTree(middles).query(middles[:free], _NEAREST, distance_upper_bound=_NEAR_M)[1]
    pairs = np.column_stack([np.repeat(np.arange(free), _NEAREST), others.ravel()])
    return pairs[(pairs[:, 1] < len(poses)) & (pairs[:, 0] != pairs[:, 1])]


@compiled
def _surface_terms(
    shots: _Shots, poses: Floats, inverses: Floats, pairs: Ints, reach_m: float
) -> tuple[Floats, Floats]:
    stiffness, pulls = np.zeros((len(pairs), 6, 6)), np.zeros((len(pairs), 6))
    own, other, slope = np.empty(6), np.empty(6), np.empty(6)
    for pair in range(len(pairs)):
        a, b, shared = pairs[pair, 0], pairs[pair, 1], 0
        image, intrinsics = shots.images[b], shots.intrinsics[b]
        map_T_a, map_T_b, b_T_map = poses[a], poses[b], inverses[b]
        for point in shots.samples[a]:
            _placed(map_T_a, point, own)
            column, row, z = project(own[0], own[1], own[2], b_T_map, intrinsics)
            u, v = int(column + 0.5), int(row + 0.5)
            if point[2] == 0 or not (0 <= u < _IMAGE[1] and 0 <= v < _IMAGE[0]) or image[v, u, 2] == 0:
                continue
            _placed(map_T_b, image[v, u], other)
            gap_m = agreement = 0.0
            for axis in range(3):
                slope[3 + axis] = (own[3 + axis] + other[3 + axis]) / 2
                gap_m += slope[3 + axis] * (other[axis] - own[axis])
                agreement += own[3 + axis] * other[3 + axis]
            far2_m2 = max(z, point[2]) ** 2
            scale_m = 1.5 * (reach_m + 0.003 * far2_m2)
            if agreement < 0.8 or abs(gap_m) > scale_m or abs(image[v, u, 2] - z) > 0.1 + 2 * reach_m:
                continue
            for axis in range(3):
                j, k = (axis + 1) % 3, (axis + 2) % 3
                slope[axis] = own[j] * slope[3 + k] - own[k] * slope[3 + j]
            weight, shared = (1 - (gap_m / scale_m) ** 2) ** 2 / (1 + 0.3 * far2_m2) ** 2, shared + 1
            for j in range(6):
                pulls[pair, j] += weight * gap_m * slope[j]
                for k in range(6):
                    stiffness[pair, j, k] += weight * slope[j] * slope[k]
        if shared < _LEAST_SHARED * _SAMPLE:
            stiffness[pair], pulls[pair] = 0, 0
    return stiffness, pulls


@compiled
def _placed(map_T_camera: Floats, oriented: Floats, into: Floats) -> None:
    for axis in range(3):
        r0, r1, r2 = map_T_camera[axis, 0], map_T_camera[axis, 1], map_T_camera[axis, 2]
        into[axis] = r0 * oriented[0] + r1 * oriented[1] + r2 * oriented[2] + map_T_camera[axis, 3]
        into[3 + axis] = r0 * oriented[3] + r1 * oriented[4] + r2 * oriented[5]
