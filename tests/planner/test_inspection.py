import io
import time
from base64 import b64encode
from dataclasses import replace

import cv2
import numpy as np
import psutil
import pytest
import skimage.data
from scipy.spatial.transform import Rotation

from scenekb.client.upload import upload
from scenekb.errors import Forbidden, InvalidInput, Missing, TooLarge
from scenekb.geometry.box import Box
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, pose_from, transform
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.inspection import Caption, Find, RecordInspection, RecordLook, RecordLooks
from scenekb.ingest.details.inspected import InspectedLayer
from scenekb.ingest.details.layer import PartLayer
from scenekb.ingest.details.traces import Trace
from scenekb.ingest.site import Site
from scenekb.perception.slow.models import SlowModels
from scenekb.planner.inspection.photos import Photo
from scenekb.planner.inspection.support import off_its_support, warmest_piece
from scenekb.scene.frame import Frame, Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject, View
from scenekb.scene.packing import pack
from scenekb.sources.recording import open_recording
from tests.ingest.tabletop import TABLE_RGB, table_from_above
from tests.inventory import WORKBENCH
from tests.planner.serving import says

CAMERA = Camera(160, 120, 100, 100, 79.5, 59.5)
MUG = Box((0, 0, 0.75), (0.1, 0.1, 0.85))


def card_photo(roll_deg, card_m=1.0):
    """A white card in front of a wall, in a map with UTM coordinates."""
    color, depth_m = np.zeros((120, 160, 3), np.uint8), np.full((120, 160), 2, np.float32)
    color[20:50, 100:140], depth_m[20:50, 104:140] = 255, card_m  # colour spills over the depth edge
    pose = pose_from(Rotation.from_euler("XZ", [-90, roll_deg], degrees=True).as_matrix(), (5e5, 4e6, 1))
    return Photo(Keyframe(7, "d", 0, pose, Frame(0, color, depth_m, CAMERA, CAMERA, pose)))


@pytest.mark.parametrize("roll_deg", [0, 90, 180, -90])
def test_a_mask_on_the_upright_picture_lifts_to_the_thing_alone(roll_deg):
    photo = card_photo(roll_deg)
    points, view, mask = photo.lift(photo.spread(photo.upright[..., 0].astype(np.float32) - 128) > 0)
    assert np.array_equal(photo.whole_mask(view, mask), photo.color[..., 0] > 0)
    assert view == View(7, 100, 20, 140, 50)
    assert points[:, 1] == pytest.approx(4e6 + 1, abs=1e-3)
    is_high_in_the_picture = photo.upright[..., 0].nonzero()[0].mean() < len(photo.upright) / 2
    assert is_high_in_the_picture == (points[:, 2].mean() > 1)
    span = photo.spanning(view, points)
    assert photo.view_of(points, span) == pytest.approx(view, abs=1)
    assert not card_photo(roll_deg, card_m=0.5).view_of(points, span)


@pytest.mark.parametrize(("height_m", "rgb"), [(0.05, TABLE_RGB), (0.0, (230, 230, 230))])
def test_a_coarse_outline_shrinks_to_what_differs_from_the_table(height_m, rgb):
    frame, (thing, outline, bare) = table_from_above(), np.zeros((3, 240, 320), bool)
    thing[110:130, 150:160] = outline[90:150, 120:200] = bare[60:100, 70:110] = True
    frame.depth_m[thing], frame.color[thing] = 1.25 - height_m, rgb
    frame.color[95:105, 180:195] = 0  # a neighbour, on which the likeness is less
    samples, warmth = Photo(Keyframe(1, "d", 0, frame.world_T_camera, frame)).samples, 1 + thing.astype(np.float32)
    assert np.array_equal(warmest_piece(samples, off_its_support(samples, outline), warmth), thing)
    assert not warmest_piece(samples, off_its_support(samples, bare), warmth).any()


def perceived(key, label, box=MUG, **fields):
    return replace(SceneObject(key, label, box, Prism.of_box(box), "perceived", 0.3), **fields)


