"""A thing's oriented box and its views, as they are answered."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import asdict

import cv2
import numpy as np
from pydantic import BaseModel, Field
from scipy.spatial.transform import Rotation

from scenekb.errors import Missing
from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Point
from scenekb.geometry.camera import Camera
from scenekb.geometry.oriented_box import OrientedBox
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.queries.grasping.masks import depth_mask
from scenekb.queries.grasping.specimen import Specimen
from scenekb.scene.frame_codec import decode_depth_m
from scenekb.scene.object_records import iso_time
from scenekb.scene.packing import unpack

_MARGIN_M = 0.005  # as an object's own box has


class OrientedBoxJson(BaseModel):
    center: Point
    size_m: Point = Field(description="Along its own axes. Unless it leans, z is up and x is the longer of the others")
    rotation_xyzw: tuple[float, float, float, float] = Field(description="From its own axes to the frame's")


class SeenFrom(BaseModel):
    keyframe: int
    deployment: str
    time: str | None
    shown: float = Field(description="The share of its points that the view shows")
    box_px: tuple[int, int, int, int] = Field(description="Left, top, right and bottom of those, in the colour image")


class Shape(BaseModel):
    id: str
    point_count: int
    box: OrientedBoxJson
    views: list[SeenFrom] = Field(description="Best first")
    revision: int


class PosedCamera(BaseModel):
    """A pinhole with x right, y down and z forward."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    pose: list[list[float]] = Field(description="4 x 4, from the camera's frame to the one asked for")


class ObjectView(SeenFrom):
    id: str
    color: str = Field(description="The image as it was sent, a JPEG or PNG, in Base64")
    depth_mm: str = Field(description="A 16-bit PNG in Base64. 0 is no reading")
    mask: str = Field(description="A PNG in Base64, pixel for pixel with the depth image. 255 is on the thing")
    color_camera: PosedCamera
    depth_camera: PosedCamera
    revision: int


def shape_of(specimen: Specimen, most_views: int) -> Shape:
    box = OrientedBox.around(specimen.own["point"].astype(float))
    pose = specimen.world_T_surfaces @ box.map_T_box
    oriented = OrientedBoxJson(
        center=pose[:3, 3].round(4).tolist(),
        size_m=(box.size_m + 2 * _MARGIN_M).round(4).tolist(),
        rotation_xyzw=Rotation.from_matrix(pose[:3, :3]).as_quat().round(6).tolist(),
    )
    views = [_seen_from(specimen, sighting) for sighting in specimen.sightings()[:most_views]] if most_views else []
    return Shape(id=specimen.id, point_count=len(specimen.own), box=oriented, views=views, revision=specimen.revision)


def view_of(specimen: Specimen, keyframe: int | None, stored_frame: Callable[[int], bytes]) -> ObjectView:
    """The best view, unless a keyframe is named. The stored images are passed on as they are."""
    sighting = next((one for one in specimen.sightings() if keyframe in (None, one.keyframe)), None)
    if sighting is None:
        which = "" if keyframe is None else f" in keyframe {keyframe}"
        raise Missing(f"The map has no view of {specimen.id!r}{which}. `shape` lists its views.")
    frame, lens = unpack(stored_frame(sighting.keyframe)), sighting.lens
    depth_camera = Camera(*frame["depth_camera"])
    depth_m = decode_depth_m(frame["depth_mm"], depth_camera)
    mask = depth_mask(specimen.own, specimen.around, depth_m, depth_camera, lens.depth_T_map)

    def posed(camera: Camera, camera_T_surfaces: Floats) -> PosedCamera:
        return PosedCamera(**asdict(camera), pose=specimen.world_T_camera(camera_T_surfaces).tolist())

    return ObjectView(
        **_seen_from(specimen, sighting).model_dump(),
        id=specimen.id,
        color=b64encode(frame["color"]).decode(),
        depth_mm=b64encode(frame["depth_mm"]).decode(),
        mask=b64encode(cv2.imencode(".png", 255 * mask.view(np.uint8))[1].tobytes()).decode(),
        color_camera=posed(Camera(*frame["color_camera"]), lens.color_T_map),
        depth_camera=posed(depth_camera, lens.depth_T_map),
        revision=specimen.revision,
    )


def _seen_from(specimen: Specimen, sighting: Sighting) -> SeenFrom:
    pixels, share = specimen.look(sighting)
    return SeenFrom(
        keyframe=sighting.keyframe,
        deployment=sighting.deployment,
        time=iso_time(sighting.seen_ns),
        shown=round(share, 2),
        box_px=np.r_[pixels.min(0), pixels.max(0) + 1].astype(int).tolist(),
    )
