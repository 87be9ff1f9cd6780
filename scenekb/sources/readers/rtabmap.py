"""An RTAB-Map database, from version 0.18 on: each node's images and calibration, at its optimised pose."""

import re
import sqlite3
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Image, Pose
from scenekb.geometry.poses import is_rigid
from scenekb.sources.bags.rvl import decode_rvl
from scenekb.sources.binary import expand
from scenekb.sources.calibration import Size, first_size
from scenekb.sources.database import connect, fetch_blob, table_names
from scenekb.sources.images import UNREADABLE, decode_color, decode_image, depth_values
from scenekb.sources.limits import MAX_MESSAGE_BYTES
from scenekb.sources.options import ReadOptions
from scenekb.sources.phone import confident, phone_rig
from scenekb.sources.pose_table import matrix_pose
from scenekb.sources.source import Plane, Shot, Source, Unusable, no_poses

_OLDEST_VERSION = [0, 18]
_OPTIMISE = "`rtabmap-export --poses --save_in_db` saves optimised poses for the whole graph in the database."
# Three numbers of the version; mono or stereo; width and height; the lengths of K, D, R, P and the camera's mount.
_MODEL = struct.Struct("<12x8I")
_RVL = b"DEPTHRVL"
# A weight of -9 marks a node that RTAB-Map threw out.
_NODES = """
    SELECT id, map_id, CAST(ifnull(stamp, 0) AS REAL), CAST(pose AS BLOB), CAST(calibration AS BLOB), {confidence}
    FROM Node JOIN Data USING (id) WHERE weight > -9 AND length(image) AND length(depth) ORDER BY id"""


class _Node(NamedTuple):
    id: int
    session: int
    stamp_s: float
    odometry: bytes | None
    calibration: bytes | None
    has_confidence: bool


class _Camera(NamedTuple):
    intrinsics: tuple[float, ...]
    size: Size
    body_T_camera: Pose


def recognise(path: Path) -> bool:
    return table_names(path) >= {"node", "data", "admin"}


def read(path: Path, options: ReadOptions) -> Source:
    source = Source("RTAB-Map database", gravity_up=(0.0, 0.0, 1.0))
    try:
        nodes, optimised = _contents(path)
    except (sqlite3.Error, Unusable, TypeError, ValueError):
        raise InvalidInput(f"{path} is damaged or cut short. Copy it again, or try rtabmap-recovery.") from None
    if not nodes:
        raise InvalidInput(
            f"{path} has no node with colour and depth. Map with an RGB-D camera and Mem/BinDataKept on."
        )
    source.streams = {"nodes with images": len(nodes), "optimised poses": len(optimised)}
    poses = optimised or _odometry(path, nodes, source)
    sizes = cache(partial(_image_sizes, path, nodes))
    for node in nodes:
        if node.id not in poses:
            source.skipped["node outside the optimised graph" if optimised else "node of another session"] += 1
            continue
        try:
            source.shots += [*_shots(path, node, poses[node.id], sizes, options)]
        except (Unusable, struct.error, ValueError, OverflowError):
            source.skipped["unreadable calibration or time"] += 1
    if optimised and source.skipped["node outside the optimised graph"] > len(nodes) / 4:
        source.notes.append(f"Many nodes have no optimised pose. If the map lacks parts: {_OPTIMISE}")
    return source


def _contents(path: Path) -> tuple[list[_Node], dict[int, Pose]]:
    with connect(path) as database:
        (version,) = database.execute("SELECT version FROM Admin").fetchone()
        if [*map(int, re.findall(r"\d+", str(version)))] < _OLDEST_VERSION:
            raise InvalidInput(
                f"{path} is from RTAB-Map {str(version)[:20]}, before 0.18. Convert it with a newer one: "
                'rtabmap-reprocess --Db/TargetVersion "" OLD.db NEW.db'
            )
        columns = {name for _, name, *_ in database.execute("PRAGMA table_info(Data)")}
        query = _NODES.format(confidence="length(depth_confidence)" if "depth_confidence" in columns else "0")
        nodes = [_Node(*row) for row in database.execute(query)]
        ids, poses = database.execute("SELECT opt_ids, opt_poses FROM Admin").fetchone()
    if not ids or not poses:
        return nodes, {}
    matrices = map(matrix_pose, _matrix(poses, "<f4").reshape(-1, 12).tolist())
    # Landmarks have negative ids.
    return nodes, {
        key: pose for key, pose in zip(_matrix(ids, "<i4").ravel().tolist(), matrices, strict=True) if key > 0
    }