def record(site, key, captions=(), finds=()):
    fields = {"captioner": "vlm", "maskers": ["sam"], "time": "now", "by": "robot"}
    return RecordInspection(key=key, captions=list(captions), looks=[look_of(*finds)], **fields).apply(site)


def look_of(*finds):
    return RecordLook(phrase=finds[0].label if finds else "", views="", finds=list(finds), refuted=[])


def find_of(models, label, box, keyframe=1):
    points = np.random.default_rng(0).uniform(*box, (100, 3))
    trace = Trace(points, np.full((100, 3), 255, np.uint8), np.array(TABLE_RGB, float), 1.25)
    return Find(
        label=label,
        confidence=0.9,
        box=box,
        footprint_xy=Prism.of_box(box).footprint_xy.tolist(),
        embedding=models.vocabulary.vectors[0].tolist(),
        views=[View(keyframe, 0, 0, 9, 9)],
        deployments=["d"],
        seen_ns=[keyframe],
        crop=b"",
        trace=b64encode(pack(trace)),
    )


@pytest.fixture
def site(models):
    return Site(MapState(models.embedder_name), models, None, [InspectedLayer, PartLayer])


def test_a_caption_replaces_only_a_guess(site):
    things = [perceived("guess", "vase"), perceived("sure", "vase", confidence=1.0), perceived("toy", "vase")]
    for thing in [*things, perceived("given", "vase", source="imported")]:
        site.state.put_object(thing)
    labels = {"guess": "mug", "sure": "mug", "given": "mug", "toy": None, "gone": "mug"}
    captions = [Caption(id=key, text="", label=label, confidence=0.8, keyframe=1) for key, label in labels.items()]
    assert record(site, "k", captions)["relabelled"] == ["guess"]
    assert site.state.record("provenance", "guess")["earlier_label"] == "vase"


@pytest.mark.slow
def test_a_find_stays_one_node(site, models):
    find = find_of(models, "mug", MUG)
    site.state.put_object(perceived("table", "table", Box((-1, -1, 0), (1, 1, 0.76))))
    assert record(site, "first", finds=[find, find])["added"] == ["i1"]
    assert record(site, "again", finds=[find])["known"] == ["i1"]
    site.checkpoint(settled=True)
    site.state.put_object(perceived("o5", "vase", MUG.grown(0.01)))
    site.checkpoint(settled=True)
    assert {key: thing.label for key, thing in site.state.objects.items()} == {"table": "table", "o5": "mug"}
    assert site.state.record("redirect", "i1") == "o5"


def pass_over(site, first_keyframe, views, card=None):
    """A white card lies on the table, or does not."""
    frame = table_from_above()
    if card:
        corners = frame.color_camera.project(transform(invert(frame.world_T_camera), np.array(card)))
        cv2.rectangle(frame.color, *corners.round().astype(int).tolist(), (255, 255, 255), -1)
    for number in range(first_keyframe, first_keyframe + views):
        site.observe(Keyframe(number, "later", number, frame.world_T_camera, frame))
    site.checkpoint(settled=True)


@pytest.mark.slow
def test_what_slow_mode_added_goes_when_later_frames_lack_it_and_keeps_its_id_elsewhere(site, models):
    card, elsewhere = (Box((x, 0, 0.75), (x + 0.1, 0.1, 0.752)) for x in (0, 0.3))
    record(site, "first", finds=[find_of(models, "card", card)])
    pass_over(site, 10, views=5, card=card)
    pass_over(site, 20, views=2)
    assert site.state.objects["i1"].deployments == ("d", "later")
    pass_over(site, 30, views=1)
    assert not site.state.objects
    assert record(site, "in an old picture", finds=[find_of(models, "card", card)])["added"] == []
    assert record(site, "in a new one", finds=[find_of(models, "card", elsewhere, 40)])["known"] == ["i1"]
    assert sorted(event["kind"] for event in site.state.records("event").values()) == ["moved", "removed"]


