"""Task objects, slow mode and searches by picture, through a service, on real recordings.

python -m benchmarks.tasks DATA [--only NAME...] [--measure tasks small pictures]

Each recording is ingested once, as the map "tasks-NAME" of SCENEKB_HOME. Every measure starts from a fresh copy of it.
"""

import argparse
import io
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.tasks.truth import sites_in
from harness.serving import Served
from scenekb.cli.session import connect
from scenekb.client.gate import KeyframeGate
from scenekb.client.upload import upload
from scenekb.geometry.box import Box
from scenekb.geometry.oriented_box import OrientedBox
from scenekb.geometry.poses import level
from scenekb.perception.models import Models
from scenekb.planner.inspection.photos import Photo
from scenekb.queries.open_set_metrics import open_set_metrics
from scenekb.scene.frame import Keyframe
from scenekb.scene.object_records import object_from
from scenekb.settings import load_settings
from scenekb.sources.recording import open_recording

NEAR_M = 0.03


def copy_of(client, site):
    name, backup = f"tasks-{site.name}", io.BytesIO()
    names = [summary["name"] for summary in client.maps()]
    if name not in names:
        upload(client.map(name), open_recording(site.path))
    if "tasks-copy" in names:
        client.map("tasks-copy").delete()
    client.map(name).backup(backup)
    backup.seek(0)
    client.map("tasks-copy").restore(backup)
    return client.map("tasks-copy")


def box_of(match):
    return Box(tuple(match["box"]["min"]), tuple(match["box"]["max"]))


def is_at(match, boxes, margin_m=0.0):
    """Each holds the other's centre."""
    own = box_of(match).grown(margin_m)
    return any(box.grown(margin_m).holds(own.center) and own.holds(box.center) for box in boxes)


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def tasks(scene, site):
    wanted = [one for one in site.wanted if one.kind != "small"]
    texts, world_T_map = [one.text for one in wanted], np.linalg.inv(scene.export()["deployments"][0]["map_T_world"])
    turn = Rotation.from_matrix(world_T_map[:3, :3])
    rotation = turn.as_quat(scalar_first=True).tolist()
    truth = {
        one.text: [
            {"center": turn.apply(b.center).tolist(), "extents": b.size, "rotation": rotation} for b in one.boxes
        ]
        for one in wanted
    }
    plain, first_s = plain_objects(scene, wanted), timed(lambda: scene.set_tasks("set", texts, look_s=0))[1]
    look_s = timed(lambda: scene.set_tasks("set", texts, look_s=600))[1]
    result, counts = scene.evaluate(truth, "set"), {}
    for one in wanted:
        first = scene.find(one.text, 1, "set")["matches"]
        counts[f"first right, {one.kind}"] = counts.get(f"first right, {one.kind}", 0) + np.array(
            [is_right := bool(first and is_at(first[0], one.boxes)), 1]
        )
        if not is_right:
            print(f"  missed {one.text!r}: {[(m['label'], np.round(box_of(m).size, 2).tolist()) for m in first]}")
    true = result["true_objects"]
    return counts | {
        "strict osR": (result["strict"]["osR"] * true, true),
        "strict osP": (result["strict"]["osP"] * true, true),
        "strict osR of plain objects": (plain.strict.osR * true, true),
        "seconds to the first answer": (first_s, 1),
        "seconds a task for the closer look": (look_s, len(texts)),
    }


def plain_objects(scene, wanted):
    """Ranked by the same embedder."""
    settings = load_settings()
    with Served(scene.client, settings.home).store() as store:
        things = list(map(object_from, store.reader(scene.name).records("object").values()))
    models = Models(settings)
    cosines = (
        np.array([thing.appearance.embedding for thing in things])
        @ models.embedder.embed_texts([one.text for one in wanted]).T
    )
    estimates = [OrientedBox.of_box(thing.box) for thing in things]
    return open_set_metrics(estimates, cosines, [list(map(OrientedBox.of_box, one.boxes)) for one in wanted])


def small(scene, site):
    """Only things that are no object of the fast map, or that `find` does not give without a closer look."""
    found, false, seconds = [], 0, []
    for text, boxes in [
        *((one.text, one.boxes) for one in site.wanted if one.kind == "small"),
        *((a, []) for a in site.absent),
    ]:
        first = scene.find(text, 1, look=False)["matches"]
        if first and first[0]["kind"] == "object" and is_at(first[0], boxes, NEAR_M):
            continue
        seen, took_s = timed(lambda text=text: scene.inspect(phrase=text))
        matches = [match for kind in ("added", "relabelled", "known") for match in seen[kind]]
        found += [any(is_at(match, boxes, NEAR_M) for match in matches)] * bool(boxes)
        false, seconds = false + bool(matches and not boxes), [*seconds, took_s]
        if not found[-1] if boxes else matches:
            print(
                f"  {text!r}: {[(m['label'], m['confidence'], np.round(box_of(m).size, 2).tolist()) for m in matches]}"
            )
    return {
        "small things found": (sum(found), len(found)),
        "absent things found": (false, len(site.absent)),
        "seconds for the slowest search": (max(seconds), 1),
    }


def pictures(scene, site):
    """Each object with a confidence of 0.5 or more is cropped, as its points show, from one frame that was not sent."""
    recording, rng, right, seconds = open_recording(site.path), np.random.default_rng(0), [], []
    sent, map_T_world = {key for key, _ in recording.frames(KeyframeGate())}, level(recording.up_world)
    frames = [frame for key, frame in recording.frames() if key not in sent]
    photos = [Photo(Keyframe(0, "", 0, map_T_world @ f.world_T_camera, f)) for f in frames[:: len(frames) // 30 + 1]]
    for thing in (thing for thing in scene.export()["objects"] if thing["confidence"] >= 0.5):
        points = scene.points_of(thing["id"])["position_m"][::8]
        views = [(photo, view) for photo in photos if (view := photo.view_of(points, points))]
        if views := [(p, v) for p, v in views if min(v.right - v.left, v.bottom - v.top) > 32]:
            photo, view = views[rng.integers(len(views))]
            crop = cv2.imencode(".jpg", photo.color[view.top : view.bottom, view.left : view.right, ::-1])[1].tobytes()
            answer, took_s = timed(lambda crop=crop: scene.find_image(crop))
            right, seconds = [*right, [m["id"] for m in answer["matches"][:1]] == [thing["id"]]], [*seconds, took_s]
    return {"right first by picture": (sum(right), len(right)), "seconds a picture": (sum(seconds), len(seconds))}


def main():
    measures = {measure.__name__: measure for measure in (tasks, small, pictures)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=())
    parser.add_argument("--measure", nargs="+", choices=measures, default=list(measures))
    arguments, client = parser.parse_args(), connect()
    pooled = defaultdict(lambda: np.zeros(2))
    for site in sites_in(arguments.folder, arguments.only):
        for name in arguments.measure:
            figures = measures[name](copy_of(client, site), site)
            print(site.name, {key: f"{a:.1f}/{b:.0f}" for key, (a, b) in figures.items()}, flush=True)
            for key, pair in figures.items():
                pooled["held out" if site.held_out else "tuned on", key] += pair
    for (part, key), (a, b) in sorted(pooled.items()):
        print(f"{part:<9} {key:<36} {a / max(b, 1):.2f} ({a:.0f}/{b:.0f})")


if __name__ == "__main__":
    main()