def _odometry(path: Path, nodes: list[_Node], source: Source) -> dict[int, Pose]:
    """Each session's odometry starts from its own origin, so only one can be used."""
    poses = {
        node.id: matrix_pose(np.frombuffer((node.odometry or b"").ljust(48)[:48], "<f4").tolist()) for node in nodes
    }
    if not (sessions := Counter(node.session for node in nodes if is_rigid(poses[node.id]))):
        raise no_poses(f"{path} has no poses. `rtabmap-reprocess -odom` computes them from its images.")
    source.notes.append(f"The database has no optimised poses, so odometry is used, which drifts. {_OPTIMISE}")
    return {node.id: poses[node.id] for node in nodes if node.session == sessions.most_common(1)[0][0]}


def _shots(
    path: Path, node: _Node, world_T_body: Pose, sizes: Callable[[], tuple[Size, Size]], options: ReadOptions
) -> Iterator[Shot]:
    """The images of several cameras are stored side by side."""
    cameras = list(_cameras(path, node.calibration or b""))
    if not cameras:
        raise ValueError
    color_size, depth_size = ((width // len(cameras), height) for width, height in sizes())
    confidence = partial(_confidence, path, node.id) if node.has_confidence else None
    color, depth = partial(_color, path, node.id), partial(confident, partial(_depth_mm, path, node.id), confidence)
    for number, camera in enumerate(cameras):
        rig = phone_rig(camera.intrinsics, camera.size if all(camera.size) else color_size, depth_size, options)
        loaders = [partial(_part, load, number, len(cameras)) for load in (color, depth)]
        pose = world_T_body @ camera.body_T_camera
        yield Shot(round(node.stamp_s * 1e9), pose, rig, loaders[0], loaders[1], camera_name=f"camera {number}")


def _cameras(path: Path, calibration: bytes) -> Iterator[_Camera]:
    """The images are stored rectified, so P describes them where it is given."""
    start = 0
    while start < len(calibration):
        is_stereo, width, height, k, d, r, p, mount = _MODEL.unpack_from(calibration, start)
        if is_stereo == 1:
            raise InvalidInput(f"{path} holds stereo pairs, not depth. Map again with the camera's depth images.")
        values = np.frombuffer(calibration, "<f8", k + d + r + p, start + _MODEL.size).tolist()
        start += _MODEL.size + 8 * len(values)
        body_T_camera = matrix_pose(np.frombuffer(calibration, "<f4", mount, start).tolist())
        start += 4 * mount
        if p != 12 and k != 9:
            raise ValueError
        matrix, places = (values[-12:], (0, 5, 2, 6)) if p == 12 else (values, (0, 4, 2, 5))
        yield _Camera(tuple(matrix[place] for place in places), (width, height), body_T_camera)


def _image_sizes(path: Path, nodes: list[_Node]) -> tuple[Size, Size]:
    color, depth = ((partial(load, path, node.id) for node in nodes) for load in (_color, _depth_mm))
    return first_size(color, "colour"), first_size(depth, "depth")


def _matrix(data: bytes, dtype: str) -> Plane:
    """zlib, followed by the rows, the columns and OpenCV's type."""
    try:
        rows, columns = struct.unpack("<ii4x", data[-12:])
        return np.frombuffer(expand(data, "zlib", MAX_MESSAGE_BYTES), dtype).reshape(rows, columns)
    except (struct.error, ValueError):
        raise Unusable(UNREADABLE) from None


def _color(path: Path, node: int) -> Image:
    return decode_color(fetch_blob(path, "Data", "image", node))


def _confidence(path: Path, node: int) -> Plane:
    return _matrix(fetch_blob(path, "Data", "depth_confidence", node), "u1")


def _depth_mm(path: Path, node: int) -> Plane:
    data = fetch_blob(path, "Data", "depth", node)
    image = decode_rvl(data.removeprefix(_RVL)) if data.startswith(_RVL) else decode_image(data)
    if image.shape[2:] == (4,) and image.dtype == np.uint8:  # the bytes of floats, in metres
        with np.errstate(invalid="ignore"):
            return depth_values(image.view("<f4")[..., 0]) * 1000
    if image.ndim != 2:
        raise Unusable(UNREADABLE)
    return image


def _part(load: Callable[[], Plane], number: int, count: int) -> Plane:
    return np.ascontiguousarray(np.array_split(load(), count, axis=1)[number])
