"""nerfstudio's transforms.json, and Instant-NGP's, where the frames have depth."""

import re
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NonNegativeInt

from scenekb.errors import InvalidInput
from scenekb.sources.calibration import Size, first_size
from scenekb.sources.convention import Convention
from scenekb.sources.documents import read_json
from scenekb.sources.folders import child
from scenekb.sources.image_files import nominal_stamp_ns
from scenekb.sources.images import read_color, read_plane
from scenekb.sources.options import CameraAxes, ReadOptions
from scenekb.sources.phone import phone_rig
from scenekb.sources.pose_table import matrix_pose
from scenekb.sources.source import Lens, Rig, Shot, Source

_NAME = "transforms.json"
_FISHEYE = "OPENCV_FISHEYE"
_MODELS = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL", _FISHEYE)


class _Camera(BaseModel):
    """Given once for all frames, or with each."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    fl_x: float = 0
    fl_y: float = 0
    cx: float = 0
    cy: float = 0
    w: NonNegativeInt = 0
    h: NonNegativeInt = 0
    k1: float = 0
    k2: float = 0
    k3: float = 0
    k4: float = 0
    p1: float = 0
    p2: float = 0
    distortion_params: tuple[float, float, float, float, float, float] | None = None  # k1 to k4, p1, p2

    def given(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.model_fields_set & _Camera.model_fields.keys()}


class _Frame(_Camera):
    model_config = ConfigDict(allow_inf_nan=True)

    file_path: str
    depth_file_path: str | None = Field(None, validation_alias=AliasChoices("depth_file_path", "depth_path"))
    transform_matrix: list[list[float]]


class _Transforms(_Camera):
    camera_model: str = "OPENCV"
    integer_depth_scale: float = Field(1e-3, ge=1e-9, le=1e6)  # Instant-NGP's; nerfstudio has only millimetres
    frames: list[_Frame]


def recognise(path: Path) -> bool:
    return bool(child(path, _NAME)) or bool(re.fullmatch(r"transforms.*\.json", path.name.lower()))


def read(path: Path, options: ReadOptions) -> Source:
    file = child(path, _NAME) or path
    said = read_json(file, _Transforms)
    if said.camera_model not in _MODELS:
        raise InvalidInput(f"{file} has the camera_model {said.camera_model[:30]}. Undistort the images to a pinhole.")
    source = Source("nerfstudio", Convention(1 / said.integer_depth_scale, camera_axes=CameraAxes.OPENGL))

    def beside(name: str) -> Path:
        return file.parent / name.replace("\\", "/")

    frames = sorted(said.frames, key=lambda frame: re.sub(r"\d+", lambda digits: digits[0].zfill(20), frame.file_path))
    depth = {n: partial(read_plane, beside(f.depth_file_path)) for n, f in enumerate(frames) if f.depth_file_path}
    color = [partial(read_color, beside(frame.file_path)) for frame in frames]
    if not depth:
        raise InvalidInput(
            f"The frames in {file} have no depth_file_path, and a map needs depth in metres. Record with a depth "
            "camera, and for Polycam pass --use-depth to ns-process-data, or give scenekb the raw export itself."
        )
    source.streams = {"colour": len(frames), "depth": len(depth), "poses": len(frames)}
    sizes = first_size(color, "colour"), first_size(depth.values(), "depth")
    rig_of = cache(partial(_rig, *sizes, said.camera_model == _FISHEYE, options))
    source.skipped["missing depth file"] = len(frames) - len(depth)
    for number, load_depth in depth.items():
        frame = frames[number]
        rig = rig_of(_Camera().model_copy(update=said.given() | frame.given()))
        pose = matrix_pose([value for row in frame.transform_matrix for value in row])
        source.shots.append(Shot(nominal_stamp_ns(number), pose, rig, color[number], load_depth))
    return source


def _rig(color_size: Size, depth_size: Size, is_fisheye: bool, options: ReadOptions, said: _Camera) -> Rig:
    size = (said.w, said.h) if said.w and said.h else color_size
    rig = phone_rig((said.fl_x, said.fl_y or said.fl_x, said.cx, said.cy), size, depth_size, options)
    k1, k2, k3, k4, p1, p2 = said.distortion_params or (said.k1, said.k2, said.k3, said.k4, said.p1, said.p2)
    lens = Lens((k1, k2, k3, k4), is_fisheye=True) if is_fisheye else Lens((k1, k2, p1, p2, k3))
    return replace(rig, color=rig.color.resized(*color_size), color_lens=lens, depth_lens=lens)
