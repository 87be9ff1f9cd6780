"""A keyframe as the models should see it: upright, with a point in the map behind each measured pixel."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Image, Ints
from scenekb.geometry.poses import invert, transform
from scenekb.ingest.surfaces.sightings import roll_deg
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import View

_DEPTH_PIXELS = 320 * 240
_FEWEST_POINTS = 20
_DEPTH_GAP_M = 0.05  # a jump in range inside a mask is depth that belongs to what is behind or in front
_HIDDEN_M, _HIDDEN_PER_M = 0.03, 0.025
_HIDDEN_SHARE = 0.3


class Lifted(NamedTuple):
    points: Floats
    view: View
    mask: Bools  # of the view


class Samples(NamedTuple):
    """The pixels that have depth."""

    at: tuple[Ints, Ints]  # rows and columns
    heights_m: Floats  # above the camera
    rgb: Floats


class Window(NamedTuple):
    """A part of the upright picture, in shares of its sides."""

    left: float = 0
    top: float = 0
    side: float = 1

    def of(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        rows = slice(round(self.top * height), round((self.top + self.side) * height))
        return image[rows, round(self.left * width) : round((self.left + self.side) * width)]


WHOLE = Window()


class Photo:
    """Views are in the keyframe's own pixels. Only `upright` and the masks on it are turned."""

    def __init__(self, keyframe: Keyframe) -> None:
        self.keyframe, self.color = keyframe, keyframe.frame.color
        self._depth_T_map = invert(keyframe.map_T_camera)
        self._turns = round(roll_deg(keyframe.frame.color_T_depth @ self._depth_T_map) / 90)
        self.roll_deg = 90.0 * self._turns
        self._points, self._pixels = self._measured()

    @property
    def upright(self) -> Image:
        return self.turned(self.color)

    def turned(self, image: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(image, self._turns))

    @cached_property
    def samples(self) -> Samples:
        at = self._pixels[:, 1], self._pixels[:, 0]
        return Samples(at, self._points @ self.keyframe.map_T_camera[2, :3], self.color[at].astype(np.float32))

    def spread(self, logits: Floats, window: Window = WHOLE) -> Floats:
        """Those of a window of the upright picture, for each of the keyframe's own pixels."""
        spread = np.zeros(self.color.shape[:2], np.float32)
        part = window.of(np.rot90(spread, self._turns))
        part[:] = cv2.resize(logits, part.shape[::-1])
        return spread

    def lift(self, mask: Bools) -> Lifted | None:
        """Its largest part. None if too little of that has depth."""
        mask = _largest_part(mask)
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        core = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8), iterations=1 + min(width, height) // 25)
        points = self._points[core[self._pixels[:, 1], self._pixels[:, 0]] > 0]
        if len(points) < _FEWEST_POINTS:
            return None
        points = points[np.argsort(points[:, 2])]
        body = max(np.split(points, np.flatnonzero(np.diff(points[:, 2]) > _DEPTH_GAP_M) + 1), key=len)
        view = View(self.keyframe.id, left, top, left + width, top + height)
        return Lifted(
            transform(self.keyframe.map_T_camera, body), view, mask[top : top + height, left : left + width].copy()
        )

    def whole_mask(self, view: View, mask: Bools) -> Bools:
        whole = np.zeros(self.color.shape[:2], bool)
        whole[view.top : view.bottom, view.left : view.right] = mask
        return whole

    def spanning(self, view: View, points_map: Floats) -> Floats:
        """Points all over a view, at the range of these. Depth may cover only a part of a shiny or dark thing."""
        frame, camera = self.keyframe.frame, self.keyframe.frame.color_camera
        color_T_map = frame.color_T_depth @ self._depth_T_map
        u, v = np.meshgrid(np.linspace(view.left, view.right, 8), np.linspace(view.top, view.bottom, 8))
        rays = np.dstack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones_like(u)]).reshape(-1, 3)
        return transform(invert(color_T_map), rays * np.median(transform(color_T_map, points_map)[:, 2]))

    def view_of(self, points_map: Floats, span_map: Floats) -> View | None:
        """Where the span shows; None if the points are out of the picture or hidden."""
        frame, points = self.keyframe.frame, transform(self._depth_T_map, points_map)
        in_color = frame.color_camera.project(transform(frame.color_T_depth, points))
        in_depth = frame.depth_camera.project(points)
        framed = _inside(in_color, self.color) & _inside(in_depth, frame.depth_m)
        columns, rows = in_depth[framed].round().astype(int).T
        range_m = points[framed, 2]
        # Only what is nearer counts: shiny things have no depth, or too much, from some sides.
        hidden = frame.depth_m[rows, columns] < range_m - _HIDDEN_M - _HIDDEN_PER_M * range_m
        if framed.mean() < 0.9 or hidden.mean() > _HIDDEN_SHARE:
            return None
        span = frame.color_camera.project(transform(frame.color_T_depth @ self._depth_T_map, span_map))
        pixels = np.vstack([in_color[framed], span[_inside(span, self.color)]])
        return View(self.keyframe.id, *np.r_[pixels.min(0), pixels.max(0) + 1].astype(int).tolist())

    def _measured(self) -> tuple[Floats, Ints]:
        frame = self.keyframe.frame
        step = max(1, round((frame.depth_m.size / _DEPTH_PIXELS) ** 0.5))
        depth_m = frame.depth_m[::step, ::step].astype(float)
        points = frame.depth_camera.strided(step).back_project(depth_m).reshape(-1, 3)
        pixels = frame.color_camera.project(transform(frame.color_T_depth, points))
        framed = _inside(pixels, self.color)
        return points[framed], pixels[framed].round().astype(np.int32)


def _inside(pixels: Floats, image: np.ndarray) -> Bools:
    return np.asarray(((pixels >= 0) & (pixels <= np.subtract(image.shape[1::-1], 1))).all(1))


def _largest_part(mask: Bools) -> Bools:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask
