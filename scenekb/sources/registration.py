"""Whether colour and depth show a thing in the same place: the outlines in depth should fall on edges in colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from, transform
from scenekb.sources.source import Rig

KINECT_DEPTH = (585.0, 585.0, 320.0, 240.0)
# Fitted on outlines in 7-Scenes, and within 3 mm of published calibrations of that Kinect's baseline.
_KINECT_COLOR = (527.6, 527.6, 320.0, 237.3)
_KINECT_COLOR_T_DEPTH = pose_from(cv2.Rodrigues(np.array([0, 0, 0.0083]))[0], (-0.0243, 0.0021, 0.0048))
WIDTH_PX = 320
MIN_OUTLINE_POINTS = 300
DOUBTFUL_CONTRAST, GOOD_CONTRAST = 1.02, 1.1


@dataclass(frozen=True, eq=False)
class Outlines:
    points_m: Floats  # on the near side of steps in depth, in the depth camera's frame
    edges: Floats  # the strength of the colour image's edges
    rig: Rig

    @classmethod
    def of(cls, color: Image, depth_m: Floats, depth_camera: Camera, rig: Rig) -> "Outlines":
        size = WIDTH_PX, max(1, round(WIDTH_PX * rig.color.height / rig.color.width))
        small = cv2.GaussianBlur(cv2.resize(color, size, interpolation=cv2.INTER_AREA), (3, 3), 0)
        slope = sum(np.abs(cv2.Sobel(small, cv2.CV_32F, *order)) for order in ((1, 0), (0, 1)))
        edges = np.sqrt(cv2.transform(slope, np.ones((1, 3))))
        return cls(outline_points(depth_m, depth_camera), edges, rig)

    def strength(self, rig: Rig, shift_px: tuple[int, int]) -> float:
        height, width = self.edges.shape
        pixels = rig.color.resized(width, height).project(transform(rig.color_T_depth, self.points_m)) + shift_px
        column, row = np.nan_to_num(pixels).clip(0, (width - 1, height - 1)).round().astype(int).T
        return float(self.edges[row, column].sum())


def outline_points(depth_m: Floats, camera: Camera) -> Floats:
    farthest_near_by = cv2.dilate(np.nan_to_num(depth_m), np.ones((3, 3), np.uint8))
    return camera.back_project(depth_m)[farthest_near_by > 1.1 * depth_m + 0.05]


@lru_cache(maxsize=4)
def raw_kinect(rig: Rig) -> Rig:
    """7-Scenes and its copies give only the depth camera's intrinsics, though colour is not registered to it."""
    if rig.color != rig.depth or rig.depth != Camera(640, 480, *KINECT_DEPTH):
        return rig
    return replace(rig, color=Camera(640, 480, *_KINECT_COLOR), color_T_depth=_KINECT_COLOR_T_DEPTH)


def judge_registration(outlines: Sequence[Outlines]) -> tuple[bool, bool | None]:
    """Whether this is a raw Kinect, and whether the images then line up; None where they do not tell."""
    found, rig = contrast(outlines), outlines[0].rig
    is_raw_kinect = False
    if raw_kinect(rig) is not rig:
        as_raw = contrast(outlines, as_raw_kinect=True)
        is_raw_kinect = found is None or as_raw is None or found < max(as_raw, GOOD_CONTRAST)
        found = as_raw if is_raw_kinect else found
    if found is None or DOUBTFUL_CONTRAST <= found < GOOD_CONTRAST:
        return is_raw_kinect, None
    return is_raw_kinect, found >= GOOD_CONTRAST


def contrast(outlines: Sequence[Outlines], as_raw_kinect: bool = False) -> float | None:
    """The edges' strength under the outlines, over that a little to the side. None without enough outlines."""
    if sum(len(outline.points_m) for outline in outlines) < MIN_OUTLINE_POINTS:
        return None
    here, *aside = (
        sum(outline.strength(raw_kinect(outline.rig) if as_raw_kinect else outline.rig, shift) for outline in outlines)
        for shift in ((0, 0), (6, 6), (-6, 6), (6, -6), (-6, -6))
    )
    return here / max(aside) if max(aside) else None
