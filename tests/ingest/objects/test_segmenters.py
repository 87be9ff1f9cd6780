import numpy as np
import pytest

from scenekb.geometry.poses import invert, pose_from
from scenekb.ingest.objects.segmenters import roll_deg, turned_back
from scenekb.sources.simulator import look_at


def box_of(image):
    rows, columns = np.nonzero(image)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize("turns", range(4))
def test_a_box_in_a_turned_image_comes_back_to_its_pixels(turns):
    image = np.zeros((30, 50), bool)
    image[4:9, 11:40] = True
    turned = np.rot90(image, turns)
    assert turned_back(box_of(turned), turned.shape, turns) == box_of(image)


def test_a_camera_on_its_side_is_turned_so_that_up_is_up():
    upright = look_at((0, 0, 1), (1, 0, 1))
    # Its right is the upright camera's up, so the ceiling is at the right of its image.
    on_its_side = upright @ pose_from([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    ceiling = np.array([[0, 1], [0, 1]])
    assert roll_deg(invert(upright)) == pytest.approx(0)
    assert np.rot90(ceiling, round(roll_deg(invert(on_its_side)) / 90)).tolist() == [[1, 1], [0, 0]]
