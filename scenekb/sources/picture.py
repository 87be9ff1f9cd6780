"""A picture in which a wrong reading shows at a glance: walls double, floors tilt, outlines miss their objects."""

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.geometry.poses import level, transform
from scenekb.scene.frame import Frame
from scenekb.sources.recording import Recording
from scenekb.sources.registration import outline_points

PANEL_PX = 640
_PATH_RGB, _OUTLINE_RGB = (255, 0, 160), (0, 255, 0)


def draw_picture(recording: Recording) -> Image:
    map_T_world = level(recording.up_world)
    clouds = []
    best: Floats = np.zeros((0, 3))
    for _, frame in recording.frames_at(recording.survey.sampled):
        points, colors = _colored_points(frame)
        clouds.append(np.hstack([transform(map_T_world @ frame.world_T_camera, points), colors]))
        if len(outline := outline_points(frame.depth_m, frame.depth_camera)) >= len(best):
            best, shown = outline, frame
    cloud, path = np.concatenate(clouds), transform(map_T_world, recording.survey.world_T_cameras[:, :3, 3])
    under_the_camera = cloud[cloud[:, 2] <= max(path[:, 2].max() + 0.3, np.median(cloud[:, 2]))]
    above = _view(under_the_camera, path, 1, under_the_camera[:, 2], "From above")
    side = _view(cloud, path, 2, -cloud[:, 1], "From the side")
    return np.hstack([above, side, _outlined(shown, best)])


def _color_pixels(frame: Frame, points: Floats) -> tuple[np.ndarray, np.ndarray]:
    pixels = np.nan_to_num(frame.color_camera.project(transform(frame.color_T_depth, points))).round()
    column, row = pixels.clip(0, (frame.color_camera.width - 1, frame.color_camera.height - 1)).astype(int).T
    return row, column


def _colored_points(frame: Frame) -> tuple[Floats, Image]:
    step = max(1, frame.depth_camera.width // 200)
    depth_m = frame.depth_m[::step, ::step]
    points = frame.depth_camera.strided(step).back_project(depth_m)[np.isfinite(depth_m)]
    return points, frame.color[_color_pixels(frame, points)]


def _view(cloud: Floats, path: Floats, upwards: int, nearness: Floats, title: str) -> Image:
    axes = [0, upwards]
    low, high = np.percentile(cloud[:, axes], [0.5, 99.5], axis=0)
    low, high = np.minimum(low, path[:, axes].min(0)), np.maximum(high, path[:, axes].max(0))
    across_m = 1.15 * max(*(high - low), 0.1)

    def pixels(points: Floats) -> np.ndarray:
        share = 0.5 + (points[:, axes] - (low + high) / 2) / across_m * (1, -1)
        return (share.clip(0, 1) * (PANEL_PX - 1)).astype(np.int32)

    cloud = cloud[nearness.argsort()]
    panel = np.full((PANEL_PX, PANEL_PX, 3), 255, np.uint8)
    column, row = pixels(cloud).T
    panel[row, column] = cloud[:, 3:]
    cv2.polylines(panel, [pixels(path)], False, _PATH_RGB, 1, cv2.LINE_AA)
    return _titled(panel, f"{title}, {across_m:.1f} m across, with the camera's path")


def _outlined(frame: Frame, outline: Floats) -> Image:
    color = frame.color.copy()
    color[_color_pixels(frame, outline)] = _OUTLINE_RGB
    scale = (PANEL_PX - 64) / max(color.shape[:2])
    color = cv2.resize(color, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    panel = np.full((PANEL_PX, PANEL_PX, 3), 255, np.uint8)
    top, left = ((PANEL_PX - side) // 2 for side in color.shape[:2])
    panel[top : top + color.shape[0], left : left + color.shape[1]] = color
    return _titled(panel, "Outlines in depth, drawn on colour")


def _titled(panel: Image, title: str) -> Image:
    cv2.putText(panel, title, (12, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    return panel
