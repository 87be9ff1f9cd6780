import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scenekb.geometry.oriented_box import OrientedBox
from scenekb.geometry.poses import pose_from
from scenekb.queries.open_set_metrics import open_set_metrics


def cube(x, side=1.0, yaw_deg=0):
    return OrientedBox(
        pose_from(Rotation.from_euler("z", yaw_deg, degrees=True).as_matrix(), (x, 0, 0)), np.full(3, side)
    )


@pytest.mark.parametrize(
    ("other", "iou"),
    [(cube(0), 1), (cube(0.5), 1 / 3), (cube(1), 0), (cube(0, 0.5), 1 / 8), (cube(0, 1, 45), 0.5**0.5)],
)
def test_iou_of_known_pairs(other, iou):
    assert cube(0).iou(other) == pytest.approx(iou)


@given(st.integers(0, 2**32 - 1))
def test_iou_agrees_with_sampling(seed):
    random = np.random.default_rng(seed)
    a, b = (
        OrientedBox(
            pose_from(Rotation.random(rng=random).as_matrix(), random.random(3) / 2), random.uniform(0.5, 1.5, 3)
        )
        for _ in range(2)
    )
    in_a = random.uniform(-0.5, 0.5, (20_000, 3)) * a.size_m @ a.map_T_box[:3, :3].T + a.center
    shared_m3 = (np.abs((in_a - b.center) @ b.map_T_box[:3, :3]) <= b.size_m / 2).all(1).mean() * a.size_m.prod()
    assert a.iou(b) == pytest.approx(shared_m3 / (a.size_m.prod() + b.size_m.prod() - shared_m3), abs=0.02)


def test_a_worked_example():
    estimates = [cube(0), cube(11, side=4), cube(20), cube(30), cube(40)]
    similarities = np.array([[0.30, 0], [0.29, 0], [0.28, 0], [0.2, 0], [0, 0.3]])
    # Recall takes the first two for task 0, an exact hit and a loose one. Precision also takes the third, and the last.
    metrics = open_set_metrics(estimates, similarities, [[cube(0), cube(10)], [cube(50)]])
    assert dict(metrics.strict) == pytest.approx({"osR": 1 / 3, "osP": 1 / 4, "F1": 2 / 7})
    assert dict(metrics.relaxed) == pytest.approx({"osR": 2 / 3, "osP": 2 / 4, "F1": 4 / 7})
    assert (metrics.IoU, metrics.objects) == (pytest.approx((1 + 1 / 64) / 3), 5)


def test_boxes_that_barely_overlap_are_no_hit():
    assert open_set_metrics([cube(0.95)], np.ones((1, 1)), [[cube(0)]]).relaxed.F1 == 0


def test_a_true_box_is_hit_only_once():
    assert open_set_metrics([cube(0), cube(0.1)], np.ones((2, 1)), [[cube(0)]]).strict.osP == 0.5


def test_no_estimates_score_zero():
    assert open_set_metrics([], np.empty((0, 1)), [[cube(0)]]).relaxed.F1 == 0
