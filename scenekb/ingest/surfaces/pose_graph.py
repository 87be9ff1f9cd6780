"""Poses held to one another by springs: those that the given poses make, and where all of them come to rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.tuning import Adjustment


class Terms(NamedTuple):
    """Each holds one pose to another, or to the map if that is -1."""

    pairs: Ints
    stiffness: Floats  # n x 6 x 6, against a turn and then a shift of the first, in the map frame
    pulls: Floats  # n x 6


class Trust(NamedTuple):
    """The given poses' standard deviations, in turns and then shifts."""

    by_step: Floats
    anywhere: Floats


def first_trust(tuning: Adjustment) -> Trust:
    return Trust(np.full(6, tuning.loose_step), np.array([tuning.tilt_rad] * 2 + [np.inf] * 4))


def measured_trust(poses: Floats, given: Floats, tuning: Adjustment) -> Trust:
    """Odometry is right from one step to the next, and at its start. A localiser is right on average."""
    errors, slips = _errors(poses, given)
    # Not their spread: a steady bias is an error too, and trusting the steps would open the loop again.
    by_step = np.hypot(tuning.least_step, tuning.doubt * np.sqrt(np.mean(slips**2, 0)))
    anywhere = first_trust(tuning).anywhere
    if np.mean(np.diff(errors, axis=0) ** 2) > tuning.restless * errors.var(0).mean():
        anywhere = np.hypot(tuning.least_step, tuning.wander * errors.std(0))
    return Trust(by_step, anywhere)


def given_terms(poses: Floats, given: Floats, trust: Trust) -> list[Terms]:
    (errors, slips), rows, centers = _errors(poses, given), np.arange(len(given)), poses[:, :3, 3]
    anywhere = np.tile(trust.anywhere, (len(given), 1))
    anywhere[0] = np.where(np.isinf(trust.anywhere), trust.by_step, trust.anywhere)
    return [
        _held(np.column_stack([rows, np.full_like(rows, -1)]), errors, centers, anywhere),
        _held(np.column_stack([rows[1:], rows[:-1]]), slips, centers[1:], np.tile(trust.by_step, (len(slips), 1))),
    ]


def _errors(poses: Floats, given: Floats) -> tuple[Floats, Floats]:
    """Of each given pose, and of each step."""
    corrections, centers = poses @ np.linalg.inv(given), poses[:, :3, 3]
    slips = _gaps(corrections[1:] @ np.linalg.inv(corrections[:-1]), centers[1:])
    turns = (Rotation.from_matrix(poses[1:, :3, :3]) * Rotation.from_matrix(poses[:-1, :3, :3]).inv()).as_rotvec()
    # Wheels and gyroscopes overstate or understate every step by one share, which is taken out.
    for columns, steps in ((slice(2, 3), turns[:, 2:]), (slice(3, 6), np.diff(centers, axis=0))):
        slips[:, columns] -= steps * (steps * slips[:, columns]).sum() / ((steps**2).sum() + 1)
    return _gaps(corrections, centers), slips


def _gaps(motions: Floats, centers: Floats) -> Floats:
    """Each motion as a turn, and the shift that it gives its centre."""
    shifts_m = np.einsum("nij,nj->ni", motions[:, :3, :3], centers) + motions[:, :3, 3] - centers
    return np.column_stack([Rotation.from_matrix(motions[:, :3, :3]).as_rotvec(), shifts_m])


def _held(pairs: Ints, gaps: Floats, centers: Floats, deviations: Floats) -> Terms:
    slopes = np.tile(np.eye(6), (len(pairs), 1, 1))
    slopes[:, 3:, :3] = np.cross(centers[:, None], np.eye(3))
    slopes /= deviations[:, :, None]
    return Terms(pairs, slopes.swapaxes(1, 2) @ slopes, -np.einsum("nij,ni->nj", slopes, gaps / deviations))


def moved(poses: Floats, terms: Sequence[Terms]) -> Floats:
    """One Gauss-Newton step."""
    pairs, stiffness, pulls = map(np.concatenate, zip(*terms, strict=True))
    rows, sides = np.nonzero(pairs >= 0)
    ends = sparse.csr_array((1.0 - 2 * sides, (rows, pairs[rows, sides])), (len(pairs), len(poses)))
    spread = sparse.kron(ends, sparse.eye_array(6), "csr")
    blocks = sparse.bsr_array((stiffness, np.arange(len(pairs)), np.arange(len(pairs) + 1)))
    moves = spsolve((spread.T @ blocks @ spread).tocsc(), spread.T @ pulls.ravel()).reshape(-1, 6)
    result = poses.copy()
    result[:, :3, :3] = Rotation.from_rotvec(moves[:, :3]).as_matrix() @ poses[:, :3, :3]
    result[:, :3, 3] += np.cross(moves[:, :3], poses[:, :3, 3]) + moves[:, 3:]
    return result
