"""Adjusts all the poses of a run together, so that a loop's error is spread over the way round it.

Keyframes that overlap pull one another's surfaces together, point to plane. The given poses hold what surfaces do not
fix. Only the sightings' small depth images are read.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.camera import Camera
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.scan import orient, project
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.tuning import ADJUSTMENT, Adjustment

_SAMPLE = 500  # points of a keyframe
_IMAGE = 60, 80  # rows and columns
_NEXT = 4  # keyframes
_NEAREST = 40
_NEAR_M = 2.0  # between the middles of what two keyframes see
_LEAST_SHARED = 0.08


class _Shots(NamedTuple):
    """Each row is a keyframe. Points and their normals are in its camera's frame."""

    images: Floats  # n x rows x columns x 6; depth is 0 where there is none
    intrinsics: Floats
    samples: Floats  # n x _SAMPLE x 6


class Terms(NamedTuple):
    """Each holds one keyframe to another, or to the map if that is -1."""

    pairs: Ints
    stiffness: Floats  # n x 6 x 6, against a turn and then a shift of the first, in the map frame
    pulls: Floats  # n x 6


def adjusted(
    run: Sequence[Sighting],
    given: Floats,
    fixed: Sequence[Sighting],
    is_restless: bool,
    tuning: Adjustment = ADJUSTMENT,
) -> Floats:
    """map_T_camera for each of the run. `given` has those that it came with; `fixed` are the sightings around it."""
    shots = _Shots(*map(np.array, zip(*map(_shot_of, [*run, *fixed]), strict=True)))
    poses = np.linalg.inv([sighting.lens.depth_T_map for sighting in [*run, *fixed]])
    # With a loop still open, surfaces of its two ends would be paired wrongly.
    for reach_m in tuning.chain_reaches_m:
        steps = [(row, row + ahead) for ahead in range(1, _NEXT + 1) for row in range(len(run) - ahead)]
        poses = _step(shots, poses, np.reshape(steps, (-1, 2)), reach_m, given, is_restless, tuning)
    for reach_m in tuning.loop_reaches_m:
        poses = _step(shots, poses, _neighbours(shots, poses, len(run)), reach_m, given, is_restless, tuning)
    return poses[: len(run)]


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


def _step(
    shots: _Shots, poses: Floats, pairs: Ints, reach_m: float, given: Floats, is_restless: bool, tuning: Adjustment
) -> Floats:
    free = len(given)
    stiffness, pulls = _surface_terms(shots, poses, np.linalg.inv(poses), pairs, reach_m)
    scale = 1 / (_SAMPLE * tuning.surface_m**2)
    terms = [Terms(np.where(pairs < free, pairs, -1), stiffness * scale, pulls * scale)]
    terms += _given_terms(poses[:free], given, is_restless, tuning)
    moves = _solved(Terms(*map(np.concatenate, zip(*terms, strict=True))), free)
    motions = np.tile(np.eye(4), (len(poses), 1, 1))
    turns, centers = Rotation.from_rotvec(moves[:, :3]), poses[:free, :3, 3]
    motions[:free, :3, :3] = turns.as_matrix()
    motions[:free, :3, 3] = centers + np.cross(moves[:, :3], centers) + moves[:, 3:] - turns.apply(centers)
    return motions @ poses


def _given_terms(poses: Floats, given: Floats, is_restless: bool, tuning: Adjustment) -> list[Terms]:
    """Odometry is right from one keyframe to the next, and at its start. A localiser is right on average."""
    corrections, rows, centers = poses @ np.linalg.inv(given), np.arange(len(given)), poses[:, :3, 3]
    anywhere = np.tile([tuning.tilt_rad, tuning.tilt_rad, np.inf, np.inf, np.inf, np.inf], (len(given), 1))
    if is_restless:
        anywhere[:] = np.repeat([tuning.wander_rad, tuning.wander_m], 3)
    else:
        anywhere[0] = np.repeat([tuning.step_rad, tuning.step_m], 3)
    turns_rad = (Rotation.from_matrix(given[1:, :3, :3]) * Rotation.from_matrix(given[:-1, :3, :3]).inv()).magnitude()
    steps = np.column_stack([turns_rad, np.linalg.norm(np.diff(given[:, :3, 3], axis=0), axis=1)])
    least = (tuning.wander_rad, tuning.wander_m) if is_restless else (tuning.step_rad, tuning.step_m)
    between = corrections[1:] @ np.linalg.inv(corrections[:-1])
    return [
        _held(np.column_stack([rows, np.full_like(rows, -1)]), corrections, centers, anywhere),
        _held(
            np.column_stack([rows[1:], rows[:-1]]), between, centers[1:], np.repeat(least + tuning.slip * steps, 3, 1)
        ),
    ]


def _held(pairs: Ints, errors: Floats, centers: Floats, deviations: Floats) -> Terms:
    """Each of the `errors` ought to move nothing. It is measured at its centre."""
    shifts_m = np.einsum("nij,nj->ni", errors[:, :3, :3], centers) + errors[:, :3, 3] - centers
    gaps = np.column_stack([Rotation.from_matrix(errors[:, :3, :3]).as_rotvec(), shifts_m]) / deviations
    slopes = np.tile(np.eye(6), (len(pairs), 1, 1))
    slopes[:, 3:, :3] = np.cross(centers[:, None], np.eye(3))
    slopes /= deviations[:, :, None]
    return Terms(pairs, slopes.swapaxes(1, 2) @ slopes, -np.einsum("nij,ni->nj", slopes, gaps))


def _solved(terms: Terms, free: int) -> Floats:
    rows, sides = np.nonzero(terms.pairs >= 0)
    ends = sparse.csr_array((1.0 - 2 * sides, (rows, terms.pairs[rows, sides])), (len(terms.pairs), free))
    spread, count = sparse.kron(ends, sparse.eye_array(6), "csr"), len(terms.pairs)
    stiffness = sparse.bsr_array((terms.stiffness, np.arange(count), np.arange(count + 1)))
    return spsolve((spread.T @ stiffness @ spread).tocsc(), spread.T @ terms.pulls.ravel()).reshape(-1, 6)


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
