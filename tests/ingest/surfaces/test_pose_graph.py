import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scenekb.geometry.poses import pose_from
from scenekb.ingest.surfaces.pose_graph import first_trust, given_terms, measured_trust, moved
from scenekb.ingest.tuning import ADJUSTMENT

seeds = st.integers(0, 2**32 - 1)


def motions(steps):
    return np.array([pose_from(Rotation.from_rotvec(step[:3]).as_matrix(), step[3:]) for step in steps])


@given(seeds, st.integers(2, 20))
def test_where_no_surface_pulls_the_given_poses_come_back(seed, count):
    random = np.random.default_rng(seed)
    given_poses = motions(random.normal(0, 0.05, (count, 6)).cumsum(0))
    poses = motions(random.normal(0, 0.02, (count, 6))) @ given_poses
    for _ in range(8):
        poses = moved(poses, given_terms(poses, given_poses, first_trust(ADJUSTMENT)))
    assert poses == pytest.approx(given_poses, abs=1e-3)


@given(seeds)
def test_a_localiser_is_trusted_anywhere_and_odometry_only_by_its_steps(seed):
    noise = np.random.default_rng(seed).normal(0, 0.003, (200, 6))
    true = motions(np.linspace(0, (0, 0, 6, 5, 0, 0), 200))
    wandering, drifting = (motions(errors) @ true for errors in (noise, (noise + 0.001).cumsum(0)))
    assert np.isfinite(measured_trust(true, wandering, ADJUSTMENT).anywhere).all()
    assert np.isinf(measured_trust(true, drifting, ADJUSTMENT).anywhere[2:]).all()
