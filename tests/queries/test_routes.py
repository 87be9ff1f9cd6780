import io
import json
import uuid

import numpy as np
import PIL.Image
import pytest
import shapely
from scipy.spatial.distance import pdist

from harness.floor_plans import office_center, row_of_offices, save_ros_map
from scenekb.errors import InvalidInput, Missing
from scenekb.exchange.ros_map import read_ros_map
from scenekb.exchange.ros_map_export import cells_of
from scenekb.geometry.poses import invert, level, pose_from, transform
from scenekb.ingest.space.grid import CELL_M, cell_of
from scenekb.ingest.space.shapes import outline_of
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes import in_deployment_frame
from tests.inventory import thing

FREE = row_of_offices(4, door_cells=(20, 20, 12, 0))  # 1 m, 1 m, 0.6 m and walled up
OBSTACLES = shapely.transform(outline_of(~FREE, np.zeros(2, int)), lambda xy: xy * CELL_M)
START = [*office_center(0) + 0.01, 0]
THINGS = {
    "bed": (*office_center(1), 0.3),
    "toilet": (*office_center(2), 0.3),
    "safe": (*office_center(3), 0.3),
    "picture": (4.32, 1.5, 1.5),  # on the wall between the first two offices, in the second
    "towel": (9.35, 3.2, 0.3),  # a metre inside the narrow door
    "lamp": (*office_center(1), 3.5),
}


@pytest.fixture(scope="module")
def offices(client, cli, tmp_path_factory):
    scene, path = client.map(f"test-{uuid.uuid4().hex[:8]}"), save_ros_map(tmp_path_factory.mktemp("ros"), FREE)
    assert cli("import", path, "--map", scene.name).returncode == 0
    scene.post("occupancy", read_ros_map(path, floor_z=3))
    boxes = {key: {"min": [v - 0.02 for v in at], "max": [v + 0.02 for v in at]} for key, at in THINGS.items()}
    scene.import_objects([{"id": f"the-{key}", "label": key, "box": box} for key, box in boxes.items()])
    scene.import_objects(
        [
            thing("desk", "desk", (2.7, 3.5, 0), (4.1, 4.15, 0.7)),
            thing("crate", "crate", (3.2, 3.5, 0.7), (4.1, 4.1, 1)),
            thing("tray", "tray", (3.5, 3.6, 1), (3.778, 3.878, 1.03)),
        ]
    )
    yield scene
    scene.delete()


def route(scene, to, start=START, **more):
    return scene.post("route", {"start": start, "to": to, **more})


