"""Points, oriented boxes and views, against the simulator's truth."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
import trimesh
from scipy.spatial.transform import Rotation

from scenekb.client.upload import upload
from scenekb.errors import InvalidInput, Missing
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from, transform
from scenekb.sources.simulator import Sensor, SimulatedRecording, small_kitchen
from tests.inventory import DRILL

pytestmark = pytest.mark.slow

HOME, TOUR = small_kitchen()
KITCHEN = SimulatedRecording(HOME, TOUR, "labelled", Sensor(depth_noise=1))
# Far from the origin, as a georeferenced map is, and with Y up in the robot's own frame.
MAP_T_HOME = pose_from(Rotation.from_euler("z", 30, degrees=True).as_matrix(), (400_000, 5_000_000, 0))
WORLD_T_HOME = pose_from(Rotation.from_euler("xz", [90, 130], degrees=True).as_matrix(), (7, -3, 2))
HOME_T_WORLD = np.linalg.inv(WORLD_T_HOME)


@pytest.fixture(scope="module")
def kitchen(client):
    scene = client.map("grasped kitchen")
    upload(scene, replace(KITCHEN, world_T_home=WORLD_T_HOME), "run", map_T_world=MAP_T_HOME @ HOME_T_WORLD)
    yield scene
    scene.delete()


def mapped(scene, label):
    """An object's id, and the true thing."""
    match = scene.find(label)["matches"][0]
    center = transform(np.linalg.inv(MAP_T_HOME), np.mean([match["box"]["min"], match["box"]["max"]], 0))
    return match["id"], min(HOME.things, key=lambda thing: np.linalg.norm(thing.box.center - center))


def image(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)


def share_on(thing, points):
    is_over = shapely.contains_xy(thing.footprint.buffer(0.02), points[:, :2])
    return np.mean(is_over & (np.abs(points[:, 2] - thing.box.center[2]) < thing.box.size[2] / 2 + 0.02))


@pytest.mark.parametrize("label", ["mug", "table", "refrigerator"])
def test_points_box_and_mask_are_the_true_things(kitchen, label):
    key, thing = mapped(kitchen, label)
    in_map, points = kitchen.points_of(key), kitchen.points_of(key, deployment="run")
    in_home = transform(HOME_T_WORLD, points["position_m"])
    assert share_on(thing, in_home) > 0.97
    assert in_map["position_m"] == pytest.approx(transform(MAP_T_HOME, in_home), abs=1e-3, rel=0)

    shape = kitchen.shape(key, deployment="run")
    box, shown = shape["box"], [view["shown"] for view in shape["views"]]
    in_box = Rotation.from_quat(box["rotation_xyzw"]).apply(points["position_m"] - box["center"], inverse=True)
    assert shape["point_count"] == len(points) and (np.abs(in_box) <= np.array(box["size_m"]) / 2).all()
    assert box["size_m"][0] * box["size_m"][1] < 1.3 * thing.footprint.oriented_envelope.buffer(0.01).area
    assert box["size_m"][2] == pytest.approx(thing.box.size[2], abs=0.1) and 0 < len(shown) <= 3 and shown[0] > 0.25

    view = kitchen.view(key, deployment="run")
    mask, depth_m, camera = image(view["mask"]) > 0, image(view["depth_mm"]) / 1000, dict(view["depth_camera"])
    home_T_camera = HOME_T_WORLD @ camera.pop("pose")
    assert view["keyframe"] == shape["views"][0]["keyframe"]
    assert share_on(thing, transform(home_T_camera, Camera(**camera).back_project(depth_m)[mask])) > 0.95
    index = int(np.argmin([np.linalg.norm(pose - home_T_camera) for pose in TOUR]))
    _, frame = next(KITCHEN.frames(lambda _, pose: np.allclose(pose, TOUR[index])))
    true = (frame.masks == np.bincount(frame.masks[mask]).argmax()) & (depth_m > 0)
    assert (true & mask).sum() / (true | mask).sum() > 0.8
    assert np.median(points["rgb"], 0) == pytest.approx(np.median(image(view["color"])[mask], 0)[::-1], abs=40)


