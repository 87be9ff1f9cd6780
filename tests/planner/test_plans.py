import base64
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from scenekb.client.upload import placement, send_frame, upload
from scenekb.errors import Forbidden, InvalidInput, Missing
from scenekb.geometry.box import Box
from scenekb.geometry.poses import pose_from, transform
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.inspection import Find, RecordLook, RecordLooks
from scenekb.planner.llm.client import Llm
from scenekb.planner.llm.dialect import Dialect
from scenekb.scene.frame_codec import encode_frame
from scenekb.scene.objects import View
from scenekb.scene.packing import pack
from scenekb.sources.simulator import SimulatedRecording, generate_home, plan_tour, small_kitchen
from tests.inventory import WORKBENCH, thing
from tests.planner.serving import ended, planned, says, until, watching

pytestmark = pytest.mark.slow

HOME = generate_home(3, rooms=2)
KITCHEN, UNVISITED = sorted(HOME.rooms, key=lambda room: room.kind != "kitchen")
TOUR = plan_tour(HOME, 3, rooms=[KITCHEN.id], step_m=0.6, turn_deg=40)
START = [*TOUR[0][:2, 3].tolist(), 0]
FRIDGE = thing("fridge", "refrigerator", (3, 0, 0), (3.7, 0.7, 1.8))


@pytest.fixture(autouse=True)
def without_an_llm(host):
    host.using()


@pytest.fixture(scope="module")
def kitchen(host):
    scene = host.using().client.map("planned kitchen")
    upload(scene, SimulatedRecording(HOME, TOUR, masks="labelled"), "tour")
    return scene


def truth_of(match):
    return min(
        HOME.things,
        key=lambda true: math.dist(true.box.min, match["box"]["min"]) + math.dist(true.box.max, match["box"]["max"]),
    )


@pytest.mark.parametrize(
    ("task", "label"),
    [
        ("Find a trash can", "trash can"),
        ("Find the kitchen island", "kitchen island"),
        ("I just bought ice cream, where should I put it?", "refrigerator"),
        ("I just bought vegetables and milk, what should I do?", "refrigerator"),
    ],
)
def test_bimosgs_tasks_lead_to_the_right_object(kitchen, task, label):
    plan = planned(kitchen, task, start=START)
    assert plan["status"] == "found" and {truth_of(match).label for match in plan["matches"]} == {label}
    (step,) = plan["steps"]
    stand = shapely.Point(step["goal"]["position"][:2])
    assert step["route"]["status"] == "found" and step["route"]["goal"] == step["goal"]
    assert stand.distance(truth_of(plan["matches"][0]).footprint) < 1.5 and stand.distance(HOME.obstacles) > 0.2
    assert not any(event["kind"] == "inspected" for event in plan["events"])


def test_each_route_starts_where_the_last_ended(kitchen):
    first, second = planned(kitchen, "put the apple in the refrigerator", start=START)["steps"]
    assert [(step["action"], step["target"]["label"]) for step in (first, second)] == [
        ("pick", "apple"),
        ("place", "refrigerator"),
    ]
    assert second["route"]["waypoints"][0] == pytest.approx(first["goal"]["position"])


def test_poses_come_in_the_robots_own_frame(kitchen):
    map_T_world = pose_from(Rotation.from_euler("xz", [90, 40], degrees=True).as_matrix(), (5, -2, 1))
    kitchen.put("deployments/other", placement((0, 1, 0), False, map_T_world))
    own_start = (map_T_world[:3, :3].T @ (START - map_T_world[:3, 3])).tolist()
    (own,) = planned(kitchen, "find the trash can", start=own_start, deployment="other")["steps"]
    (plain,) = planned(kitchen, "find the trash can", start=START)["steps"]
    for key in (lambda step: [step["goal"]["position"]]), (lambda step: step["route"]["waypoints"]):
        assert transform(map_T_world, np.array(key(own))) == pytest.approx(np.array(key(plain)), abs=0.01)


def test_with_nothing_found_it_says_where_to_look(kitchen):
    plan = planned(kitchen, "find the toaster", inspect=False)
    assert (plan["status"], plan["matches"], plan["steps"]) == ("not_found", [], [])
    kinds = [place["kind"] for place in plan["look"]]
    assert kinds[0] == "vicinity" and kinds[-1] == "frontier" and kinds == sorted(kinds, reverse=True)
    assert any(word in plan["look"][0]["text"] for word in ("stove", "counter", "island", "microwave"))
    frontiers = shapely.MultiPoint([place["position"][:2] for place in plan["look"] if place["kind"] == "frontier"])
    assert frontiers.distance(UNVISITED.outline) < 0.5


def test_a_plan_made_before_ingest_ends_when_its_object_is_seen(scene):
    plan = watching(scene, "I bought ice cream, where should it go?")
    recording = SimulatedRecording(*small_kitchen(), masks="labelled")
    scene.put("deployments/robot", placement(recording.up_world, False, None))
    for index, frame in recording.frames():
        send_frame(scene, "robot", str(index), encode_frame(frame))
        revision = scene.post("deployments/robot/settle")["revision"]
        plan = until(scene, plan, lambda now, wanted=revision: now["revision"] >= wanted)
        assert (plan["status"] == "found") == bool(scene.find("refrigerator")["matches"])
        if plan["status"] == "found":
            break
    assert plan["matches"][0]["label"] == "refrigerator" and index < recording.frame_count - 1


