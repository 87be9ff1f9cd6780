"""From a thing's points to its box and its prism."""

import cv2
import numpy as np
import shapely

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.ingest.objects.bodies import Shape
from scenekb.ingest.segments.cloud import thinned
from scenekb.ingest.surfaces.surfels import LIGHTNESS, SPACING_M, Surfels

_MARGIN_M = SPACING_M / 4  # a surfel is a disc, and its point is the centre
_SAMPLE = 100
_STRAY_SHARE, _STRAY_M = 0.004, 0.04
_NOTCH_M = 0.3  # a hollow narrower than twice this is part of the thing
_CELL_M = 0.04
_CORNERS = _MARGIN_M * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)


def shape_of(surfels: Surfels, ground_z: float) -> Shape:
    points, count = np.ascontiguousarray(surfels["point"]), len(surfels)
    inner, box = trimmed(points)
    chosen = np.concatenate([thinned(np.arange(count), _SAMPLE), points.argmin(0), points.argmax(0)])
    return Shape(
        box=box,
        footprint_xy=footprint_of(inner[:, :2]),
        size=count,
        sample=np.column_stack([points[chosen].clip(*np.array(box, np.float32)), surfels["normal"][chosen]]),
        color=(surfels["lab"].mean(0) * (LIGHTNESS, 1, 1)).tolist(),
        born=int(np.sort(surfels["born"])[count // 2]),
        is_glimpse=bool(np.count_nonzero(surfels["support"] > 1) < 0.3 * count),
        ground_z=ground_z,
    )


def trimmed(points: Floats) -> tuple[Floats, Box]:
    """Without the few strays that would stretch the box."""
    skip = int(_STRAY_SHARE * len(points))
    ordered = np.sort(np.ascontiguousarray(points.T))
    # A leg or a rim has few surfels too, but it reaches out without a gap.
    is_gap = np.diff(ordered[:, : skip + 1]) > _STRAY_M, np.diff(ordered[:, : -skip - 2 : -1]) < -_STRAY_M
    first, last = ((gaps * np.arange(1, skip + 1)).max(1, initial=0) for gaps in is_gap)
    low, high = ordered[range(3), first], ordered[range(3), -1 - last]
    kept = points[((points >= low) & (points <= high)).all(1)] if skip else points
    return kept, Box.around(np.array([low, high], float)).grown(_MARGIN_M)


def footprint_of(points_xy: Floats) -> Floats:
    """The convex hull, unless that would cover much that the thing does not, as in the corner of an L."""
    points_xy = np.ascontiguousarray(points_xy, np.float32)
    hull = cv2.convexHull((cv2.convexHull(points_xy) + _CORNERS).reshape(-1, 2))
    ring = _closed_outline(points_xy) if cv2.contourArea(hull) > 0.5 else None
    if ring and ring.is_valid and ring.area < 0.8 * cv2.contourArea(hull):
        return np.array(ring.exterior.coords[:-1])
    simple = cv2.approxPolyDP(hull, min(0.01, cv2.contourArea(hull) / cv2.arcLength(hull, True) / 4), True)
    return (simple if len(simple) > 2 else hull)[:, 0].astype(float)


def _closed_outline(points_xy: Floats) -> shapely.Polygon | None:
    reach = round(_NOTCH_M / _CELL_M)
    corner = points_xy.min(0) - (reach + 3) * _CELL_M
    cells = np.rint((points_xy - corner) / _CELL_M).astype(int)
    image = np.zeros(cells.max(0)[::-1] + reach + 4, np.uint8)
    image[cells[:, 1], cells[:, 0]] = 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1, 2 * reach + 1))
    image = cv2.dilate(cv2.morphologyEx(image, cv2.MORPH_CLOSE, disc), np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if len(contours) != 1:
        return None
    ring = cv2.approxPolyDP(contours[0], 1, True)[:, 0] * _CELL_M + corner
    return (
        shapely.Polygon(ring.clip(points_xy.min(0) - _MARGIN_M, points_xy.max(0) + _MARGIN_M))
        if len(ring) > 3
        else None
    )


def iou(a: Box, b: Box) -> float:
    shared = np.prod((np.minimum(a.max, b.max) - np.maximum(a.min, b.min)).clip(0))
    return float(shared / (a.volume_m3 + b.volume_m3 - shared))
