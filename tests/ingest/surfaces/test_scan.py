from dataclasses import replace

import cv2
import numpy as np
import pytest

from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, pose_from
from scenekb.ingest.surfaces.scan import noise_per_m2, scan_of
from scenekb.ingest.surfaces.sightings import roll_deg
from scenekb.sources.simulator import look_at
from tests.ingest.tabletop import FROM_ABOVE, table_from_above

pytestmark = pytest.mark.slow


def test_colour_is_read_through_its_own_camera():
    color_camera, color = Camera(640, 480, 450, 450, 319.5, 239.5), np.zeros((480, 640, 3), np.uint8)
    color[:, round(319.5 + 450 * 0.1 / 1.25) :] = 255  # from the depth camera's axis rightwards
    frame = replace(
        table_from_above(), color=color, color_camera=color_camera, color_T_depth=pose_from(np.eye(3), (0.1, 0, 0))
    )
    lightness = scan_of(frame, FROM_ABOVE).lab[120, :, 0]
    assert lightness[155] < 5
    assert lightness[165] > 95


def test_a_stereo_cameras_blotches_are_measured_and_smoothed_but_edges_stay():
    frame = table_from_above()
    blotches = cv2.resize(np.random.default_rng(0).normal(size=(60, 80)), (320, 240))
    noisy_m = (frame.depth_m + 0.008 * frame.depth_m**2 * blotches / blotches.std()).astype(np.float32)
    assert noise_per_m2(noisy_m) == pytest.approx(0.008, rel=0.25)
    scan = scan_of(replace(frame, depth_m=noisy_m), FROM_ABOVE)
    assert scan.normals[40:200, 50:270, 2].mean() > 0.97
    assert np.abs(scan.depth_m - frame.depth_m)[scan.depth_m > 0].max() < 0.1


def test_a_camera_on_its_side_is_turned_so_that_up_is_up():
    upright = look_at((0, 0, 1), (1, 0, 1))
    # Its right is the upright camera's up, so the ceiling is at the right of its image.
    on_its_side = upright @ pose_from([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    ceiling = np.array([[0, 1], [0, 1]])
    assert roll_deg(invert(upright)) == pytest.approx(0)
    assert np.rot90(ceiling, round(roll_deg(invert(on_its_side)) / 90)).tolist() == [[1, 1], [0, 0]]
