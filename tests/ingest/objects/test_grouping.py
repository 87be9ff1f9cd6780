"""From frames that bring their own masks to bodies, with no model run."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenekb.geometry.camera import Camera
from scenekb.ingest.layer import Context
from scenekb.ingest.objects import identity
from scenekb.ingest.objects.merge_tree import _choose
from scenekb.ingest.objects.observer import Observer
from scenekb.ingest.objects.regrouping import Pace, regroup
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.objects.workspace import Workspace
from scenekb.scene.frame import Frame, Keyframe
from scenekb.scene.map_state import MapState
from scenekb.sources.simulator import SimulatedRecording, small_kitchen
from tests.ingest.tabletop import FROM_ABOVE, table_from_above

pytestmark = pytest.mark.slow


def bodies_from(frames):
    work = Workspace(MapState("none"))
    observer = Observer(context := Context(work.state, None, None), work)
    for number, frame in enumerate(frames, 1):
        observer.observe(observer.locate(Keyframe(number, "d", number, frame.world_T_camera, frame)))
    return regroup(context, work, observer.finish(True).fused, Pace(finishing=True, may_study=False)).changed


def test_masks_give_one_body_a_thing_and_keep_identical_chairs_apart():
    home, tour = small_kitchen()
    bodies = bodies_from(frame for _, frame in SimulatedRecording(home, tour, masks="labelled").frames())
    labels = [max(body.looks.supplied, key=body.looks.supplied.get) for body in bodies if body.looks.supplied]
    assert sorted(labels) == sorted(thing.label for thing in home.things)
    for chair in home.labelled("chair"):
        assert max(iou(body.shape.box, chair.box) for body in bodies) > 0.7


def test_a_mask_cuts_a_sheet_from_a_table_of_its_own_colour():
    masks = (table_from_above().depth_m < 2).astype(np.uint16)
    masks[80:140, 70:115] = 2
    bodies = bodies_from([replace(table_from_above(), masks=masks, mask_labels={1: "table", 2: "paper"})] * 3)
    (paper,) = (body for body in bodies if "paper" in body.looks.supplied)
    assert paper.shape.box.size[:2] == pytest.approx((45 * 1.25 / 260, 60 * 1.25 / 260), abs=0.04)


@pytest.mark.parametrize("depth_m", [np.nan, 30.0])
def test_a_frame_with_no_usable_depth_adds_nothing(depth_m):
    assert bodies_from([replace(table_from_above(), depth_m=np.full((240, 320), depth_m, np.float32))]) == []


@pytest.mark.parametrize("side_px", [1, 4, 9, 30])
def test_tiny_images_are_safe(side_px):
    camera = Camera(side_px, side_px, 30, 30, side_px / 2, side_px / 2)
    color, depth_m = np.zeros((side_px, side_px, 3), np.uint8), np.full((side_px, side_px), 2, np.float32)
    assert bodies_from([Frame(0, color, depth_m, camera, camera, FROM_ABOVE)] * 2) == []


def test_an_absurdly_wide_lens_reaches_no_farther_than_any_other():
    camera = Camera(320, 240, 0.01, 0.01, 159.5, 119.5)
    assert bodies_from([replace(table_from_above(), depth_camera=camera)] * 2) == []


@given(st.integers(0, 2**32 - 1))
def test_the_chosen_nodes_are_the_best_that_do_not_overlap(seed):
    random = np.random.default_rng(seed)
    parents = np.array([random.choice([-1, *range(node + 1, 8)]) for node in range(8)])
    worths = random.uniform(-0.3, 1, 8)

    def above(node):
        return set() if parents[node] < 0 else {parents[node]} | above(parents[node])

    sets = (set(nodes) for count in range(9) for nodes in combinations(range(8), count))
    best = max(worths[list(nodes)].sum() for nodes in sets if not any(above(node) & nodes for node in nodes))
    assert worths[list(set(_choose(parents, worths, np.zeros(8, bool))[0]) - {-1})].sum() == pytest.approx(best)


def test_a_number_never_passes_to_what_swallowed_its_body():
    before, one_group = np.array([7] * 5 + [0] * 95), np.zeros(100, int)
    after = identity.numbered(one_group, before, lambda: 8, {})
    assert (set(after), identity.heirs(before, after)) == ({8}, {7: 8})
    halves = identity.numbered((np.arange(100) >= 30).astype(int), np.full(100, 7), lambda: 8, {})
    assert halves.tolist() == [8] * 30 + [7] * 70


def test_a_held_body_does_not_swallow_a_larger_one():
    before = np.array([7] * 2 + [9] * 20)
    labels, fixed = identity.kept_from_swallowing(np.zeros(22, int), before, {0: 7})
    assert np.array_equal(identity.numbered(labels, before, lambda: 99, fixed), before)
