"""The whole layer with the real models, in a small generated kitchen."""

import copy
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from harness.offline import OfflineMap
from scenekb.geometry.box import Box
from scenekb.geometry.poses import invert, pose_from, separation, transform
from scenekb.geometry.prism import Prism
from scenekb.ingest.chronicle import ChronicleLayer
from scenekb.ingest.details.inspected import InspectedLayer
from scenekb.ingest.layer import Remap
from scenekb.ingest.objects.layer import ObjectLayer
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.segments.studies import Studies
from scenekb.ingest.site import LAYERS
from scenekb.ingest.surfaces.pose_track import TRACK, Track
from scenekb.ingest.surfaces.quality import Quality
from scenekb.scene.events import Event
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import Appearance, SceneObject
from scenekb.sources.simulator import SimulatedRecording, Walk, small_kitchen
from scenekb.sources.simulator.tour import look_at

pytestmark = pytest.mark.slow

HOME, TOUR = small_kitchen()


def frames_of(home=HOME, tour=TOUR, masks="labelled", **options):
    return [frame for _, frame in SimulatedRecording(home, tour, masks=masks, **options).frames()]


@pytest.fixture(scope="module")
def first_run(models):
    return OfflineMap(models, (ObjectLayer,)).add(frames_of())


def reopened(offline):
    own = copy.copy(offline)
    own.records, own.vectors, own.crops, own.keyframes = (
        dict(d) for d in (own.records, own.vectors, own.crops, own.keyframes)
    )
    own._uncommitted = {}
    own.restart()
    return own


@pytest.fixture
def kitchen(first_run):
    return reopened(first_run)


def found(offline, thing):
    same_label = [o for o in offline.site.state.objects.values() if o.label == thing.label]
    return max(same_label, key=lambda candidate: iou(candidate.box, thing.box))


def labels_of(things):
    return sorted(thing.label for thing in things)


def events(offline):
    return sorted((e.kind, e.object_id) for e in (Event(**r) for r in offline.site.state.records("event").values()))


def test_each_thing_is_one_object_with_its_evidence(kitchen):
    state = kitchen.site.state
    assert labels_of(state.objects.values()) == labels_of(HOME.things)
    assert {primitive.object_id for primitive in state.primitives.values()} >= set(state.objects)
    for thing in state.objects.values():
        assert cv2.imdecode(np.frombuffer(kitchen.crops[thing.id], np.uint8), cv2.IMREAD_COLOR) is not None
        assert {view.keyframe for view in thing.views} <= kitchen.keyframes.keys()
    mug = found(kitchen, HOME.thing("mug_1"))
    assert mug.surroundings.embedding @ mug.appearance.embedding < 0.99
    assert events(kitchen) == []


def test_without_masks_a_chair_is_whole_and_its_twin_is_another(models):
    objects = OfflineMap(models, (ObjectLayer,)).add(frames_of(masks="none")).site.state.objects.values()
    for name in ("chair_1", "chair_2", "table_1"):
        thing = HOME.thing(name)
        best = max(objects, key=lambda candidate: iou(candidate.box, thing.box))
        assert iou(best.box, thing.box) > 0.5, name
        assert thing.label in best.label
    assert len(objects) <= 1.5 * len(HOME.things)


def test_more_laps_add_nothing_and_credit_every_deployment(kitchen):
    ids, kept = set(kitchen.site.state.objects), len(kitchen.add(frames_of(noise_seed=1), deployment="d2").keyframes)
    kitchen.add(frames_of(noise_seed=2), deployment="d3")
    assert set(kitchen.site.state.objects) == ids
    assert len(kitchen.keyframes) <= kept + 2
    assert found(kitchen, HOME.thing("table_1")).deployments == ("d1", "d2", "d3")
    assert events(kitchen) == []


def test_a_restart_at_each_checkpoint_gives_the_same_records(kitchen, first_run, monkeypatch):
    frames, other, forgetful = frames_of(HOME.without("mug_1"), TOUR + TOUR[::-1]), reopened(kitchen), reopened(kitchen)
    kitchen.add(frames)
    other.add(frames, restart_at_checkpoints=True)
    monkeypatch.setattr("scenekb.scene.shelf._MOST_HELD", 0)
    forgetful.add(frames)
    assert kitchen.records == other.records == forgetful.records != first_run.records


def test_moved_removed_and_added_things_are_told_apart(kitchen):
    can, mug = (found(kitchen, HOME.thing(name)) for name in ("trash_can_1", "mug_2"))
    later = HOME.without("mug_2").moving("trash_can_1", (1.3, 0.2)).adding("backpack", (-1.2, 0.3))
    kitchen.add(frames_of(later), deployment="d2")
    backpack = found(kitchen, later.things[-1])
    assert events(kitchen) == [("added", backpack.id), ("moved", can.id), ("removed", mug.id)]
    moved = kitchen.site.state.objects[can.id]
    assert iou(moved.box, later.thing("trash_can_1").box) > 0.5
    assert moved.first_seen_ns == can.first_seen_ns