@pytest.mark.slow
@pytest.mark.parametrize(("name", "radius_m"), [("bed", 0.1), ("bed", 0.44), ("toilet", 0.24), ("picture", 0.3)])
def test_a_route_keeps_its_distance_and_ends_facing_the_object(offices, name, radius_m):
    found = route(offices, f"the-{name}", robot_radius_m=radius_m)
    line, goal = shapely.LineString(found["waypoints"]), found["goal"]
    assert found["status"] == "found" and found["length_m"] == pytest.approx(line.length, abs=0.01)
    assert line.distance(OBSTACLES) >= radius_m
    assert found["waypoints"][0] == pytest.approx(START) and found["waypoints"][-1] == goal["position"]
    dx, dy, _ = np.subtract(THINGS[name], goal["position"])
    assert goal["yaw_rad"] == pytest.approx(np.arctan2(dy, dx), abs=0.01)
    assert radius_m < np.hypot(dx, dy) < radius_m + 0.4
    assert goal["position"][0] > 4.3 and line.length < 6.5 + abs(dx) + THINGS[name][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("to", "more", "why"),
    [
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
def test_a_goal_is_in_reach_with_no_wall_between_or_there_is_none(offices):
    found = offices.route("the-bed", START, reach_m=0.6)
    goals = np.array([goal["position"][:2] for goal in found["goals"]])
    assert len(goals) >= 3 and found["goal"] == found["goals"][0] and pdist(goals).min() >= 0.39
    assert (np.linalg.norm(goals - THINGS["bed"][:2], axis=1) <= 0.63).all() and found["distance_m"] <= 0.6
    # A robot that is too wide for the door sees the towel through it.
    short, long = (offices.route("the-towel", START, robot_radius_m=0.31, reach_m=reach_m) for reach_m in (1, 2))
    assert (short["status"], short["goal"], short["waypoints"]) == ("out_of_reach", None, [])
    assert short["nearest"]["position"][1] > 4.3 and 1 < short["distance_m"] < 2 and long["status"] == "found"
    walled_up = offices.route("the-safe", START, reach_m=5)
    assert walled_up["status"] == "unreachable" and walled_up["nearest"]
    with pytest.raises(InvalidInput, match="centre"):
        offices.route("the-bed", START, reach_m=0.2)


@pytest.mark.slow
def test_a_spot_is_free_on_the_holder_and_in_reach(offices):
    found = offices.route("desk", START, put="the-toilet", reach_m=0.7)
    x, y, z = found["spot"]
    assert 2.82 <= x <= 3.08 and 3.62 <= y <= 4.03 and z == 0.7
    assert np.hypot(*np.subtract(found["goal"]["position"][:2], (x, y))) <= 0.7
    assert offices.route("desk", START, put="crate")["goal"] is None


@pytest.mark.slow
def test_a_tight_spot_is_the_roomiest_and_not_the_nearest(offices):
    x, y, _ = offices.route("desk", START, put="tray")["spot"]
    assert min(x - 2.7, 3.2 - x, y - 3.5, 4.15 - y) > 0.235  # 0.22 would do


@pytest.mark.slow
def test_a_spot_is_clear_of_what_was_put_down_whichever_holder_its_edge_leads_to(offices):
    pieces = ("top", "cupboard")
    offices.import_objects([thing(key, "counter", (0.5, 3.5, 0), (1.5, 4.15, 0.9)) for key in pieces])
    first = offices.route("top", START, put="the-toilet")["spot"]
    report = offices.report_moved("the-toilet", first)
    try:
        for holder in pieces:
            assert np.linalg.norm(np.subtract(offices.route(holder, START, put="the-towel")["spot"], first)) > 0.07
    finally:
        offices.undo(report["id"])
        for key in pieces:
            offices.dismiss(key)


@pytest.mark.slow
def test_a_plan_gives_each_thing_a_spot_of_its_own(offices):
    started = offices.start_plan("put the towel and the picture on the desk", start=START, reach_m=2, inspect=False)
    steps = offices.wait_for_plan(started["id"])["steps"]
    first, second = (step["route"]["spot"] for step in steps if step["action"] == "place")
    assert np.linalg.norm(np.subtract(first, second)) > 0.07


@pytest.mark.slow
def test_routes_go_round_keep_outs_which_a_map_for_nav2_has_too(offices, cli, tmp_path):
    mask = np.ones_like(FREE)
    mask[50:80, 80:108] = False
    path = save_ros_map(tmp_path, mask).rename(tmp_path / "keepout_mask.yaml")
    assert "keep out 2.1 m2" in cli("import", path, "--map", offices.name).stderr
    around = offices.route("the-bed", START, robot_radius_m=0.2)
    assert shapely.LineString(around["waypoints"]).distance(shapely.box(2.5, 4, 4, 5.4)) >= 0.2
    assert "keep-out" in offices.route("the-bed", (3, 5, 0))["text"]
    assert cli("export", "-o", tmp_path / "out.yaml", "--floor", "f1", "--map", offices.name).returncode == 0
    cut = cli("edit", "keep-out", "--at", "3,5", "--at", "3.01,7", "--map", offices.name).stdout.split()[0]
    assert offices.route("the-bed", START, robot_radius_m=0.2)["status"] == "unreachable"
    offices.undo(cut)
    offices.undo(offices.edits()[-1]["id"])
    saved, kept_out = (cells_of(read_ros_map(tmp_path / name)).T for name in ("out.yaml", "out_keepout.yaml"))
    x, y = -cell_of(np.add(read_ros_map(tmp_path / "out.yaml")["origin"][:2], 0.01))
    window = np.s_[x : x + FREE.shape[0], y : y + FREE.shape[1]]
    assert np.array_equal(kept_out[window] == 0, mask)
    assert FREE[saved[window] == 0].all() and (saved[window] == 0).sum() > 0.95 * FREE.sum()


@pytest.mark.slow
def test_a_route_takes_a_lift_and_stairs_only_when_asked(offices):
    stairs = offices.join_floors("stairs", [(2, 6, 0), (2, 5, 3)])
    assert offices.route("the-lamp", START)["status"] == "unreachable"
    lift = offices.join_floors("lift", [(15, 5, 0), (15, 5, 3)], "east lift")
    by_lift, by_stairs = (offices.route("the-lamp", START, stairs=can) for can in (False, True))
    for made in stairs, lift:
        offices.undo(made["id"])
    [ride] = by_lift["transfers"]
    assert by_lift["waypoints"][ride["waypoint"] :][:2] == [[15, 5, 0], [15, 5, 3]] and "east lift" in by_lift["text"]
    assert by_stairs["transfers"][0]["edit"] == stairs["id"] and by_stairs["length_m"] < by_lift["length_m"] - 15
    assert by_lift["goal"]["position"][2] == 3
    downstairs = [point for point in by_stairs["waypoints"] if point[2] == 0]
    assert shapely.LineString(downstairs).distance(OBSTACLES) >= 0.25, "its stop is too near the wall to stand on"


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
