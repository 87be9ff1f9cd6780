from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from scenekb.errors import InvalidInput, Missing
from scenekb.geometry.poses import is_rigid, pose_from, separation, transform
from scenekb.sources.simulator import Sensor, SimulatedRecording, Walk, generate_home, look_at, plan_tour, small_kitchen
from scenekb.sources.simulator.catalog import CATALOG
from scenekb.sources.simulator.tour import ROBOT_RADIUS_M

SMALL = Sensor(width=96)


@pytest.fixture(scope="module")
def kitchen():
    return SimulatedRecording(*small_kitchen(), masks="labelled", sensor=SMALL)


def first_frame(recording):
    return next(recording.frames())[1]


def world_points(frame):
    return transform(frame.world_T_camera, frame.depth_camera.back_project(frame.depth_m))


def test_a_seed_fixes_the_home_and_seeds_differ_in_layout():
    assert generate_home(5, rooms=2) == generate_home(5, rooms=2)
    assert len({tuple(room.bounds for room in generate_home(seed, rooms=2).rooms) for seed in range(3)}) == 3


@pytest.mark.parametrize("seed, rooms", [(0, 1), (1, 4), pytest.param(2, 14, marks=pytest.mark.slow)])
def test_a_home_is_sound_and_its_tour_hits_nothing(seed, rooms):
    home = generate_home(seed, rooms)
    graph = nx.Graph(doorway.rooms for doorway in home.doorways)
    graph.add_nodes_from(room.id for room in home.rooms)
    assert len(graph) == rooms and nx.is_connected(graph)
    assert not any(a.outline.intersects(b.outline) for a, b in combinations(home.rooms, 2))
    assert {"trash can", "kitchen island", "refrigerator", "mug"} <= {thing.label for thing in home.things}
    for thing in home.things:
        assert home.room_of(thing).outline.contains(thing.footprint)
        if thing.holder:
            assert home.thing(thing.holder).footprint.contains(thing.footprint.centroid)
            assert thing.box.min[2] == pytest.approx(home.thing(thing.holder).surface_z)

    tour = plan_tour(home, seed)
    path = shapely.LineString([pose[:2, 3] for pose in tour])
    assert all(map(is_rigid, tour))
    assert path.distance(home.obstacles) >= ROBOT_RADIUS_M
    assert all(path.intersects(room.outline) for room in home.rooms)


@pytest.mark.slow
def test_a_tour_sees_every_thing_and_a_partial_tour_stays_in_its_room():
    home = generate_home(3, rooms=3)
    recording = SimulatedRecording(home, plan_tour(home), sensor=Sensor(width=160))
    seen = set().union(*map(recording.visible, range(recording.frame_count)))
    assert seen == {thing.id for thing in home.things}
    room = home.rooms[1]
    assert all(room.outline.contains(shapely.Point(pose[:2, 3])) for pose in plan_tour(home, rooms=[room.id]))


def test_the_hard_cases_are_there(kitchen):
    home = kitchen.home
    assert home.thing("fork_1").footprint.intersects(home.thing("knife_1").footprint)
    assert {("book_3", "ON", "book_2"), ("book_2", "ON", "book_1"), ("mug_1", "ON", "table_1")} <= set(home.relations)
    left, right = home.labelled("chair")
    assert left.color == right.color and 0 < left.footprint.distance(right.footprint) < 0.1


def test_depth_masks_and_poses_agree_with_the_true_boxes_in_any_world(kitchen):
    world_T_home = pose_from(Rotation.from_euler("xz", (115, 40), degrees=True).as_matrix(), (3, -2, 1))
    recording = replace(kitchen, world_T_home=world_T_home)
    labels = set()
    for _, frame in recording.frames():
        points = transform(np.linalg.inv(world_T_home), world_points(frame))
        assert np.isfinite(points).all()
        assert points[..., 2].min() > -1e-3
        for number, label in frame.mask_labels.items():
            boxes, inside = (
                np.array([t.box.grown(1e-3) for t in kitchen.home.labelled(label)]),
                points[frame.masks == number],
            )
            assert any((inside >= low).all() and (inside <= high).all() for low, high in boxes)
            labels.add(label)
    assert labels == {thing.label for thing in kitchen.home.things}
    assert np.allclose(recording.up_world, world_T_home[:3, :3] @ (0, 0, 1))