@pytest.mark.parametrize(
    ("name", "push_m"), [("refrigerator_1", (0.25, 0)), ("chair_1", (-0.2, 0)), ("table_1", (0, 0.2))]
)
def test_a_thing_that_is_pushed_a_little_has_moved_and_is_no_larger(kitchen, name, push_m):
    before = found(kitchen, HOME.thing(name))
    later = HOME.moving(name, tuple(np.add(HOME.thing(name).box.center[:2], push_m)))
    kitchen.add(frames_of(later), deployment="d2")
    assert [kind for kind, key in events(kitchen) if key == before.id] == ["moved"]
    after = kitchen.site.state.objects[before.id]
    assert np.array(after.box) == pytest.approx(np.array(later.thing(name).box), abs=0.09)


def test_a_move_is_doubtful_if_a_twin_left_too(models):
    can = HOME.thing("trash_can_1")
    alone = replace(HOME, things=(can,))
    for home, doubtful in ((alone, False), (alone.adding("trash can", (-1.5, -1.3), color=can.color), True)):
        offline = OfflineMap(models, (ObjectLayer,)).add(frames_of(home))
        offline.add(frames_of(alone.moving(can.id, (0, 0))), deployment="d2")
        moves = [event for event in offline.site.state.records("event").values() if event["kind"] == "moved"]
        assert [event["doubtful"] for event in moves] == [doubtful]


def test_a_twin_that_the_first_run_saw_later_does_not_pass_for_what_was_removed(models):
    can = HOME.thing("trash_can_1")
    home = replace(HOME, things=(can,)).adding("trash can", (-1.5, -1.3), color=can.color)
    tour = [*TOUR[13:], *TOUR[13:], *TOUR[11:13]]
    offline = OfflineMap(models, (ObjectLayer,)).add(frames_of(home, tour))
    removed = found(offline, can)
    assert len(offline.site.state.objects) == 2
    offline.add(frames_of(home.without(can.id), tour), deployment="d2")
    assert events(offline) == [("removed", removed.id)]


def test_a_thing_is_not_removed_on_one_view_or_unseen(kitchen):
    later = HOME.without("trash_can_1")
    recording = SimulatedRecording(HOME, TOUR)
    pixels = [recording.visible(index).get("trash_can_1", 0) for index in range(len(TOUR))]
    tour = [pose for pose, count in zip(TOUR, pixels, strict=True) if not count] + [TOUR[np.argmax(pixels)]]
    kitchen.add(frames_of(later, tour), deployment="d2")
    assert events(kitchen) == []
    assert iou(found(kitchen, HOME.thing("trash_can_1")).box, HOME.thing("trash_can_1").box) > 0.5


def test_a_passer_by_leaves_nothing(kitchen):
    ids = set(kitchen.site.state.objects)
    kitchen.add(frames_of(walks=[Walk((-1.2, 0.7), (1.2, 0.7), range(2, 12))]), deployment="d2")
    assert set(kitchen.site.state.objects) == ids
    assert events(kitchen) == []


def test_a_late_upload_of_old_frames_undoes_nothing(kitchen):
    ids, earlier = set(kitchen.site.state.objects), HOME.without("mug_1").adding("backpack", (-1.2, 0.3))
    for number, frame in enumerate(frames_of(earlier), 100):
        kitchen.keyframes[number] = Keyframe(number, "old", 1_600_000_000 * 10**9 + number, frame.world_T_camera, frame)
        kitchen.site.observe(kitchen.keyframes[number])
    kitchen.checkpoint()
    assert set(kitchen.site.state.objects) == ids


def test_imported_objects_stay_as_given(kitchen):
    box = Box((1, 0, 0), (1.4, 0.4, 1))
    ghost = SceneObject("ghost", "statue", box, Prism.of_box(box), "imported")
    kitchen.site.state.put_object(ghost)
    kitchen.add(frames_of(), deployment="d2")
    assert kitchen.site.state.objects["ghost"] is ghost


def test_a_georeferenced_map_keeps_its_precision(models):
    offset = np.array([500_000.0, 5_400_000.0, 300.0])
    frames = frames_of(replace(HOME, things=(HOME.thing("table_1"),)))
    objects = OfflineMap(models, (ObjectLayer,)).add(frames, pose_from(np.eye(3), offset)).site.state.objects
    table = max((thing for thing in objects.values() if thing.label == "table"), key=lambda t: t.box.volume_m3)
    assert np.array(table.box) - offset == pytest.approx(np.array(HOME.thing("table_1").box), abs=0.05)