@pytest.mark.slow
def test_a_part_belongs_to_the_smallest_thing_round_it_and_goes_when_that_leaves(site, models):
    state, phone = site.state, Box((0, 0, 0.75), (0.25, 0.2, 0.85))
    state.put_object(perceived("desk", "desk", Box((-1, -1, 0), (1, 1, 0.9))))
    state.put_object(perceived("phone", "telephone", phone))
    RecordLooks(looks=[look_of(find_of(models, "handset", Box((0, 0, 0.8), (0.05, 0.2, 0.85))))]).apply(site)
    site.checkpoint(settled=True)
    (part,) = state.record_keys("part")
    assert list(state.graph.targets(part, "PART_OF")) == ["phone"] and len(state.objects) == 2
    state.put_object(perceived("phone", "telephone", Box.around(np.add(phone, (0.5, 0, 0)))))
    site.checkpoint(settled=True)
    assert part not in state.graph.nodes


@pytest.mark.slow
def test_what_cannot_be_inspected_is_refused(host, scene):
    host.using()
    scene.import_objects(WORKBENCH)
    refusals = [
        ({}, InvalidInput),
        ({"id": "x"}, Missing),
        ({"id": "mug"}, InvalidInput),
        ({"phrase": "a"}, InvalidInput),
    ]
    for request, error in refusals:
        with pytest.raises(error):
            scene.post("inspect", request)
    with pytest.raises(Forbidden):
        host.holder(scene.name, "read", None).post("inspect", {"id": "mug"})


@pytest.fixture(scope="module")
def office(host, data):
    scene = host.using().client.map("inspected office")
    upload(scene, open_recording(data / "office"))
    return scene


@pytest.mark.slow
def test_slow_mode_adds_a_real_thing_that_fast_mode_missed_and_it_outlasts_a_restart(host, office):
    host.using()
    before = [match for match in office.find("pen", look=False)["matches"] if match["kind"] == "object"]
    (pen,) = office.post("inspect", {"phrase": "the pen"})["added"]
    assert not any(match["confidence"] >= 0.5 or Box(**match["box"]).overlaps(Box(**pen["box"])) for match in before)
    assert pen["on"]["label"] in ("desk", "notebook") and max(Box(**pen["box"]).size) < 0.2
    host.restart()
    assert office.find("pen")["matches"][0]["id"] == pen["id"]
    points = office.points_of(pen["id"])["position_m"]
    assert len(points) and all(map(Box(**pen["box"]).grown(0.002).holds, points)) and office.view(pen["id"])["shown"]
    assert office.get("provenance", id=pen["id"])["change"] == "added"
    assert office.post("inspect", {"phrase": "Pen"})["cached"]


@pytest.mark.slow
def test_find_reaches_below_objects_and_keeps_what_it_found(host, office):
    host.using()
    before = {thing["id"] for thing in office.export()["objects"]}
    (keyboard, *_), reader = office.find("keyboard")["matches"], host.holder(office.name, "read", None)
    assert keyboard["label"] == "keyboard" and Box(**keyboard["box"]).size[2] < 0.2
    backrest = office.find("backrest of the teal chair")["matches"][0]
    assert "chair" in backrest["part_of"]["label"] and Box(**backrest["box"]).center[2] > 0.65
    assert backrest["id"] in [part["id"] for part in office.parts(backrest["part_of"]["id"])]
    assert reader.find("backrest of the teal chair")["matches"][0]["id"] == backrest["id"]
    assert not office.find("toothbrush")["matches"]
    assert {thing["id"] for thing in office.export()["objects"]} == before


@pytest.mark.slow
def test_two_task_sets_get_a_part_and_its_whole_from_one_map(host, office):
    host.using()
    boxes = {}
    for name, task in (("part", "raise the backrest of the teal chair"), ("whole", "move the teal chair")):
        office.set_tasks(name, [task])
        boxes[name] = Box(**office.find(task, 1, name)["matches"][0]["box"])
    assert boxes["whole"].holds(boxes["part"].center) and boxes["part"].volume_m3 < boxes["whole"].volume_m3 / 2


