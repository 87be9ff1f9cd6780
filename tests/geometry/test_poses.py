import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, is_rigid, level, orthonormalize, pose_from, separation, transform

vectors = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)
poses = st.builds(lambda turn, shift: pose_from(Rotation.from_rotvec(turn).as_matrix(), shift), vectors, vectors)
boxes = st.builds(lambda a, b: Box.around(np.array([a, b])), vectors, vectors)


@given(poses, vectors)
def test_the_inverse_takes_a_point_back(pose, point):
    assert transform(invert(pose), transform(pose, point)) == pytest.approx(point, abs=1e-9)


@given(poses, poses, poses)
def test_separation_does_not_depend_on_the_frame(frame, a, b):
    assert separation(frame @ a, frame @ b) == pytest.approx(separation(a, b), abs=1e-4)


@given(vectors.filter(lambda up: np.linalg.norm(up) > 1e-3))
def test_levelling_takes_up_to_z(up):
    map_T_world = level(up)
    assert is_rigid(map_T_world, 1e-9)
    assert transform(map_T_world, up / np.linalg.norm(up)) == pytest.approx([0, 0, 1], abs=1e-9)


def test_a_level_world_is_left_alone():
    assert (level([0, 0, 1]) == np.eye(4)).all()


@given(poses)
def test_mirrors_and_scalings_are_not_rigid_but_drift_is(pose):
    assert not is_rigid(pose @ np.diag([1, 1, -1, 1]))
    assert not is_rigid(pose @ np.diag([1.1, 1.1, 1.1, 1]))
    assert is_rigid(drifted := pose @ np.diag([1.002, 1, 1, 1]))
    assert orthonormalize(drifted) == pytest.approx(pose, abs=1e-9)


@given(st.integers(1, 5), st.floats(0.2, 9))
def test_a_strided_camera_sees_the_same_points(step, depth_m):
    camera, depth = Camera(23, 17, 30.0, 31.0, 11.2, 8.4), np.full((17, 23), depth_m)
    points = camera.strided(step).back_project(depth[::step, ::step])
    assert points == pytest.approx(camera.back_project(depth)[::step, ::step])
    assert camera.project(points)[-1, -1] == pytest.approx([22 // step * step, 16 // step * step])


@given(st.lists(boxes, max_size=8), st.lists(st.tuples(st.integers(0, 9), st.none() | boxes), max_size=20), boxes)
def test_the_index_agrees_with_a_scan_after_any_changes(first, changes, wanted):
    known = {str(number): box for number, box in enumerate(first)}
    index = BoxIndex(known)
    for number, box in changes:
        known[str(number)] = box
        index.put(str(number), box) if box else index.discard(str(number))
    assert index.overlapping(wanted) == sorted(key for key, box in known.items() if box and box.overlaps(wanted))