def test_corrected_poses_move_objects_with_no_model_run(kitchen):
    before, spent = dict(kitchen.site.state.objects), kitchen.site.context.stopwatch.seconds
    kitchen.remap(lambda _: pose_from(np.eye(3), (3, -1, 0)))
    assert kitchen.site.state.objects.keys() == before.keys()
    for key, thing in kitchen.site.state.objects.items():
        assert np.subtract(thing.box.center, before[key].box.center) == pytest.approx((3, -1, 0), abs=0.03)
    assert not spent.keys() & {"models", "crops"}


def test_duplicates_from_drift_merge_and_their_ids_redirect(models):
    home, drift = replace(HOME, things=(HOME.thing("table_1"),)), pose_from(np.eye(3), (20, 0, 0))
    offline = OfflineMap(models, (ObjectLayer,)).add(frames_of(home)).add(frames_of(home), drift, "d2")
    state = offline.site.state
    twins = {key for key, thing in state.objects.items() if thing.label == "table"}
    offline.remap(lambda keyframe: invert(drift) if keyframe.deployment == "d2" else np.eye(4))
    (kept,), (merged,) = twins & state.objects.keys(), twins - state.objects.keys()
    assert state.record("redirect", merged) == kept
    assert state.objects[kept].deployments == ("d1", "d2")


def test_removing_a_deployment_undoes_what_it_saw(kitchen):
    before = dict(kitchen.site.state.objects)
    later = HOME.without("mug_2").moving("trash_can_1", (1.3, 0.2)).adding("backpack", (-1.2, 0.3))
    kitchen.add(frames_of(later), deployment="d2").remap(removed_deployment="d2")
    assert kitchen.site.state.objects.keys() == before.keys()
    for key, thing in kitchen.site.state.objects.items():
        assert iou(thing.box, before[key].box) > 0.9
        assert thing.deployments == ("d1",)
        assert {view.keyframe for view in thing.views} <= kitchen.keyframes.keys()


def test_what_a_later_deployment_only_confirmed_outlasts_the_first(kitchen):
    before = dict(kitchen.site.state.objects)
    kitchen.add(frames_of(noise_seed=1), deployment="d2").remap(removed_deployment="d1")
    assert kitchen.site.state.objects.keys() == before.keys()
    for key, thing in kitchen.site.state.objects.items():
        assert (thing.label, thing.deployments) == (before[key].label, ("d2",))
        assert iou(thing.box, before[key].box) > 0.5
        assert {view.keyframe for view in thing.views} <= kitchen.keyframes.keys()


def test_reembedding_replaces_the_stored_vectors_and_keeps_ids(kitchen):
    before, state = dict(kitchen.site.state.objects), kitchen.site.state
    studies = Studies(state)
    for key in map(int, state.record_keys("study")):
        if (study := studies.get(key)).descriptors is not None:
            studies.put(key, replace(study, descriptors=-study.descriptors))
    kitchen.remap(new_embedder=True)
    assert state.objects.keys() == before.keys()
    assert (
        min(thing.appearance.embedding @ before[key].appearance.embedding for key, thing in state.objects.items())
        > 0.99
    )