def test_a_task_object_has_points_and_views(kitchen):
    kitchen.set_tasks("chores", ["refrigerator"])
    task_object = kitchen.find("refrigerator", tasks="chores")["matches"][0]["id"]
    points = transform(HOME_T_WORLD, kitchen.points_of(task_object, deployment="run")["position_m"])
    assert len(points) > 500 and share_on(mapped(kitchen, "refrigerator")[1], points) > 0.97
    assert image(kitchen.view(task_object)["mask"]).any()


def test_points_follow_edits_and_reports(kitchen):
    (table, _), (mug, _) = mapped(kitchen, "table"), mapped(kitchen, "mug")
    counts = {key: len(kitchen.points_of(key)) for key in (table, mug)}
    edit = kitchen.merge(table, [mug])
    assert len(kitchen.points_of(table)) == len(kitchen.points_of(mug)) >= sum(counts.values())
    kitchen.undo(edit["id"])
    before, edit = {thing["id"] for thing in kitchen.objects()}, kitchen.split(table)
    (half,) = {thing["id"] for thing in kitchen.objects()} - before
    assert len(kitchen.points_of(table)) + len(kitchen.points_of(half)) == pytest.approx(counts[table], rel=0.02)
    assert kitchen.shape(half)["views"]
    kitchen.undo(edit["id"])
    edit = kitchen.report_holding(mug, "robot7")
    with pytest.raises(Missing, match="held by robot7"):
        kitchen.points_of(mug)
    kitchen.undo(edit["id"])


def test_a_spot_is_on_the_true_surface_and_clear_of_what_the_map_does_not_list(kitchen):
    (table_id, table), (mug, _) = mapped(kitchen, "table"), mapped(kitchen, "mug")
    others = [match["id"] for match in kitchen.ask("what is on the table?")["matches"] if match["id"] != mug]
    edits = [kitchen.dismiss(key) for key in others]
    clutter = shapely.union_all([thing.footprint for thing in HOME.things if thing.holder == table.id])
    route = kitchen.route(table_id, transform(MAP_T_HOME, np.array([1.2, 0.2, 0])), put=mug)
    x, y, z = transform(np.linalg.inv(MAP_T_HOME), np.array(route["spot"]))
    assert len(others) >= 3 and z == pytest.approx(table.surface_z, abs=0.005)
    assert (table.footprint - clutter).buffer(-0.1).contains(shapely.Point(x, y))
    for edit in edits:
        kitchen.undo(edit["id"])


def test_what_has_no_points_says_why(kitchen, scene):
    scene.import_objects([DRILL])
    for ask in scene.points_of, scene.shape, scene.view:
        with pytest.raises(Missing, match="imported as a box"):
            ask("drill")
        with pytest.raises(Missing, match="no object, part or task object"):
            ask("saw")
    with pytest.raises(Missing, match="no view"):
        kitchen.view(mapped(kitchen, "mug")[0], keyframe=-1)
    with pytest.raises(InvalidInput, match="all at once"):
        scene.get("points", id="drill", after=3)


def test_the_command_writes_files_that_other_tools_read(kitchen, cli, tmp_path):
    key, _ = mapped(kitchen, "mug")
    done = cli("shape", key, "--map", kitchen.name, "--views", 1, "--output", tmp_path / "mug", "--json")
    (seen,), cloud = json.loads(done.stdout)["views"], trimesh.load(tmp_path / "mug/points.ply")
    points, stem = kitchen.points_of(key), tmp_path / f"mug/view-{seen['keyframe']}"
    assert np.array_equal(cloud.vertices, points["position_m"]) and np.array_equal(cloud.colors[:, :3], points["rgb"])
    assert (
        cv2.imread(f"{stem}-mask.png").any()
        and "fx" in json.loads(stem.with_suffix(".json").read_text())["color_camera"]
    )