def test_a_plan_survives_a_restart_and_streams_what_was_missed(host, scene):
    scene.import_objects(WORKBENCH)
    plan = watching(scene, "where does milk go?")
    host.restart()
    with host.client._http.stream(
        "GET", f"{scene.path}/plans/{plan['id']}/events", headers={"Last-Event-ID": "1"}
    ) as got:
        lines = got.iter_lines()
        assert next(lines) == "event: waiting"
        scene.import_objects([FRIDGE])
        rest = [line for line in lines if line]
    assert [line[7:] for line in rest if line.startswith("event")] == ["triggered", "confirmed", "ended", "plan"]
    assert json.loads(rest[-1].removeprefix("data:"))["matches"][0]["id"] == "fridge"


def test_a_plan_ends_when_cancelled_expired_or_revoked(host, scene):
    scene.import_objects(WORKBENCH)
    maker, other = (host.holder(scene.name, "read", [scene.name]) for _ in range(2))
    cancelled, revoked = (watching(maker, "find the fridge") for _ in range(2))
    with pytest.raises(Forbidden):
        other.post(f"plans/{cancelled['id']}/cancel")
    assert maker.post(f"plans/{cancelled['id']}/cancel")["status"] == "cancelled"
    assert planned(scene, "find the fridge", watch_s=0.3)["status"] == "not_found"
    host.client.request("DELETE", f"/tokens/{revoked['by']}")
    scene.import_objects([FRIDGE])
    assert "revoked" in ended(scene, revoked)["text"]
    assert [plan["status"] for plan in scene.get("plans")] == ["not_found", "failed", "cancelled"]
    with pytest.raises(Missing):
        host.client.map("planned kitchen").get(f"plans/{cancelled['id']}")


def test_no_condition_is_dropped(scene):
    scene.import_objects([*WORKBENCH, FRIDGE])
    plan = planned(scene, "find the mug on the fridge")
    assert (plan["status"], plan["matches"], plan["look"][0]["id"]) == ("not_found", [], "fridge")
    plan = planned(scene, "find the purple mug")
    assert plan["status"] == "ambiguous" and "purple" in plan["matches"][0]["reason"]
    stranded = planned(scene, "put the banana in the fridge")
    assert (stranded["status"], stranded["steps"]) == ("partial", [])
    assert "pick up “the banana” is missing" in stranded["text"]
    assert planned(scene, "?!", watch_s=600)["status"] == planned(scene, "sing a song")["status"] == "ambiguous"


def test_errands(scene):
    plants = [thing(f"p{x}", "plant", (x, 5, 0), (x + 0.3, 5.3, 0.6)) for x in (9, 1, 7, 3)]
    scene.import_objects([*WORKBENCH, FRIDGE, *plants, thing("crate", "crate", (0, -3, 0), (1.2, -2, 1))])
    for task, status, steps in [
        ("take the mug from the table and put it in the fridge", "found", "pick mug, place fridge"),
        ("bring me the mug and the drill", "found", "pick mug, deliver mug, pick drill, deliver drill"),
        ("water the plants", "found", "go p1, go p3, go p7, go p9"),
        ("move two plants to the table", "found", "pick p1, place table, pick p3, place table"),
        ("bring me five mugs", "partial", "pick mug, deliver mug"),
        ("put the mug on the piano", "partial", "pick mug"),
        ("put the table on the crate", "refused", ""),
        ("bring me the crate", "refused", ""),
        ("put the mug in the mug", "refused", ""),
    ]:
        plan = planned(scene, task, start=[0, 5, 0], asker=[2, 2, 0])
        said = ", ".join(f"{step['action']} {step['target']['id']}" for step in plan["steps"])
        assert (plan["status"], said) == (status, steps), task
        assert {step["target"]["id"] for step in plan["steps"]} <= {match["id"] for match in plan["matches"]}
        assert all(step["goal"]["position"] == [2, 2, 0] for step in plan["steps"] if step["action"] == "deliver")
    assert planned(scene, "bring me the crate", largest_load_m=1.5)["status"] == "found"


def test_a_delivery_leads_back_to_the_asker(kitchen):
    pick, deliver = planned(kitchen, "bring me the apple", start=START)["steps"]
    way = deliver["route"]["waypoints"]
    assert (way[0], way[-1][:2]) == (pytest.approx(pick["goal"]["position"]), pytest.approx(START[:2], abs=0.01))
    assert planned(kitchen, "bring me the apple", start=START, asker=[90, 90, 0])["status"] == "partial"


