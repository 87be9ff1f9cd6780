import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from scenekb.ingest.segments.cloud import cloud_of, members_of, pairs_within
from scenekb.ingest.segments.cut import cut
from scenekb.ingest.segments.evidence import evidence_of
from scenekb.ingest.segments.ground import ground_z
from scenekb.ingest.segments.studies import GRID, Mask, Origin, Studies, Study
from scenekb.ingest.surfaces.surfels import SURFEL
from scenekb.ingest.tuning import CUT
from scenekb.scene.map_state import MapState

pytestmark = pytest.mark.slow

SEEDS = st.integers(0, 2**32 - 1)


def sheet(x=(0, 1), y=(0, 1), z=0.0):
    points = np.mgrid[x[0] : x[1] : 0.02, y[0] : y[1] : 0.02].reshape(2, -1).T
    surfels = np.zeros(len(points), SURFEL)
    surfels["point"][:, :2], surfels["point"][:, 2], surfels["normal"], surfels["support"] = points, z, (0, 0, 1), 3
    return surfels


def patches_of(surfels):
    cloud = cloud_of(surfels)
    labels = cut(cloud, np.zeros(len(cloud.links), np.float32), np.zeros(len(surfels), np.int32))
    return cloud, labels, evidence_of(cloud, surfels["support"].copy(), labels, [])


@given(SEEDS)
def test_links_join_exactly_the_points_that_touch(seed):
    points = np.random.default_rng(seed).uniform(-0.3, 0.3, (500, 3)).astype(np.float32)
    assert {tuple(sorted(pair)) for pair in pairs_within(points, 0.05, 50).tolist()} == KDTree(points).query_pairs(0.05)


@given(SEEDS)
def test_patches_are_connected_and_small_and_never_cross_a_fence(seed):
    surfels, random = sheet(), np.random.default_rng(seed)
    surfels["lab"] = random.normal(50, 2, (len(surfels), 3))
    cloud, fences = cloud_of(surfels), (surfels["point"] @ random.normal(size=3) > 0).astype(np.int32)
    labels = cut(cloud, np.zeros(len(cloud.links), np.float32), fences)
    inner = cloud.links[labels[cloud.links[:, 0]] == labels[cloud.links[:, 1]]]
    parts = connected_components(coo_array((np.ones(len(inner)), inner.T), (len(labels),) * 2), directed=False)[1]
    for members in members_of(labels):
        assert len(set(fences[members])) == len(set(parts[members])) == 1
        assert np.ptp(cloud.points[members], axis=0).max() < 1.5 * CUT.longest_m


def test_a_mask_cuts_a_surface_that_has_no_edge_of_its_own():
    cloud = cloud_of(surfels := sheet((0, 0.3), (0, 0.3)))
    inside, fences = (np.abs(cloud.points[:, :2] - 0.15) < 0.06).all(1), np.zeros(len(surfels), np.int32)
    parted = (inside[cloud.links[:, 0]] != inside[cloud.links[:, 1]]).astype(np.float32)
    assert cut(cloud, 0 * parted, fences).max() == 0
    labels = cut(cloud, parted, fences)
    assert np.array_equal(labels == labels[inside][0], inside)


@given(SEEDS)
def test_the_evidence_of_a_union_is_the_sum_of_its_parts(seed):
    surfels, random = np.concatenate([sheet(), sheet((0.2, 0.6), (0.2, 0.6), 0.03)]), np.random.default_rng(seed)
    cloud, labels, patches = patches_of(surfels)
    unions = np.unique(random.integers(4, size=labels.max() + 1), return_inverse=True)[1]
    merged, direct = patches.merged(unions), evidence_of(cloud, surfels["support"].copy(), unions[labels], [])
    for name in ("sums", "lows", "highs"):
        assert getattr(merged, name) == pytest.approx(getattr(direct, name))
    by_pair = [sorted(np.hstack([own.pairs, own.contacts]).round(3).tolist()) for own in (merged, direct)]
    assert by_pair[0] == by_pair[1]


def test_the_ground_is_the_lowest_level_surface_even_beside_a_far_larger_table():
    _, _, patches = patches_of(
        np.concatenate([sheet((0, 4), (0, 3), 0.75), sheet((-0.5, 0), (0, 3)), sheet((4, 4.5), (0, 3))])
    )
    assert ground_z(patches) == pytest.approx(0, abs=0.01)


@given(SEEDS, st.integers(0, 20))
def test_overlapping_masks_are_stored_exactly(seed, count):
    planes, state = np.random.default_rng(seed).random((count, 8, 8)) < 0.4, MapState("none")
    planes = planes.repeat(GRID // 8, 1).repeat(GRID // 8, 2)
    Studies(state).put(1, Study.of(planes, [Mask(Origin.PROMPTED, 0.9, None)] * count, None))
    study = Studies(state).get(1)
    assert np.array_equal(study.members[study.atoms].transpose(2, 0, 1), planes)
