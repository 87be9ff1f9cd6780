"""Fusion and cutting on rendered frames. No model takes part."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.cloud import TOUCH_M, cloud_of, components, members_of
from scenekb.ingest.objects.observing import Observer
from scenekb.ingest.objects.patches import Kind
from scenekb.ingest.objects.scan import scan_of
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.objects.surfels import SURFEL
from scenekb.ingest.objects.tracking import recut
from scenekb.ingest.objects.workspace import Workspace
from scenekb.scene.frame import Frame, Keyframe
from scenekb.scene.map_state import MapState
from scenekb.sources.simulator import SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow

CAMERA = Camera(320, 240, 260, 260, 159.5, 119.5)
FROM_ABOVE = pose_from(np.diag([1.0, -1.0, -1.0]), (0, 0, 2))


def shapes_from(frames):
    """Frames that come with masks, even empty ones, are never shown to the detector."""
    work = Workspace(MapState("none"))
    observer = Observer(Context(work.state, None, None), work)
    for number, frame in enumerate(frames, 1):
        masks = np.zeros(frame.color.shape[:2], np.uint16) if frame.masks is None else frame.masks
        observer.observe(Keyframe(number, "d", number, frame.world_T_camera, replace(frame, masks=masks)))
    return [work.pieces[number].shape for number in recut(work, observer.finish(True).fused, set()).shaped]


def kitchen_frames(masks):
    return [frame for _, frame in SimulatedRecording(*small_kitchen(), masks=masks).frames()]


def table_from_above():
    depth_m, color = np.full((240, 320), 2.0, np.float32), np.full((240, 320, 3), (150, 110, 70), np.uint8)
    depth_m[30:210, 40:280] = 1.25
    return Frame(0, color, depth_m, CAMERA, CAMERA, FROM_ABOVE)


def test_links_join_exactly_the_surfels_that_touch():
    surfels = np.zeros(1500, SURFEL)
    surfels["point"] = np.random.default_rng(0).uniform(-0.3, 0.3, (1500, 3))
    _, expected = connected_components(cdist(surfels["point"], surfels["point"]) < TOUCH_M)
    found = components(cloud_of(surfels), np.zeros(1500, np.int64))
    assert [part.tolist() for part in members_of(found)] == [
        np.flatnonzero(expected == n).tolist() for n in np.unique(expected)
    ]


def test_depth_alone_finds_furniture_and_what_stands_on_it_but_no_walls():
    home, _ = small_kitchen()
    shapes = shapes_from(kitchen_frames("none"))
    for name in ("table_1", "mug_1", "mug_2", "trash_can_1"):
        assert max(iou(shape.box, home.thing(name).box) for shape in shapes) > 0.4, name
    assert max(max(shape.box.size) for shape in shapes) < 2


def test_masks_give_one_piece_a_thing_and_keep_identical_chairs_apart():
    home, _ = small_kitchen()
    shapes = [shape for shape in shapes_from(kitchen_frames("labelled")) if shape.name]
    assert sorted(shape.name for shape in shapes) == sorted(thing.label for thing in home.things)
    for chair in home.labelled("chair"):
        assert max(iou(shape.box, chair.box) for shape in shapes) > 0.7


def test_a_sheet_of_paper_is_found_by_colour_and_a_soft_shadow_is_not():
    frame = table_from_above()
    frame.color[80:140, 70:115] = 245
    rows, columns = np.mgrid[:240, :320]
    shade = 1 - 0.55 * np.exp(-((rows - 120) ** 2 + (columns - 210) ** 2) / 40**2)
    (paper,) = [
        s
        for s in shapes_from([replace(frame, color=(frame.color * shade[..., None]).astype(np.uint8))])
        if s.kind is Kind.LYING
    ]
    assert paper.box.size[:2] == pytest.approx((45 * 1.25 / 260, 60 * 1.25 / 260), abs=0.04)


def test_colour_is_read_through_its_own_camera():
    color_camera, color = Camera(640, 480, 450, 450, 319.5, 239.5), np.zeros((480, 640, 3), np.uint8)
    color[:, round(319.5 + 450 * 0.1 / 1.25) :] = 255  # from the depth camera's axis rightwards
    frame = replace(
        table_from_above(), color=color, color_camera=color_camera, color_T_depth=pose_from(np.eye(3), (0.1, 0, 0))
    )
    lightness = scan_of(Keyframe(1, "d", 0, FROM_ABOVE, frame)).lab[120, :, 0]
    assert lightness[155] < 5
    assert lightness[165] > 95


@pytest.mark.parametrize("depth_m", [np.nan, 30.0])
def test_a_frame_with_no_usable_depth_adds_nothing(depth_m):
    assert shapes_from([replace(table_from_above(), depth_m=np.full((240, 320), depth_m, np.float32))]) == []


@pytest.mark.parametrize("side_px", [1, 4, 9, 30])
def test_tiny_images_are_safe(side_px):
    camera = Camera(side_px, side_px, 30, 30, side_px / 2, side_px / 2)
    color, depth_m = np.zeros((side_px, side_px, 3), np.uint8), np.full((side_px, side_px), 2, np.float32)
    assert shapes_from([Frame(0, color, depth_m, camera, camera, FROM_ABOVE)]) == []


def test_an_absurdly_wide_lens_reaches_no_farther_than_any_other():
    camera = Camera(320, 240, 0.01, 0.01, 159.5, 119.5)
    assert shapes_from([replace(table_from_above(), depth_camera=camera)] * 2) == []
