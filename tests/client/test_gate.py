import numpy as np

from scenekb.client.gate import KeyframeGate
from scenekb.geometry.poses import pose_from

TENTH_S = 10**8


def at(x_m):
    return pose_from(np.eye(3), (x_m, 0, 0))


def test_a_moving_camera_passes_a_frame_every_so_far():
    gate = KeyframeGate(distance_m=0.1)
    assert [n for n in range(10) if gate(n * TENTH_S, at(0.03 * n))] == [0, 4, 8]


def test_a_still_camera_goes_on_reporting():
    gate = KeyframeGate(refresh_s=3)
    assert [n for n in range(70) if gate(n * TENTH_S, at(0))] == [0, 30, 60]


def test_two_cameras_that_take_turns_are_gated_each_by_itself():
    gate = KeyframeGate()
    assert [n for n in range(10) if gate(n * TENTH_S, at(n % 2))] == [0, 1]