@pytest.mark.slow
def test_a_picture_finds_its_thing_and_a_bad_one_is_refused(host, office):
    host.using()
    clock = office.find("clock")["matches"][0]["id"]
    edit = office.relabel(clock, "timepiece")
    assert office.find_image(office.crop(clock))["matches"][0]["id"] == clock
    office.undo(edit["id"])
    assert office.find_image(cv2.imencode(".png", skimage.data.chelsea()[..., ::-1])[1].tobytes())["status"] != "found"
    with pytest.raises(InvalidInput, match="JPEG or a PNG"):
        office.find_image(office.crop(clock)[:100])
    with pytest.raises(TooLarge, match="Scale"):
        office.find_image(cv2.imencode(".png", np.zeros((6000, 6000), np.uint8))[1].tobytes())


@pytest.mark.slow
def test_taught_names_are_used_kept_in_backups_and_forgotten(host, office):
    host.using()
    clock, can = (office.find(label)["matches"][0]["id"] for label in ("clock", "trash can"))
    assert office.teach("Part 4711", [office.crop(clock)])["objects"] == [clock]
    assert office.teach("Oscar", objects=[can], one=True)["objects"] == [can]
    office.backup(backup := io.BytesIO())
    backup.seek(0)
    (copy := host.client.map("taught office")).restore(backup)
    assert copy.lessons() == office.lessons()
    assert copy.find("part 4711")["matches"][0]["id"] == copy.ask("where is part 4711?")["matches"][0]["id"] == clock
    assert [(match["id"], match["name"]) for match in copy.find("oscar")["matches"]] == [(can, "Oscar")]
    copy.set_tasks("own", ["fetch part 4711"], look_s=0)
    assert copy.find("fetch part 4711", 1, "own")["matches"][0]["objects"] == [clock]
    for name in ("part 4711", "oscar"):
        office.forget(name)
    assert (office.object(clock)["label"], office.object(can).get("name")) == ("clock", None)
    with pytest.raises(Missing):
        office.forget("oscar")


@pytest.mark.slow
def test_a_remote_caption_must_convince_the_embedder(host, office, llm):
    host.using(llm_url=llm.url, vlm_model="scripted")
    mug = office.find("mug")["matches"][0]
    llm.play(says("A toy gun."))
    seen = office.post("inspect", {"id": mug["id"]})
    assert [(caption["text"], caption["label"]) for caption in seen["captions"]] == [("A toy gun.", None)]
    assert not seen["relabelled"] and llm.told(0)[0]["image_url"]["url"].startswith("data:image/jpeg")


@pytest.mark.slow
def test_the_local_captioner_names_a_clear_thing(host, office):
    host.using()
    clock = office.find("clock")["matches"][0]
    (caption,) = office.post("inspect", {"id": clock["id"]})["captions"]
    assert "clock" in caption["text"]


@pytest.mark.slow
def test_grounding_dino_gives_boxes_in_a_process_that_ends_when_idle(tmp_path):
    """Its weights are random, so this shows that the adapter runs and no more."""
    import transformers as t

    backbone = t.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4])
    text = t.BertConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    t.set_seed(0)
    config = t.GroundingDinoConfig(backbone_config=backbone, text_config=text, num_queries=20, **sizes)
    t.GroundingDinoForObjectDetection(config).save_pretrained(tmp_path)
    words = {"[PAD]": 0, "mug": 1, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, "[MASK]": 103, ".": 1012}
    images = t.GroundingDinoImageProcessor(size={"shortest_edge": 128, "longest_edge": 192})
    t.GroundingDinoProcessor(images, t.BertTokenizer(vocab=words)).save_pretrained(tmp_path)

    slow, picture, before = SlowModels("cpu", idle_s=0.5), card_photo(0).upright, psutil.Process().children()
    boxes_px = slow.ground(str(tmp_path), picture, ["Mug", "red box"])
    (child,) = (new for new in psutil.Process().children() if new not in before and "spawn_main" in str(new.cmdline()))
    assert child.nice() > psutil.Process().nice()
    assert len(boxes_px) and (boxes_px >= 0).all() and (boxes_px <= [160, 120, 160, 120]).all()
    with pytest.raises(InvalidInput, match="not a Grounding DINO model"):
        slow.ground(str(tmp_path.parent), picture, ["mug"])
    deadline = time.monotonic() + 60
    while child.is_running():
        assert time.monotonic() < deadline
        time.sleep(0.05)
