"""Maps a recording in one process, with no database: time by stage, frame rate, memory and box accuracy.

python -m benchmarks.ingest RECORDING [--truth BOXES.json] [--laps 20]

The baseline masks and embeds all of every frame with the same models. It is timed on a few frames and scaled up.
"""

import argparse
import json
import resource
import time
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from harness.offline import OfflineMap, keyframes_of
from scenekb.geometry.box import Box
from scenekb.geometry.poses import level, transform
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.site import LAYERS
from scenekb.perception.crops import object_crop
from scenekb.perception.interfaces import Detection
from scenekb.perception.models import Models
from scenekb.settings import load_settings
from scenekb.sources.recording import open_recording

BASELINE_FRAMES = 8
GRID = 8
MATCH_IOU = 0.1


def embed_every_segment(frame, models):
    """Masks one frame by itself, prompted on a grid as is usual, and embeds a crop of each distinct mask."""
    prompter, kept = models.masker.prompter(frame.color), []
    for points in (np.indices((GRID, GRID)).reshape(2, -1, 2).transpose(1, 2, 0) + 0.5) / GRID:
        for plane, quality in zip(*prompter(points), strict=True):
            mask = plane > 0
            if quality > 0.8 and mask.sum() > 20 and all((mask & m).sum() < 0.7 * (mask | m).sum() for m in kept):
                kept.append(mask)
    scale = np.tile(frame.color.shape[1::-1], 2) / np.tile(plane.shape[::-1], 2)
    crops = [object_crop(frame.color, Detection.of_mask(mask, 1, None).box_px * scale, 0) for mask in kept]
    return len(models.embedder.embed_images(crops))


def report_baseline(recording, models, ours_s):
    step = max(1, recording.frame_count // BASELINE_FRAMES)
    frames = [frame for index, frame in recording.frames() if index % step == step // 2]
    start = time.perf_counter()
    segments = np.mean([embed_every_segment(frame, models) for frame in frames])
    seconds = (time.perf_counter() - start) * recording.frame_count / len(frames)
    print(f"baseline: {segments:.0f} segments a frame, {seconds:.0f} s, {seconds / ours_s:.1f} times as long")


def report_boxes(found, truth_path, map_T_world):
    """BiMoSG's Table I, on axis-aligned boxes paired one to one, whatever their labels."""
    boxes = [thing["box"] for thing in json.loads(truth_path.read_text())["objects"]]
    corners = [np.array(list(product(*zip(box["min"], box["max"], strict=True))), float) for box in boxes]
    true = [Box.around(transform(map_T_world, points)) for points in corners]
    overlaps = np.array([[iou(a, b) for b in true] for a in found]).reshape(len(found), len(true))
    pairs = [(i, j) for i, j in zip(*linear_sum_assignment(-overlaps), strict=True) if overlaps[i, j] >= MATCH_IOU]
    ious = np.array([overlaps[pair] for pair in pairs])
    volumes = np.array([(found[i].volume_m3, true[j].volume_m3) for i, j in pairs]).reshape(-1, 2)
    coverage = ious * volumes.sum(1) / (1 + ious) / volumes[:, 1]
    print(
        f"precision {len(pairs) / max(len(found), 1):.3f}  recall {len(pairs) / len(true):.3f}  "
        f"coverage {coverage.mean():.3f}  IoU {ious.mean():.3f}  linear IoU {np.cbrt(ious).mean():.3f}"
    )


def run_lap(offline, recording, map_T_world, lap):
    start = time.perf_counter()
    offline.add(keyframes_of(recording), map_T_world, f"lap {lap}")
    seconds = time.perf_counter() - start
    print(
        f"lap {lap:>2}: {seconds:5.1f} s, {recording.frame_count / seconds:5.1f} frames/s, "
        f"{len(offline.site.state.objects)} objects, {len(offline.keyframes)} keyframes kept, "
        f"{sum(map(len, offline.records.values())) / 1e6:.1f} MB of records, "
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
    )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--truth", type=Path, help="objects JSON, in the recording's own frame")
    parser.add_argument("--laps", type=int, default=2)
    arguments = parser.parse_args()
    models, recording = Models(load_settings()), open_recording(arguments.recording)
    map_T_world = level(recording.up_world)
    models.warm()
    for layer in LAYERS:
        layer.warm()
    offline = OfflineMap(models)
    seconds = run_lap(offline, recording, map_T_world, 1)
    for stage, spent in sorted(offline.site.context.stopwatch.seconds.items(), key=lambda item: -item[1]):
        print(f"  {stage:<18} {spent:6.2f} s")
    if arguments.truth:
        report_boxes([thing.box for thing in offline.site.state.objects.values()], arguments.truth, map_T_world)
    report_baseline(recording, models, seconds)
    for lap in range(2, arguments.laps + 1):
        run_lap(offline, recording, map_T_world, lap)


if __name__ == "__main__":
    main()
