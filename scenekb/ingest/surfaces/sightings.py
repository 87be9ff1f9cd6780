"""What is remembered of a kept keyframe: enough to say what it saw, with no image loaded and no model run."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Image, Ints, Pose
from scenekb.geometry.poses import invert, transform
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.association import tolerance_m
from scenekb.ingest.surfaces.scan import Scan, intrinsics_of, project
from scenekb.ingest.surfaces.surfels import LIGHTNESS, Tile, tile_key
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import View

_DEPTH_STEP, _LAB_STEP = 2, 4
OTHER_COLOR = 20
_SIGHTINGS_PER_TILE = 96


class Lens(NamedTuple):
    depth_m: Floats  # a thumbnail, for occlusion
    depth_T_map: Pose
    depth_intrinsics: Floats
    color_T_map: Floats
    color_intrinsics: Floats
    color_size: Floats  # width, height


@dataclass(frozen=True, eq=False)
class Sighting:
    keyframe: int
    deployment: str
    seen_ns: int
    sharpness: float
    lens: Lens
    lab: Ints  # a thumbnail of the depth image's colours

    @property
    def roll_deg(self) -> float:
        return roll_deg(self.lens.color_T_map)

    @cached_property
    def position(self) -> Floats:
        return invert(self.lens.depth_T_map)[:3, 3]

    def look(self, points: Floats, normals: Floats) -> tuple[Floats, Bools]:
        """Each point's pixel in the colour image, and whether the keyframe saw it there."""
        return _look(points, normals, self.lens, self.position)

    def glare(self, view: View) -> float:
        """The share of a part of the colour image that is burnt out. The two cameras' offset matters little here."""
        depth, color = self.lens.depth_intrinsics * _DEPTH_STEP / _LAB_STEP, self.lens.color_intrinsics
        corners = (np.reshape(view[1:], (2, 2)) - color[2:]) / color[:2] * depth[:2] + depth[2:]
        (left, top), (right, bottom) = corners.clip(0).astype(int).tolist()
        lightness = self.lab[top : bottom + 1, left : right + 1, 0]
        return float(np.count_nonzero(lightness > 96) / (lightness.size or 1))

    def colors(self, points: Floats, normals: Floats) -> Floats:
        """Lab, with lightness scaled by LIGHTNESS; NaN where the keyframe did not see such a surface."""
        visible, lab = self.look(points, normals)[1], np.full((len(points), 3), np.nan)
        fx, fy, cx, cy = self.lens.depth_intrinsics * _DEPTH_STEP / _LAB_STEP
        x, y, z = transform(self.lens.depth_T_map, points[visible]).T
        pixels = np.rint([y / z * fy + cy, x / z * fx + cx]).astype(int).T.clip(0, np.array(self.lab.shape[:2]) - 1)
        lab[visible] = self.lab[pixels[:, 0], pixels[:, 1]] * (LIGHTNESS, 1, 1)
        return lab

    def shows(self, points: Floats, normals: Floats, lab: Floats) -> Bools:
        """Where the keyframe saw a surface of this colour."""
        return np.linalg.norm(self.colors(points, normals) - lab * (LIGHTNESS, 1, 1), axis=1) < OTHER_COLOR

    def sees_through(self, points: Floats) -> Bools:
        """Where the keyframe saw empty space."""
        return _sees_through(np.ascontiguousarray(points), self.lens)


def roll_deg(color_T_map: Floats) -> float:
    """The counter-clockwise turn of a colour image that makes up point up."""
    right, down, _ = color_T_map[:3, 2]
    return float(np.degrees(np.arctan2(right, -down))) if np.hypot(right, down) > 0.2 else 0.0


def color_and_roll(keyframe: Keyframe) -> tuple[Image, float]:
    return keyframe.frame.color, roll_deg(keyframe.frame.color_T_depth @ invert(keyframe.map_T_camera))


