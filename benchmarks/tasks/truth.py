"""What is wanted in each recording, with its outlines lifted to boxes by the recorded depth."""

import tomllib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.box import Box
from scenekb.geometry.poses import level, transform
from scenekb.sources.recording import open_recording

MARGIN_M = 0.01


class Wanted(NamedTuple):
    kind: str  # part, single, group or small
    text: str
    boxes: list[Box]  # in the recording's world, levelled


class Site(NamedTuple):
    name: str
    path: Path
    held_out: bool
    wanted: list[Wanted]
    absent: list[str]


def sites_in(folder, only=()):
    for name, site in tomllib.loads(Path(__file__).with_name("wanted.toml").read_text()).items():
        if only and name not in only:
            continue
        recording = open_recording(folder / site["recording"])
        numbers = {thing["frame"] for one in site["wanted"] for thing in one["things"]}
        frames = {number: frame for number, (_, frame) in enumerate(recording.frames()) if number in numbers}
        wanted = [
            Wanted(
                one["kind"], one["text"], [_box(thing, frames, level(recording.up_world)) for thing in one["things"]]
            )
            for one in site["wanted"]
        ]
        yield Site(name, folder / site["recording"], site["held_out"], wanted, site["absent"])


def _box(thing, frames, map_T_world):
    frame, parts = frames[thing["frame"]], []
    points = frame.depth_camera.back_project(frame.depth_m)[np.isfinite(frame.depth_m)]
    pixels = frame.color_camera.project(transform(frame.color_T_depth, points)).round().astype(int)
    columns, rows = (pixels + 1).clip(0, np.add(frame.color.shape[1::-1], 1)).T
    for outline in thing["outlines"]:
        mask = cv2.fillPoly(np.zeros(frame.color.shape[:2], np.uint8), [np.reshape(outline, (-1, 2))], 1)
        own = points[np.pad(mask, 1)[rows, columns] > 0]
        # An outline takes in some of what is behind the thing.
        near_m, middle_m, far_m = np.quantile(own[:, 2], [0.25, 0.5, 0.75])
        parts.append(own[np.abs(own[:, 2] - middle_m) < 0.03 + 3 * min(middle_m - near_m, far_m - middle_m)])
    points_map = transform(map_T_world @ frame.world_T_camera, np.concatenate(parts))
    return Box.around(np.quantile(points_map, [0.01, 0.99], axis=0)).grown(MARGIN_M)
