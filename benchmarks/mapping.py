"""The mapping stage alone: given masks, lift, associate and merge. No model runs.

python -m benchmarks.mapping RECORDING_WITH_MASKS [--every 2]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.poses import level, transform
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.layer import ObjectLayer
from scenekb.ingest.objects.observer import Observer
from scenekb.ingest.objects.regrouping import Pace, regroup
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.tuning import KEYFRAMES_PER_CHECKPOINT
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.settings import load_settings
from scenekb.sources.recording import open_recording

VOXEL_M = 0.025
BASELINE_FRAMES = 12


def ours(keyframes):
    context = Context(MapState("none"), Models(load_settings()), keyframes.__getitem__)
    for start in range(0, len(keyframes), KEYFRAMES_PER_CHECKPOINT):
        work = Workspace(context.state)
        observer = Observer(context, work)
        for keyframe in keyframes[start : start + KEYFRAMES_PER_CHECKPOINT]:
            observer.observe(observer.locate(keyframe))
        regroup(context, work, observer.finish(settled=False).fused, Pace(finishing=True, may_study=False))
        with context.stopwatch("store surfaces"):
            work.save()
    return len(context.state.record_keys("body")), context.stopwatch.seconds


def downsampled(points):
    cells = ((points - points.min(0)) / VOXEL_M).astype(int)
    return points[np.unique(np.ravel_multi_index(cells.T, cells.max(0) + 1), return_index=True)[1]]


def point_clouds(keyframes):
    """The usual way, with no denoising: a cloud for each mask, merged with the object that has most of its points."""
    objects = []
    for keyframe in keyframes:
        frame = keyframe.frame
        points = transform(keyframe.map_T_camera, frame.depth_camera.back_project(frame.depth_m))
        masks = np.where(np.isfinite(frame.depth_m), frame.masks, 0)
        for number in np.unique(masks[masks > 0]):
            cloud = downsampled(points[masks == number])
            low, high = cloud.min(0), cloud.max(0)
            near = [n for n, tree in enumerate(objects) if (tree.mins <= high).all() and (low <= tree.maxes).all()]
            shares = [np.isfinite(objects[n].query(cloud, distance_upper_bound=VOXEL_M)[0]).mean() for n in near]
            if shares and max(shares) > 0.5:
                best = near[np.argmax(shares)]
                objects[best] = KDTree(downsampled(np.concatenate([objects[best].data, cloud])))
            else:
                objects.append(KDTree(cloud))


def milliseconds_a_frame(work, keyframes):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(keyframes)
    scale = 1000 / len(keyframes)
    return result, (time.perf_counter() - wall) * scale, (time.process_time() - cpu) * scale


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--every", type=int, default=2, help="use one frame in so many")
    arguments = parser.parse_args()
    recording = open_recording(arguments.recording)
    map_T_world = level(recording.up_world)
    frames = [frame for _, frame in recording.frames()][:: arguments.every]
    if any(frame.masks is None or frame.masks.shape != frame.depth_m.shape for frame in frames):
        parser.error("every frame needs masks of the depth image's size")
    keyframes = [Keyframe(n, "d", n, map_T_world @ frame.world_T_camera, frame) for n, frame in enumerate(frames)]
    masks = np.mean([np.count_nonzero(np.unique(frame.masks)) for frame in frames])
    ObjectLayer.warm()
    (bodies, stages), wall, cpu = milliseconds_a_frame(ours, keyframes)
    print(f"{len(frames)} frames, {masks:.0f} masks a frame, {bodies} bodies")
    print(f"scenekb       {wall:7.1f} ms a frame ({cpu:.1f} ms of CPU)")
    for stage, seconds in stages.items():
        print(f"  {stage:<15} {1000 * seconds / len(frames):5.1f}")
    _, wall, cpu = milliseconds_a_frame(point_clouds, keyframes[:BASELINE_FRAMES])
    print(f"point clouds  {wall:7.1f} ms a frame ({cpu:.1f} ms of CPU), on the first {BASELINE_FRAMES} frames")


if __name__ == "__main__":
    main()
