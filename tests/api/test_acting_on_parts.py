"""A robot acts on what a closer look found, in a kitchen whose masks fuse the mugs into the table."""

import base64
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from harness.serving import Served
from scenekb.api.changes import Changes
from scenekb.client.upload import upload
from scenekb.errors import Missing
from scenekb.geometry.box import Box
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import transform
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.inspection import Find, RecordLook, RecordLooks
from scenekb.ingest.details.traces import Trace
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import View
from scenekb.scene.packing import pack
from scenekb.sources.simulator import SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow

HOME, TOUR = small_kitchen()
START = (1.5, -0.4, 0)
TABLE, MUG = (next(thing for thing in HOME.things if thing.label == label) for label in ("table", "mug"))
TRUE_BOXES = {
    "mug": Box((*MUG.box.min[:2], TABLE.surface_z + 0.01), MUG.box.max),
    "table top": Box((*TABLE.box.min[:2], TABLE.surface_z - 0.01), (*TABLE.box.max[:2], TABLE.surface_z + 0.003)),
}


class Fused(SimulatedRecording):
    def frames(self, wanted=None):
        for index, frame in super().frames(wanted):
            table = next(number for number, label in frame.mask_labels.items() if label == "table")
            mugs = [number for number, label in frame.mask_labels.items() if label == "mug"]
            yield index, replace(frame, masks=np.where(np.isin(frame.masks, mugs), table, frame.masks).astype("u2"))


def look_at(keyframe, phrase, embedding):
    """What a faultless mask in this keyframe comes to."""
    frame, (low, high) = keyframe.frame, TRUE_BOXES[phrase]
    points = transform(keyframe.map_T_camera, frame.depth_camera.back_project(frame.depth_m).reshape(-1, 3))
    mask = ((points >= low) & (points <= high)).all(1).reshape(frame.depth_m.shape)
    points, (left, top, width, height) = points[mask.ravel()], cv2.boundingRect(mask.view(np.uint8))
    find = Find(
        label=phrase,
        confidence=0.8,
        box=(box := Box.around(points)),
        footprint_xy=Prism.of_box(box).footprint_xy.tolist(),
        embedding=embedding.tolist(),
        views=[View(keyframe.id, left, top, left + width, top + height)],
        deployments=[keyframe.deployment],
        seen_ns=[keyframe.seen_ns],
        crop=base64.b64encode(cv2.imencode(".jpg", frame.color)[1]),
        trace=base64.b64encode(pack(Trace(points, frame.color[mask], np.zeros(3), 1.0))),
    )
    return RecordLook(phrase=phrase, views="all 4", finds=[find], refuted=[])


@pytest.fixture(scope="module")
def kitchen(client, service_home):
    scene = client.map("kitchen of parts")
    upload(scene, Fused(HOME, TOUR[:11], "labelled"), "run", map_T_world=np.eye(4))
    table = scene.route("table", START)["target"]["id"]
    with Served(client, service_home).store() as store:
        reader, changes = store.reader(scene.name), Changes(store, 60)
        keyframe = reader.keyframe(scene.shape(table)["views"][0]["keyframe"])
        embedding = object_from(reader.record("object", table)).appearance.embedding
        changes.start()
        looks = RecordLooks(looks=[look_at(keyframe, phrase, embedding) for phrase in TRUE_BOXES])
        changes.submit(reader.row, looks, False).result()
        changes.close()
    yield scene
    scene.delete()


def test_a_part_has_points_a_box_and_a_mask(kitchen):
    key, around = kitchen.route("mug", START, look=False)["target"]["id"], MUG.box.grown(0.02)
    points, shape, view = kitchen.points_of(key), kitchen.shape(key), kitchen.view(key)
    assert len(points) == shape["point_count"] > 50 and all(map(around.holds, points["position_m"]))
    assert around.holds(shape["box"]["center"]) and shape["box"]["size_m"][2] == pytest.approx(0.1, abs=0.03)
    mask, depth_mm = (cv2.imdecode(np.frombuffer(view[name], np.uint8), -1) for name in ("mask", "depth_mm"))
    pose = np.array(view["depth_camera"].pop("pose"))
    masked = transform(pose, Camera(**view["depth_camera"]).back_project(depth_mm / 1000)[mask > 0])
    assert len(masked) > 0.9 * len(points) and np.mean(list(map(around.holds, masked))) > 0.95


def test_a_task_object_is_a_goal(kitchen):
    kitchen.set_tasks("tidy", ["plate"])
    key = kitchen.find("plate", tasks="tidy")["matches"][0]["id"]
    plate = next(thing for thing in HOME.things if thing.label == "plate")
    route = kitchen.route(key, START, reach_m=0.8)
    assert route["target"]["id"] == key and plate.footprint.distance(shapely.Point(route["goal"]["position"])) <= 0.8


def test_a_part_is_fetched_and_put_on_a_part(kitchen):
    there = kitchen.route("the mug", START, look=False)
    key = there["target"]["id"]
    assert MUG.footprint.distance(shapely.Point(there["goal"]["position"])) <= 1
    assert key not in {thing["id"] for thing in kitchen.objects()}

    kitchen.report_holding(key, "robot7")
    assert "held by robot7" in kitchen.route("mug", START, look=False)["text"]
    with pytest.raises(Missing, match="held by robot7"):
        kitchen.points_of(key)
    x, y, z = spot = kitchen.route("table top", there["goal"]["position"], put=key, look=False)["spot"]
    clutter = shapely.union_all([thing.footprint for thing in HOME.things if thing.holder == TABLE.id])
    assert (TABLE.footprint - clutter).buffer(-0.06).contains(shapely.Point(x, y))
    assert z == pytest.approx(TABLE.surface_z, abs=0.01)

    kitchen.report_moved(key, spot)
    mug = kitchen.object(key)
    assert mug["label"] == "mug" and mug["position"][:2] == pytest.approx([x, y], abs=0.01)
    assert kitchen.route("mug", START, look=False)["target"]["id"] == mug["id"] and kitchen.crop(mug["id"])
    assert [change["kind"] for change in kitchen.timeline(key)["changes"]][-2:] == ["picked_up", "moved"]
