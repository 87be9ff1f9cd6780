"""Replica as NICE-SLAM rendered it: results/ and traj.txt."""

from pathlib import Path

from pydantic import BaseModel, PositiveFloat

from scenekb.sources.convention import Convention
from scenekb.sources.documents import read_json
from scenekb.sources.folders import DEPTH, IMAGE, child, numbered, required
from scenekb.sources.image_files import ImageFiles
from scenekb.sources.options import ReadOptions
from scenekb.sources.pose_table import PoseTable
from scenekb.sources.source import Source


class _Camera(BaseModel):
    fx: float = 600.0
    fy: float = 600.0
    cx: float = 599.5
    cy: float = 339.5
    scale: PositiveFloat = 6553.5


class _Parameters(BaseModel):
    camera: _Camera


def recognise(path: Path) -> bool:
    return bool(numbered(child(path, "results"), "depth", DEPTH))


def read(path: Path, options: ReadOptions) -> Source:
    parameters = child(path, "cam_params.json") or child(path.parent, "cam_params.json")
    camera = read_json(parameters, _Parameters).camera if parameters else _Camera()
    source = Source("Replica", Convention(camera.scale))
    results = child(path, "results")
    files = ImageFiles(*(numbered(results, *name) for name in (("frame", IMAGE), ("depth", DEPTH), ("mask", r"\.png"))))
    rig = files.rig(source, options.intrinsics or (camera.fx, camera.fy, camera.cx, camera.cy))
    files.join_by_number(source, rig, dict(enumerate(PoseTable(required(path, "traj.txt", source.format)).poses())))
    return source