def test_a_thing_shows_its_colour(kitchen):
    frame = first_frame(replace(kitchen, home=kitchen.home.adding("backpack", on="table_1", color="red")))
    (number,) = (number for number, label in frame.mask_labels.items() if label == "backpack")
    red, green, blue = np.median(frame.color[frame.masks == number], axis=0)
    assert red > 2 * max(green, blue)


@pytest.mark.slow
@pytest.mark.parametrize("label", CATALOG)
def test_every_kind_of_thing_renders(kitchen, label):
    home = replace(kitchen.home, things=()).adding(label, xy=(0, 0))
    pose = look_at((0.3, 1.4, 1.0), home.things[0].box.center)
    assert list(SimulatedRecording(home, [pose], sensor=Sensor(width=160)).visible(0)) == [home.things[0].id]


def test_masks_and_labels_are_given_only_when_asked_for_and_then_declared(kitchen):
    plain, unlabelled = replace(kitchen, masks="none"), replace(kitchen, masks="unlabelled")
    assert first_frame(plain).masks is None and plain.notes == ["The scene is generated."]
    assert first_frame(unlabelled).masks.any() and not first_frame(unlabelled).mask_labels
    assert "masks" in unlabelled.notes[1] and "labels" in kitchen.notes[1]


def test_noise_is_of_the_stated_size_and_does_not_depend_on_which_frames_are_wanted(kitchen):
    noisy = replace(kitchen, sensor=replace(SMALL, depth_noise=1, pose_noise_m=0.01))
    exact, frames = first_frame(kitchen), dict(noisy.frames())
    near = exact.depth_m < 1.2
    assert 0.002 < np.nanstd((frames[0].depth_m - exact.depth_m)[near]) < 0.004
    assert np.isnan(frames[0].depth_m).any()
    assert 0.01 < np.mean([separation(f.world_T_camera, kitchen.tour[i])[0] for i, f in frames.items()]) < 0.025
    ((index, frame),) = noisy.frames(lambda timestamp_ns, _: timestamp_ns == frames[7].timestamp_ns)
    assert index == 7 and np.array_equal(frame.depth_m, frames[7].depth_m, equal_nan=True)


def test_identity_follows_the_content(kitchen):
    others = [
        replace(kitchen, home=kitchen.home.without("mug_1")),
        replace(kitchen, tour=kitchen.tour[1:]),
        replace(kitchen, start_ns=1),
    ]
    assert SimulatedRecording(*small_kitchen(), masks="labelled", sensor=SMALL).identity == kitchen.identity
    assert len({recording.identity for recording in [kitchen, *others]}) == 4


def test_what_a_thing_holds_moves_and_goes_with_it(kitchen):
    home = kitchen.home
    moved = home.moving("table_1", xy=(0.5, 0.4), turn_deg=90)
    assert moved.thing("book_3").position == pytest.approx((0.45, -0.1, 0.83))
    assert moved.relations == home.relations and moved.thing("chair_1") == home.thing("chair_1")
    assert {thing.label for thing in home.without("table_1").things} == {"chair", "refrigerator", "trash can"}
    shelved = home.moving("mug_1", on="refrigerator_1").thing("mug_1")
    assert (shelved.holder, shelved.box.min[2]) == ("refrigerator_1", 1.75)
    assert home.adding("mug").things[-1].footprint.distance(home.obstacles) > 0.3


def test_a_person_hides_things_only_while_walking_by(kitchen):
    walked = replace(kitchen, walks=[Walk((-1.9, -0.2), (-1.0, -0.2), range(10, 13))])
    assert walked.visible(11)["refrigerator_1"] < 0.9 * kitchen.visible(11)["refrigerator_1"]
    assert "passer_by" in walked.visible(11) and walked.visible(13) == kitchen.visible(13)


def test_mistakes_are_named(kitchen):
    with pytest.raises(InvalidInput, match="no 'piano'"):
        kitchen.home.adding("piano")
    with pytest.raises(Missing, match="mug_9"):
        kitchen.home.without("mug_9")
    with pytest.raises(InvalidInput, match="moves with it"):
        kitchen.home.moving("table_1", on="book_2")
    with pytest.raises(InvalidInput, match="rooms"):
        generate_home(0, rooms=0)
    with pytest.raises(InvalidInput, match="room_7"):
        plan_tour(kitchen.home, rooms=["room_7"])
    home = generate_home(0, rooms=2)
    with pytest.raises(InvalidInput, match="block the way"):
        plan_tour(home.adding("wardrobe", xy=home.doorways[0].center_xy))
