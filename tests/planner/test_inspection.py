import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
import skimage.data
from scipy.spatial.transform import Rotation

from scenekb.client.upload import upload
from scenekb.errors import Forbidden, InvalidInput, Missing
from scenekb.geometry.box import Box
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.inspection import Caption, Find, RecordInspection
from scenekb.ingest.details.inspected import InspectedLayer
from scenekb.ingest.site import Site
from scenekb.perception.slow.models import SlowModels
from scenekb.planner.inspection.finding import finds_of
from scenekb.planner.inspection.photos import Photo
from scenekb.planner.inspection.proposals import Proposal, embedding_of
from scenekb.scene.frame import Frame, Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject, View
from scenekb.sources.recording import open_recording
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
    points, view, mask = photo.lift(photo.upright[..., 0].astype(np.float32) - 128)
    assert np.array_equal(photo.showing_only(view, mask), np.maximum(photo.color, 128))
    assert view == View(7, 100, 20, 140, 50)
    assert points[:, 1] == pytest.approx(4e6 + 1, abs=1e-3)
    is_high_in_the_picture = photo.upright[..., 0].nonzero()[0].mean() < len(photo.upright) / 2
    assert is_high_in_the_picture == (points[:, 2].mean() > 1)
    span = photo.spanning(view, points)
    assert photo.view_of(points, span) == pytest.approx(view, abs=1)
    assert not card_photo(roll_deg, card_m=0.5).view_of(points, span)


def perceived(key, label, box=MUG, **fields):
    return replace(SceneObject(key, label, box, Prism.of_box(box), "perceived", 0.3), **fields)


def record(site, key, captions=(), finds=()):
    fields = {"captioner": "vlm", "maskers": ["sam"], "time": "now", "by": "robot"}
    return RecordInspection(key=key, captions=list(captions), finds=list(finds), **fields).apply(site)


@pytest.fixture
def site(models):
    return Site(MapState(models.embedder_name), models, None, [InspectedLayer])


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
    seen = {"views": [View(1, 0, 0, 9, 9)], "deployments": ["d"], "seen_ns": [1], "crop": b"", "confidence": 0.9}
    embedding, footprint = models.vocabulary.vectors[0].tolist(), Prism.of_box(MUG).footprint_xy.tolist()
    find = Find(label="mug", box=MUG, footprint_xy=footprint, embedding=embedding, **seen)
    site.state.put_object(perceived("table", "table", Box((-1, -1, 0), (1, 1, 0.76))))
    assert record(site, "first", finds=[find, find])["added"] == ["i1"]
    assert record(site, "again", finds=[find])["known"] == ["i1"]
    site.checkpoint(settled=True)
    site.state.put_object(perceived("o5", "vase", MUG.grown(0.01)))
    site.checkpoint(settled=True)
    assert {key: thing.label for key, thing in site.state.objects.items()} == {"table": "table", "o5": "mug"}
    assert site.state.record("redirect", "i1") == "o5"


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


@pytest.mark.slow
def test_a_surface_does_not_take_the_name_of_what_stands_on_it(models):
    color, camera = skimage.data.coffee(), Camera(600, 400, 1800, 1800, 299.5, 199.5)
    pose = pose_from(Rotation.from_euler("X", -90, degrees=True).as_matrix(), (0, 0, 1))
    photo = Photo(Keyframe(1, "d", 0, pose, Frame(0, color, np.ones((400, 600), np.float32), camera, camera, pose)))
    rows, columns = np.indices((400, 600))
    on_cup = np.hypot(rows - 205, columns - 285) < 215

    def finds(mask):
        points, view, own = photo.lift(mask.astype(np.float32) - 0.5)
        proposal = Proposal(points, view, own, embedding_of(photo, view, models.embedder))
        return finds_of(models, "espresso", [proposal], {1: photo})

    assert [find.label for find in finds(on_cup)] == ["espresso"]
    assert not finds(~on_cup | (rows > 390))


@pytest.fixture(scope="module")
def office(host, data):
    scene = host.using().client.map("inspected office")
    upload(scene, open_recording(data / "office"))
    return scene


@pytest.mark.slow
def test_slow_mode_adds_a_real_thing_that_fast_mode_missed_and_it_outlasts_a_restart(host, office):
    host.using()
    assert not [match for match in office.find("pen")["matches"] if max(Box(**match["box"]).size) < 0.2]
    (pen,) = office.post("inspect", {"phrase": "the pen"})["added"]
    assert pen["on"]["label"] in ("desk", "notebook") and max(Box(**pen["box"]).size) < 0.2
    host.restart()
    assert office.find("pen")["matches"][0]["id"] == pen["id"]
    points = office.points_of(pen["id"])["position_m"]
    assert len(points) and all(map(Box(**pen["box"]).grown(0.002).holds, points)) and office.view(pen["id"])["shown"]
    assert office.get("provenance", id=pen["id"])["change"] == "added"
    assert office.post("inspect", {"phrase": "Pen"})["cached"]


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
