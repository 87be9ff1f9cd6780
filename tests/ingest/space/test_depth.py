"""From depth images to floors, free space and rooms."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from harness.floor_plans import nodes_of, outlines_of, room_f1
from harness.offline import OfflineMap
from scenekb.geometry.poses import level, pose_from, transform
from scenekb.ingest.space.grid import FREE, OCCUPIED, Tile, cell_of
from scenekb.ingest.space.layer import SpaceLayer
from scenekb.ingest.space.tile_store import TileStore
from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, look_at, plan_tour, small_kitchen

pytestmark = pytest.mark.slow


def film(home, tour):
    return [frame for _, frame in SimulatedRecording(home, tour, sensor=Sensor(width=128, depth_noise=1)).frames()]


def moved(frames, pose_of):
    return [replace(frame, world_T_camera=pose_of(n) @ frame.world_T_camera) for n, frame in enumerate(frames)]


def raised(z):
    return pose_from(np.eye(3), (0, 0, z))


def cell_at(site, xy):
    [floor] = nodes_of(site, "Floor")
    tile = Tile.at(floor, cell_of(xy))
    return TileStore(site.state, "cells").get(tile)[tuple(cell_of(xy) - tile.corner)] & (FREE | OCCUPIED)


@pytest.fixture(scope="module")
def home():
    return generate_home(207, rooms=2)


@pytest.fixture(scope="module")
def frames(home):
    return film(home, plan_tour(home, 207)[::2])


@pytest.fixture(scope="module")
def mapped(frames, models):
    return OfflineMap(models, (SpaceLayer,)).add(frames)


def test_rooms_and_the_floor_are_found(mapped, home):
    assert room_f1(outlines_of(mapped.site).values(), home) > 0.9
    assert [floor["position"][2] for floor in nodes_of(mapped.site, "Floor").values()] == pytest.approx([0], abs=0.03)


def test_no_place_claims_more_clearance_than_it_has(mapped, home):
    places = nodes_of(mapped.site, "Place").values()
    assert len(places) > 10
    for place in places:
        assert shapely.Point(place["position"][:2]).distance(home.obstacles) >= place["clearance_m"] - 0.03


def test_few_images_give_most_places_an_appearance(mapped, frames):
    state, places = mapped.site.state, nodes_of(mapped.site, "Place")
    looks = state.records("place_appearance")
    assert {key for kind, key in mapped.vectors if kind == "place"} == looks.keys() <= places.keys()
    assert len(looks) > 0.8 * len(places) and len(state.records("view")) < len(frames) / 2


def test_a_view_does_not_reach_through_a_wall(mapped, home):
    state, [door] = mapped.site.state, home.doorways
    views = {room: set() for room in outlines_of(mapped.site)}
    for key, place in nodes_of(mapped.site, "Place").items():
        along, across = np.roll(np.abs(np.subtract(place["position"][:2], door.center_xy)), door.along)
        if along > 1.5 and across < 1.5:  # just behind the wall that the rooms share
            views[state.graph.sources(key, "CONTAINS", "Room")[0]].update(state.record("place_views", key, ()))
    first, second = views.values()
    assert first and second and not first & second


def test_a_restart_at_every_checkpoint_changes_nothing(mapped, frames, models):
    restarted = OfflineMap(models, (SpaceLayer,)).add(frames, restart_at_checkpoints=True)
    assert restarted.records == mapped.records
    assert restarted.site.state.graph.nodes == mapped.site.state.graph.nodes
    assert restarted.site.state.graph.edges == mapped.site.state.graph.edges


@pytest.mark.parametrize("turn_deg", [(-90, 0, 0), (19, -19, 40)], ids=["y-up", "tilted"])
def test_the_worlds_axes_do_not_change_the_rooms(mapped, frames, models, turn_deg):
    world_T_home = pose_from(Rotation.from_euler("xyz", turn_deg, degrees=True).as_matrix(), (3.01, -7.02, 1.03))
    map_T_world = level(world_T_home[:3, 2])
    site = OfflineMap(models, (SpaceLayer,)).add(moved(frames, lambda _: world_T_home), map_T_world).site

    def carried(xy):
        return transform(map_T_world @ world_T_home, np.pad(xy, ((0, 0), (0, 1))))[:, :2]

    found = outlines_of(site).values()
    assert len(found) == len(outlines_of(mapped.site))
    for outline in shapely.transform(list(outlines_of(mapped.site).values()), carried):
        assert max((outline & other).area / (outline | other).area for other in found) > 0.93


def test_slow_drift_in_height_makes_no_floor_and_no_obstacle(frames, home, models, caplog):
    drifting = moved(frames, lambda n: raised(0.5 * n / len(frames)))
    site = OfflineMap(models, (SpaceLayer,)).add(drifting).site
    assert len(nodes_of(site, "Floor")) == 1 and room_f1(outlines_of(site).values(), home) > 0.9
    assert np.mean([cell_at(site, frame.world_T_camera[:2, 3]) == FREE for frame in frames]) > 0.95
    assert "drifted" in caplog.text


def test_a_second_storey_is_a_second_floor_with_its_own_rooms(frames, models):
    offline = OfflineMap(models, (SpaceLayer,)).add(frames)
    upstairs = outlines_of(offline.site)
    offline.add(moved(frames, lambda _: raised(-2.8)), deployment="d2")
    floors = nodes_of(offline.site, "Floor")
    assert {floor["label"]: round(floor["position"][2], 1) for floor in floors.values()} == {
        "floor 1": -2.8,
        "floor 2": 0,
    }
    assert [len(offline.site.state.graph.targets(floor, "CONTAINS")) for floor in floors] == [2, 2]
    assert upstairs.items() <= outlines_of(offline.site).items()


def test_a_table_top_that_is_seen_first_is_not_taken_for_the_floor(models):
    home, tour = small_kitchen()
    x, y, _ = home.thing("table_1").box.center
    close_ups = [
        look_at((x + dx, y + dy, 1.2), (x + dx, y + dy + 0.01, 0)) for dx in (-0.4, 0, 0.4) for dy in (-0.15, 0.15)
    ]
    offline = OfflineMap(models, (SpaceLayer,)).add(film(home, close_ups))
    assert all(floor["position"][2] < 0.1 for floor in nodes_of(offline.site, "Floor").values())
    site = offline.add(film(home, tour)).site
    assert [floor["position"][2] for floor in nodes_of(site, "Floor").values()] == pytest.approx([0], abs=0.03)
    assert cell_at(site, (x, y)) == OCCUPIED and cell_at(site, (x + 30, y)) == 0


def test_space_that_is_seen_to_be_free_again_becomes_free(mapped, frames, home, models):
    place = max(nodes_of(mapped.site, "Place").values(), key=lambda place: place["clearance_m"])
    xy = np.array(place["position"][:2])
    around = [look_at((*xy + step, 1.35), (*xy, 0.2)) for step in 0.8 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])]
    offline = OfflineMap(models, (SpaceLayer,)).add(film(home, around))
    assert cell_at(offline.site, xy) == FREE
    assert cell_at(offline.add(film(home.adding("backpack", xy=tuple(xy)), around)).site, xy) == OCCUPIED
    assert cell_at(offline.add(film(home, around)).site, xy) == FREE


def test_frames_without_depth_add_nothing(frames, models):
    blind = [replace(frame, depth_m=np.full_like(frame.depth_m, np.nan)) for frame in frames[:3]]
    offline = OfflineMap(models, (SpaceLayer,)).add(blind)
    assert not offline.site.state.graph.nodes and not offline.keyframes


def test_corrected_poses_move_the_rooms_and_keep_their_ids(frames, models):
    offline = OfflineMap(models, (SpaceLayer,)).add(frames[::2])
    site = offline.site
    before, floors, views = outlines_of(site), nodes_of(site, "Floor").keys(), site.state.records("view").keys()
    offline.remap(lambda _: pose_from(np.eye(3), (0.5, 0, 0.4)))
    assert outlines_of(site).keys() == before.keys() and nodes_of(site, "Floor").keys() == floors
    for room, outline in outlines_of(site).items():
        assert outline.centroid.x - before[room].centroid.x == pytest.approx(0.5, abs=0.1)
        assert nodes_of(site, "Room")[room]["position"][2] == pytest.approx(0.4, abs=0.03)
    assert site.state.records("view").keys() == views and site.state.records("place_appearance")

    offline.remap(removed_deployment="d1")
    assert not site.state.graph.nodes and not offline.vectors
    assert not {kind for kind, _ in offline.records} & {"voxels", "cells", "view", "places", "room"}
