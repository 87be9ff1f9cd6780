import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from scenekb.geometry.box import Box
from scenekb.ingest.objects.shapes import footprint_of, trimmed
from scenekb.ingest.objects.sizes import SizePrior, size_ranges
from scenekb.perception.label_lists import built_in_labels


def grid(x0, y0, x1, y1):
    return np.mgrid[x0:x1:0.02, y0:y1:0.02].reshape(2, -1).T


def test_a_footprint_follows_an_l_shape():
    footprint = shapely.Polygon(footprint_of(np.concatenate([grid(0, 0, 3, 0.6), grid(0, 0, 0.6, 2.5)])))
    assert not footprint.contains(shapely.Point(1.4, 1.3))
    assert footprint.area == pytest.approx(3 * 0.6 + 1.9 * 0.6, rel=0.15)


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 3)), min_size=1, max_size=30))
def test_any_points_have_a_valid_footprint_round_them(points):
    footprint = shapely.Polygon(footprint_of(np.array(points)))
    assert footprint.is_valid
    assert footprint.area > 0
    assert max(footprint.distance(shapely.points(points))) < 0.06


def test_depth_that_bleeds_past_an_edge_does_not_stretch_a_box():
    points = np.random.default_rng(0).random((1000, 3))
    points[:3, 0] = 2, 3, 4
    kept, box = trimmed(points)
    assert box.max[0] < 1.02
    assert kept[:, 0].max() < 1


def test_size_tells_a_row_of_books_from_a_bookshelf():
    prior = SizePrior(["books", "bookshelf", "a label of the user's own"])
    row, shelf = Box((0, 0, 1), (0.9, 0.25, 1.3)), Box((0, 0, 0), (0.9, 0.3, 1.9))
    for floor_z in (0, np.nan):
        assert (prior.logits(row, floor_z) < 0).tolist() == [False, True, False]
        assert (prior.logits(shelf, floor_z) < 0).tolist() == [True, False, False]


def test_every_size_belongs_to_a_label_of_the_vocabulary():
    assert set(size_ranges()) <= set(built_in_labels())