@pytest.mark.parametrize(("said", "yes"), [("No.", False), ("Unclear", None)])
def test_a_vision_model_tells_a_state_from_the_best_view(host, kitchen, llm, monkeypatch, said, yes):
    assert kitchen.ask("is the fridge open?")["yes"] is None
    llm.play(says(said))
    monkeypatch.setattr(host.service.planner, "_vision", Llm(llm.url, "eyes", "", Dialect(100)))
    answer = kitchen.ask("is the fridge open?")
    assert (answer["yes"], answer["status"]) == (yes, "ambiguous" if yes is None else "found")
    assert "data:image/jpeg" in str(llm.told(0))


def test_a_room_is_a_subject_and_a_goal(kitchen):
    (step,) = planned(kitchen, "go to the kitchen", start=START)["steps"]
    assert step["route"]["status"] == "found" and KITCHEN.outline.contains(shapely.Point(step["goal"]["position"][:2]))
    answer = kitchen.ask("how big is the kitchen?")
    assert answer["matches"][0]["kind"] == "room" and answer["area_m2"] == pytest.approx(KITCHEN.outline.area, rel=0.3)
    assert KITCHEN.outline.contains(shapely.Point(answer["matches"][0]["goal"]["position"][:2]))


def test_ask_looks_closer_only_for_what_it_is_unsure_of_and_plans_use_the_find(host, kitchen, models, monkeypatch):
    """The pictures show no thimble, so the look's result is given."""
    (island,), looked = kitchen.find("kitchen island", look=False)["matches"][:1], []
    x, y, _ = Box(**island["box"]).center
    box = Box((x, y, island["box"]["max"][2] - 0.01), (x + 0.03, y + 0.03, island["box"]["max"][2] + 0.02))
    seen = {"views": [View(1, 0, 0, 9, 9)], "deployments": ["tour"], "seen_ns": [1], "confidence": 0.9, "crop": b"anBn"}
    seen |= {"footprint_xy": Prism.of_box(box).footprint_xy.tolist(), "trace": base64.b64encode(pack(None))}
    find = Find(label="thimble", box=box, embedding=models.vocabulary.vectors[0].tolist(), **seen)

    def look_closer(reader, phrases):
        looked.extend(phrases)
        look = RecordLook(phrase="thimble", views="given 4", finds=[find], refuted=[])
        host.service.run(reader.name, RecordLooks(looks=[look]))
        return host.service.store.reader(reader.name)

    monkeypatch.setattr(host.service.planner.inspector, "look_closer", look_closer)
    assert kitchen.ask("where is the fridge?")["status"] == "found"
    assert not kitchen.ask("the thimble", look=False)["matches"]
    assert not host.holder(kitchen.name, "read", None).ask("the thimble")["matches"] and not looked
    (thimble,) = kitchen.ask("where is Ann's thimble?")["matches"]
    assert (looked, thimble["kind"]) == (["thimble"], "part")
    assert kitchen.find("thimble", look=False)["matches"][0]["id"] == thimble["id"]
    assert kitchen.ask("is the thimble in the kitchen?")["yes"] and looked == ["thimble"]
    assert kitchen.ask("how tall is the thimble?")["value_m"] == pytest.approx(0.03)
    plan = planned(kitchen, "put the apple next to the thimble", inspect=False)
    assert (plan["status"], plan["steps"][1]["target"]["id"]) == ("found", thimble["id"])
    assert "next to the thimble" in plan["text"]


def test_a_group_that_a_task_set_made_is_one_target(scene):
    books = [thing(f"b{n}", "book", (0, 0, 0.04 * n), (0.2, 0.3, 0.04 * (n + 1))) for n in range(3)]
    scene.import_objects([*books, FRIDGE])
    scene.set_tasks("tidy", ["get the pile of books"])
    (pile,) = planned(scene, "get the pile of books")["matches"]
    assert sorted(pile["objects"]) == ["b0", "b1", "b2"]


def test_bad_requests_store_nothing(scene):
    with pytest.raises(Missing):
        scene.post("plans", {"text": "find the mug"})
    scene.import_objects(WORKBENCH)
    for request in ({"text": " "}, {"text": "a" * 2001}, {"text": "mug", "watch_s": -1}, {"text": "mug", "start": [1]}):
        with pytest.raises(InvalidInput):
            scene.post("plans", request)
    assert scene.get("plans") == []


def test_the_command_line(host, kitchen):
    def run(*words):
        environment = os.environ | {"SCENEKB_URL": host.client.url, "SCENEKB_TOKEN": "t", "SCENEKB_MAP": kitchen.name}
        return subprocess.run(
            [sys.executable, "-m", "scenekb", *words], capture_output=True, text=True, env=environment
        )

    shown = run("plan", "where should I put the milk?", f"--from={START[0]},{START[1]}")
    assert shown.stdout.startswith("1. Go to the refrigerator") and "triggers" in shown.stderr
    plan_id = run("plan", "find a piano", "--watch=600", "--no-inspect", "--detach").stdout.strip()
    assert run("plans", "cancel", plan_id).returncode == 0
    assert json.loads(run("plans", "show", plan_id, "--follow", "--json").stdout)["status"] == "cancelled"
