"""The spot of a change as a camera saw it, before and after."""

from itertools import product
from typing import Literal, NamedTuple

import cv2
import numpy as np

from scenekb.errors import Missing
from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.geometry.poses import transform
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.surfaces.surfels import tiles_around
from scenekb.perception.crops import BoxPx, surroundings_crop
from scenekb.queries.history.past import current_id, events_of
from scenekb.queries.surfaces import surfaces_of
from scenekb.scene.events import Event
from scenekb.scene.object_records import iso_time

Side = Literal["before", "after"]

_SHARES = np.array(list(product(np.linspace(0.1, 0.9, 5), repeat=3)))  # of a box, where it is sampled
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_SLACK_M = 0.02
_LEAST_VISIBLE = 0.4
_PLAIN_DIFFERENCE = 0.15  # in how full a box is
_AMPLE_PX = 120
_PICTURE_PX = 320
_OUTLINE_RGB = 255, 210, 74


class _Look(NamedTuple):
    sighting: Sighting
    box_px: BoxPx
    quality: float
    filled: float  # the share of the rays into the box that end in it


def change_picture(reader: MapReader, object_id: str, time: str, side: Side) -> bytes:
    """A JPEG, with the spot outlined. A move shows the old spot before, and the new one after."""
    key = current_id(reader, object_id)
    events = [event for event in events_of(reader) if event.object_id == key]
    if not (event := next((event for event in events if iso_time(event.time_ns) == time), None)):
        raise Missing(f"Object {object_id!r} has no change at {time!r}. Give the time as its history does.")
    surfaces = surfaces_of(reader)
    box = Box.around(np.array((event.from_box or event.box) if side == "before" else event.box) - surfaces.origin)
    sightings = surfaces.sightings.of(tiles_around(box.grown(0.5)))
    looks = [look for sighting in sightings if (look := _look_at(np.array(box), sighting))]
    is_there = event.kind != "added" if side == "before" else event.kind in ("added", "moved")
    if not (fitting := _in_time(_showing(looks, is_there), event, events, side)):
        raise Missing(f"No stored frame shows that spot {side} the change.")
    return _picture(reader, max(fitting, key=lambda look: look.quality))


def _showing(looks: list[_Look], is_there: bool) -> list[_Look]:
    """A change is dated by when it was noticed, so depth must tell on which side of it a frame was taken."""
    emptiest, fullest = (extreme((look.filled for look in looks), default=0.0) for extreme in (min, max))
    if fullest - emptiest < _PLAIN_DIFFERENCE:
        return looks
    return [look for look in looks if (look.filled > (emptiest + fullest) / 2) == is_there]


def _in_time(looks: list[_Look], event: Event, events: list[Event], side: Side) -> list[_Look]:
    """Before: the latest visit other than the one that noticed it, if there is one. After: the earliest."""
    until_ns = min((other.time_ns for other in events if other.time_ns > event.time_ns), default=2**63)
    if side == "before":
        looks = [look for look in looks if look.sighting.seen_ns < event.time_ns]
        looks = [look for look in looks if look.sighting.deployment != event.deployment] or looks
    else:
        own = [look for look in looks if look.sighting.deployment == event.deployment]
        later = [look for look in looks if look.sighting.seen_ns >= event.time_ns]
        looks = [look for look in own + later if look.sighting.seen_ns < until_ns]
    if not looks:
        return []
    nearest = (max if side == "before" else min)(looks, key=lambda look: look.sighting.seen_ns)
    return [look for look in looks if look.sighting.deployment == nearest.sighting.deployment]


def _look_at(box: Floats, sighting: Sighting) -> _Look | None:
    """None if the box was mostly out of the picture, or hidden."""
    lens, (low, high) = sighting.lens, box
    corners = transform(np.asarray(lens.color_T_map, float), low + _CORNERS * (high - low))
    points = low + _SHARES * (high - low)
    in_camera = transform(lens.depth_T_map, points)
    if min(corners[:, 2].min(), in_camera[:, 2].min()) < 0.1:
        return None
    pixels = np.rint(_pixels(in_camera, lens.depth_intrinsics)).astype(int)
    inside = ((pixels >= 0) & (pixels < lens.depth_m.shape[::-1])).all(1)
    stretch = lens.depth_m[pixels[inside, 1], pixels[inside, 0]] / in_camera[inside, 2]
    ends = sighting.position + (points[inside] - sighting.position) * stretch[:, None]
    in_box = ((ends >= low - _SLACK_M) & (ends <= high + _SLACK_M)).all(1)
    visible = np.count_nonzero(in_box | (stretch > 1))
    if visible < _LEAST_VISIBLE * len(points):
        return None
    corners_px = _pixels(corners, lens.color_intrinsics).clip(0, lens.color_size)
    (left, top), (right, bottom) = corners_px.min(0), corners_px.max(0)
    size = min(1, np.sqrt((right - left) * (bottom - top)) / _AMPLE_PX)
    held = np.count_nonzero(in_box & (ends[:, 2] > low[2] + _SLACK_M))  # what it stood on is there either way
    quality = (visible / len(points)) ** 3 * size * sighting.sharpness
    return _Look(sighting, (left, top, right, bottom), quality, held / visible)


def _pixels(in_camera: Floats, intrinsics: Floats) -> Floats:
    return in_camera[:, :2] / in_camera[:, 2:] * intrinsics[:2] + intrinsics[2:]


def _picture(reader: MapReader, look: _Look) -> bytes:
    color = reader.keyframe(look.sighting.keyframe).frame.color.copy()
    left, top, right, bottom = map(round, look.box_px)
    cv2.rectangle(color, (left, top), (right, bottom), _OUTLINE_RGB, 1 + max(right - left, bottom - top) // 120)
    crop = surroundings_crop(color, look.box_px, look.sighting.roll_deg)
    scale = min(1, _PICTURE_PX / max(crop.shape))
    small = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