def sighting_of(keyframe: Keyframe, scan: Scan) -> Sighting:
    frame, camera = keyframe.frame, keyframe.frame.color_camera
    lens = Lens(
        scan.depth_m[::_DEPTH_STEP, ::_DEPTH_STEP].astype(np.float16),
        scan.camera_T_map,
        scan.intrinsics / _DEPTH_STEP,
        frame.color_T_depth @ scan.camera_T_map,
        intrinsics_of(camera),
        np.array([camera.width, camera.height], float),
    )
    return Sighting(
        keyframe.id,
        keyframe.deployment,
        keyframe.seen_ns,
        sharpness_of(keyframe),
        lens,
        scan.lab[::_LAB_STEP, ::_LAB_STEP].astype(np.int8),
    )


def sharpness_of(keyframe: Keyframe) -> float:
    """Fine detail over coarse detail, which depends on blur far more than on what is in view."""
    color = keyframe.frame.color
    height, width = color.shape[:2]
    middle = color[height // 20 : height - height // 20, width // 20 : width - width // 20, 1]
    fine = cv2.resize(middle, (320, 240), interpolation=cv2.INTER_LINEAR)
    detail = [cv2.norm(cv2.Laplacian(image, cv2.CV_16S), cv2.NORM_L2) for image in (fine, cv2.blur(fine, (3, 3)))]
    return float(detail[0] / (detail[1] + 1))


def sighting_from(keyframe: int, record: list[Any]) -> Sighting:
    deployment, seen_ns, sharpness, lens, lab = record
    lens = Lens(lens[0].astype(np.float32), *(np.array(part) for part in lens[1:]))
    return Sighting(keyframe, deployment, seen_ns, sharpness, lens, lab)


class Sightings:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self._open: dict[int, Sighting] = {}

    def put(self, sighting: Sighting) -> None:
        record = sighting.deployment, sighting.seen_ns, sighting.sharpness, sighting.lens, sighting.lab
        self._state.put_record("sighting", str(sighting.keyframe), record)
        self._open.pop(sighting.keyframe, None)

    def __getitem__(self, keyframe: int) -> Sighting:
        if keyframe not in self._open:
            self._open[keyframe] = sighting_from(keyframe, self._state.record("sighting", str(keyframe)))
        return self._open[keyframe]

    def note(self, keyframe: int, tiles: Iterable[Tile]) -> None:
        for key in map(tile_key, tiles):
            known = self._state.record("tile_sightings", key, [])
            self._state.put_record("tile_sightings", key, [*known, keyframe][-_SIGHTINGS_PER_TILE:])

    def of(self, tiles: Iterable[Tile]) -> list[Sighting]:
        """In the order in which they were taken."""
        keyframes = {k for tile in tiles for k in self._state.record("tile_sightings", tile_key(tile), ())}
        return [self[keyframe] for keyframe in sorted(keyframes)]


@compiled
def _look(points: Floats, normals: Floats, lens: Lens, camera: Floats) -> tuple[Floats, Bools]:
    pixels, visible = np.empty((len(points), 2), np.float32), np.zeros(len(points), np.bool_)
    height, width = lens.depth_m.shape
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        pixels[i, 0], pixels[i, 1], _ = project(x, y, z, lens.color_T_map, lens.color_intrinsics)
        if not (0 <= pixels[i, 0] < lens.color_size[0] - 1 and 0 <= pixels[i, 1] < lens.color_size[1] - 1):
            continue
        column, row, depth = project(x, y, z, lens.depth_T_map, lens.depth_intrinsics)
        facing = normals[i, 0] * (camera[0] - x) + normals[i, 1] * (camera[1] - y) + normals[i, 2] * (camera[2] - z)
        if facing > 0 and 0 <= column < width - 1 and 0 <= row < height - 1:
            visible[i] = abs(lens.depth_m[int(row + 0.5), int(column + 0.5)] - depth) < tolerance_m(depth) + 0.01
    return pixels, visible


@compiled
def _sees_through(points: Floats, lens: Lens) -> Bools:
    empty = np.zeros(len(points), np.bool_)
    height, width = lens.depth_m.shape
    for i in range(len(points)):
        column, row, depth = project(points[i, 0], points[i, 1], points[i, 2], lens.depth_T_map, lens.depth_intrinsics)
        if 1 <= column < width - 2 and 1 <= row < height - 2:
            u, v = int(column + 0.5), int(row + 0.5)
            empty[i] = lens.depth_m[v - 1 : v + 2, u - 1 : u + 2].min() > depth + tolerance_m(depth)
    return empty
