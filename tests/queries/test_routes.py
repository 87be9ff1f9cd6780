import io
import json
import uuid

import numpy as np
import PIL.Image
import pytest
import shapely

from scenekb.errors import InvalidInput, Missing
from scenekb.exchange.ros_map import read_ros_map
from scenekb.geometry.poses import invert, level, pose_from, transform
from scenekb.ingest.space.grid import CELL_M
from scenekb.ingest.space.shapes import outline_of
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes import in_deployment_frame
from tests.floor_plans import office_center, row_of_offices, save_ros_map

FREE = row_of_offices(4, door_cells=(20, 20, 12, 0))  # 1 m, 1 m, 0.6 m and walled up
OBSTACLES = shapely.transform(outline_of(~FREE, np.zeros(2, int)), lambda xy: xy * CELL_M)
START = [*office_center(0) + 0.01, 0]
THINGS = {
    "bed": (*office_center(1), 0.3),
    "toilet": (*office_center(2), 0.3),
    "safe": (*office_center(3), 0.3),
    "picture": (4.32, 1.5, 1.5),  # on the wall between the first two offices, in the second
    "lamp": (*office_center(1), 3.5),
}


@pytest.fixture(scope="module")
def offices(client, cli, tmp_path_factory):
    scene, path = client.map(f"test-{uuid.uuid4().hex[:8]}"), save_ros_map(tmp_path_factory.mktemp("ros"), FREE)
    assert cli("import", path, "--map", scene.name).returncode == 0
    scene.post("occupancy", read_ros_map(path, floor_z=3))
    boxes = {key: {"min": [v - 0.02 for v in at], "max": [v + 0.02 for v in at]} for key, at in THINGS.items()}
    scene.import_objects([{"id": f"the-{key}", "label": key, "box": box} for key, box in boxes.items()])
    yield scene
    scene.delete()


def route(scene, to, start=START, **more):
    return scene.post("route", {"start": start, "to": to, **more})


@pytest.mark.slow
@pytest.mark.parametrize(("thing", "radius_m"), [("bed", 0.1), ("bed", 0.44), ("toilet", 0.24), ("picture", 0.3)])
def test_a_route_keeps_its_distance_and_ends_facing_the_object(offices, thing, radius_m):
    found = route(offices, f"the-{thing}", robot_radius_m=radius_m)
    line, goal = shapely.LineString(found["waypoints"]), found["goal"]
    assert found["status"] == "found" and found["length_m"] == pytest.approx(line.length, abs=0.01)
    assert line.distance(OBSTACLES) >= radius_m
    assert found["waypoints"][0] == pytest.approx(START) and found["waypoints"][-1] == goal["position"]
    dx, dy, _ = np.subtract(THINGS[thing], goal["position"])
    assert goal["yaw_rad"] == pytest.approx(np.arctan2(dy, dx), abs=0.01)
    assert radius_m < np.hypot(dx, dy) < radius_m + 0.4
    assert goal["position"][0] > 4.3 and line.length < 6.5 + abs(dx) + THINGS[thing][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("to", "more", "why"),
    [
        ("the-toilet", {"robot_radius_m": 0.31}, "wide enough"),
        ("the-safe", {}, "wide enough"),
        ("the-picture", {"robot_radius_m": 0.55}, "wide enough"),  # though the robot could stand behind its wall
        ("the-lamp", {}, "another floor"),
        ("the-bed", {"start": [-9, 0, 0]}, "The start"),
        ("the-bed", {"start": [4.22, 2, 0]}, "The start"),
    ],
)
def test_unreachable_is_an_answer(offices, to, more, why):
    found = route(offices, to, **more)
    assert (found["status"], found["waypoints"], found["goal"]) == ("unreachable", [], None) and why in found["text"]


@pytest.mark.slow
def test_a_robot_can_leave_a_wall_and_drive_upstairs(offices):
    assert route(offices, "the-bed", start=[0.25, 2, 0])["status"] == "found"
    assert route(offices, "the-lamp", start=[*START[:2], 2.9])["goal"]["position"][2] == 3


@pytest.mark.slow
def test_the_command_takes_names_and_descriptions(offices, cli):
    def run(to):
        return json.loads(cli("route", to, "--from", "2,2", "--map", offices.name, "--json").stdout)

    bedroom = run("Bedroom")
    assert bedroom["target"]["label"] == "bedroom" and 4.3 < bedroom["goal"]["position"][0] < 8.3
    assert run("toilet")["target"]["id"] == "the-toilet"
    assert run("giraffe")["status"] == "not_found"
    refused = cli("route", "bed", "--from", "here", "--map", offices.name)
    assert refused.returncode and "X,Y" in refused.stderr


@pytest.mark.slow
def test_a_match_has_its_room_and_a_goal(offices):
    [match] = offices.find("picture")["matches"]
    assert match["room"]["label"] == "bedroom" and match["goal"] == route(offices, "the-picture")["goal"]


@pytest.mark.slow
def test_a_route_in_a_deployments_own_frame(offices):
    map_T_world = pose_from(np.eye(3), (5, -2, 1)) @ level((0, 1, 0))
    offices.put("deployments/y-up", {"map_T_world": map_T_world.tolist()})
    start = transform(invert(map_T_world), np.array(START)).tolist()
    own, plain = route(offices, "the-bed", start, deployment="y-up"), route(offices, "the-bed")
    assert transform(map_T_world, np.array(own["waypoints"])) == pytest.approx(np.array(plain["waypoints"]), abs=0.002)
    assert own["goal"]["position"] == own["waypoints"][-1]
    with pytest.raises(Missing, match="y-up"):
        route(offices, "the-bed", deployment="nobody")


@pytest.mark.slow
def test_the_floor_plan_shows_both_floors(offices):
    picture = np.asarray(PIL.Image.open(io.BytesIO(offices.get("floor-plan"))))
    left, right = np.split(picture, 2, axis=1)
    assert len(np.unique(picture.reshape(-1, 3)[::50], axis=0)) > 8 and (left != right).any()


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"width": 7}, {"data": "bm90IHpsaWI="}, {"resolution_m": 5}])
def test_a_refused_grid_leaves_no_map(scene, tmp_path, change):
    with pytest.raises(InvalidInput):
        scene.post("occupancy", read_ros_map(save_ros_map(tmp_path, FREE)) | change)
    with pytest.raises(Missing):
        scene.get()


def test_a_goal_in_a_turned_frame():
    map_T_world = pose_from([[0, -1, 0], [1, 0, 0], [0, 0, 1]], (10, 0, 0))
    goal = in_deployment_frame(GoalPose(position=(10, 2, 0), yaw_rad=np.pi), map_T_world)
    assert goal.position == (2, 0, 0) and goal.yaw_rad == pytest.approx(np.pi / 2, abs=1e-3)