def test_a_blurred_dark_and_badly_localised_pass_changes_no_id_name_or_edit(models):
    offline = OfflineMap(models, LAYERS[: LAYERS.index(ChronicleLayer) + 1]).add(frames_of())
    state, error = offline.site.state, pose_from(Rotation.from_euler("z", 1.5, True).as_matrix(), (0.03, 0.03, 0))
    state.put_edit("object", "", action="relabel", objects=[found(offline, HOME.thing("mug_1")).id], label="pen pot")
    offline.checkpoint()
    before, said = dict(state.objects), state.records("chronicle")
    poor = [replace(f, color=cv2.blur(f.color, (9, 3)) // 4 * 3, masks=None) for f in frames_of(noise_seed=1)]
    offline.add([replace(f, world_T_camera=error @ f.world_T_camera) for f in poor], deployment="d2")
    assert {key: thing.label for key, thing in state.objects.items()} == {k: t.label for k, t in before.items()}
    assert (events(offline), state.records("chronicle")) == ([], said)
    assert separation(Track(*state.record(TRACK, "d2")).refined_T_given, invert(error))[0] < 0.015
    assert "blurred" in Quality(*state.record("frame_quality", "d2")).notes(0)[0]


def test_a_loop_is_closed_back_to_its_start(models):
    angles = np.radians(np.arange(0, 420, 15))
    tour = [look_at((0.3 * np.cos(a), 0.3 * np.sin(a), 1.6), (2 * np.cos(a), 2 * np.sin(a), 0.5)) for a in angles]
    drifts = [pose_from(Rotation.from_euler("z", 0.2 * n, True).as_matrix(), (0.005 * n, 0, 0)) for n in range(28)]
    frames = [
        replace(f, world_T_camera=d @ f.world_T_camera) for f, d in zip(frames_of(tour=tour), drifts, strict=True)
    ]
    offline = OfflineMap(models, (ObjectLayer,)).add(frames)
    errors_m = [separation(offline.keyframe(key).map_T_camera, tour[key - 1])[0] for key in offline.keyframes]
    assert max(errors_m) < 0.03 < separation(frames[12].world_T_camera, tour[12])[0]
    assert Track(*offline.site.state.record(TRACK, "d1")).adjusted_at[0]
    assert labels_of(offline.site.state.objects.values()).count("refrigerator") == 1 and events(offline) == []


def test_without_masks_a_plant_and_its_pot_are_one_object(models):
    home = replace(HOME, things=()).adding("potted plant", (0, -0.1))
    objects = OfflineMap(models, (ObjectLayer,)).add(frames_of(home, TOUR[:11:2], "none")).site.state.objects.values()
    (plant,) = (thing for thing in objects if home.things[0].box.holds(thing.box.center))
    assert iou(plant.box, home.things[0].box) > 0.5


def test_sound_poses_are_left_as_they_are(first_run):
    assert first_run.site.state.records("pose") == {}


def test_reflections_beyond_the_floor_make_no_object_and_lose_none(kitchen, models):
    frames, random = frames_of(), np.random.default_rng(0)
    for frame in frames:
        heights_m = transform(frame.world_T_camera, frame.depth_camera.back_project(frame.depth_m))[..., 2]
        glare = cv2.resize(random.random((6, 8)), frame.depth_m.shape[::-1]) > 0.7
        frame.depth_m[glare & (heights_m < 0.01)] += random.uniform(0.5, 1.5)
    objects = OfflineMap(models, (ObjectLayer,)).add(frames).site.state.objects.values()
    assert labels_of(objects) == labels_of(HOME.things)
    assert min(thing.box.min[2] for thing in objects) > -0.05


@pytest.mark.parametrize("seed", range(2))
def test_every_published_id_is_accounted_for_whatever_the_order_of_passes_and_edits(models, seed):
    random, frames = np.random.default_rng(seed), frames_of()
    offline, published, named = OfflineMap(models, LAYERS[: LAYERS.index(ChronicleLayer) + 1]), set(), {}
    state = offline.site.state
    for number in range(4):
        said = state.records("chronicle")
        offline.add([frames[i] for i in random.permutation(len(frames))[:5]], deployment=f"d{number}")
        assert all(state.record("chronicle", key)[: len(entries)] == entries for key, entries in said.items())
        published |= state.objects.keys()
        thing = state.objects[random.choice(sorted(state.objects.keys() - named.keys()))]
        state.put_edit("object", "", action="relabel", objects=[thing.id], label=f"ours {number}")
        named[thing.id] = f"ours {number}", thing.box
        offline.checkpoint()
    assert events(offline) == []
    assert all(state.record("chronicle", key)[-1][2] is None for key in published - state.objects.keys())
    for key, (label, box) in named.items():
        assert state.objects[key].label == label
        assert state.objects[key].box.grown(0.05).holds(box.center)


def test_deriving_again_keeps_ids(kitchen):
    before = {key: thing.label for key, thing in kitchen.site.state.objects.items() if thing.box.size[2] > 0.2}
    after = kitchen.remap(afresh=True).site.state.objects
    assert {key: after[key].label for key in before} == before


def test_what_slow_mode_added_follows_poses_and_the_embedder_and_goes_with_its_images(kitchen, models):
    kitchen.layers = (ObjectLayer, InspectedLayer)
    kitchen.restart()
    state, box = kitchen.site.state, Box((2, 2, 1), (2.1, 2.1, 1.1))
    stale = Appearance(np.eye(768, dtype=np.float32)[0], 0.1)
    views = found(kitchen, HOME.thing("mug_1")).views[:1]
    state.put_object(SceneObject("i1", "pen", box, Prism.of_box(box), "inspected", 0.6, stale, views=views))
    state.put_record("provenance", "i1", {"change": "added"})
    kitchen.remap(lambda _: pose_from(np.eye(3), (1, 0, 0)))
    assert state.objects["i1"].box.center == pytest.approx((3.05, 2.05, 1.05))
    kitchen.site.layer(InspectedLayer).remap(Remap(list, dict.fromkeys(kitchen.keyframes, np.eye(4)), None, True))
    assert models.vocabulary.label(state.objects["i1"].appearance).name in ("mug", "cup")
    kitchen.site.layer(InspectedLayer).remap(Remap(list, {}, "d1"))
    assert "i1" not in state.objects
