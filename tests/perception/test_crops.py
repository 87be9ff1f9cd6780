import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scenekb.perception.crops import object_crop, surroundings_crop

COLOR = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
spans = st.lists(st.floats(-300, 300), min_size=2, max_size=2).map(sorted)


@given(spans, spans, st.floats(-180, 180))
def test_any_box_gives_a_crop_and_wider_surroundings(columns, rows, roll_deg):
    box_px = (columns[0], rows[0], columns[1], rows[1])
    assert 0 < object_crop(COLOR, box_px, roll_deg).size <= surroundings_crop(COLOR, box_px, roll_deg).size


def test_a_camera_on_its_side_gives_the_same_crop():
    turned_clockwise = np.rot90(COLOR, -1)
    assert np.array_equal(
        object_crop(turned_clockwise, (70, 40, 100, 100), 80), object_crop(COLOR, (40, 20, 100, 50), 0)
    )


def test_a_mask_travels_with_the_pixels_and_leaves_them_alone():
    crop = object_crop(COLOR, (40, 20, 100, 50), 90, COLOR[..., 0] > 128)
    assert np.array_equal(crop[..., :3], object_crop(COLOR, (40, 20, 100, 50), 90))
    assert np.array_equal(crop[..., 3] > 0, crop[..., 0] > 128)
