import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenekb.geometry.oriented_box import OrientedBox
from scenekb.geometry.poses import pose_from, transform


def faces(size_m, axes):
    """Points on those faces of a box that look along these of its axes, with 2 mm of noise."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-0.5, 0.5, (len(axes), 600, 3))
    for face, axis in zip(points, axes, strict=True):
        face[:, axis] = 0.5
    return points.reshape(-1, 3) * size_m + rng.normal(0, 0.002, (600 * len(axes), 3))


@pytest.mark.parametrize("yaw_deg", [0, 27, 45, 118])
@pytest.mark.parametrize("seen", [(0, 1, 2), (0, 1), (0, 2)], ids=["three faces", "two sides", "a side and the top"])
def test_an_upright_thing_gets_its_own_box_from_the_faces_that_were_seen(yaw_deg, seen):
    true = OrientedBox(
        pose_from(Rotation.from_euler("z", yaw_deg, degrees=True).as_matrix(), (5e5, 2, 1)), np.array([0.8, 0.5, 1.2])
    )
    points = transform(true.map_T_box, faces(true.size_m, seen))
    box = OrientedBox.around(points)
    assert box.iou(true) > 0.9 and box.size_m == pytest.approx(true.size_m, abs=0.03) and box.map_T_box[2, 2] == 1
    assert all(map(box.contains, points))


def test_a_leaning_board_gets_a_leaning_box():
    true = OrientedBox(
        pose_from(Rotation.from_euler("yz", [60, 20], degrees=True).as_matrix()), np.array([1, 0.4, 0.03])
    )
    box = OrientedBox.around(transform(true.map_T_box, faces(true.size_m, (0, 1, 2))))
    assert box.size_m == pytest.approx(true.size_m, abs=0.025) and np.linalg.det(box.map_T_box) == pytest.approx(1)


@pytest.mark.parametrize("points", [[(1, 2, 3)], [(0, 0, 0), (1, 1, 1)]])
def test_a_point_or_a_line_has_a_box(points):
    assert all(map(OrientedBox.around(np.array(points, float)).contains, points))
