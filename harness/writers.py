"""Write frames as each folder and phone format does, from the makers' descriptions and not with our readers' code."""

import io
import json
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import lzfse
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

OPENCV_T_OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])
BODY_T_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
BASE_T_OPTICAL = BODY_T_OPTICAL + np.outer([0.2, 0.05, 0.6, 0], [0, 0, 0, 1])
Y_UP_T_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def integer_depth(frame, per_metre=1000):
    return np.rint(np.nan_to_num(frame.depth_m.astype(float)) * per_metre).clip(0, 65535).astype(np.uint16)


def encoded(image, suffix=".png"):
    options = [cv2.IMWRITE_JPEG_QUALITY, 98] if suffix == ".jpg" else []
    return cv2.imencode(suffix, image[..., ::-1] if image.ndim == 3 else image, options)[1].tobytes()


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = encoded(content, path.suffix)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def table(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def matrix(camera, size=3):
    K = np.eye(size)
    K[:2, :3] = [[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy]]
    return K


def coefficients(camera):
    return [camera.fx, camera.fy, camera.cx, camera.cy]


def xyz_xyzw(pose):
    return [*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()]


def seconds(frame):
    return f"{frame.timestamp_ns // 10**9}.{frame.timestamp_ns % 10**9:09}"


def seven_scenes(frames, path):
    save(path / "camera-intrinsics.txt", table(matrix(frames[0].depth_camera)))
    for number, frame in enumerate(frames):
        save(path / f"frame-{number:06}.color.png", frame.color)
        save(path / f"frame-{number:06}.depth.png", integer_depth(frame))
        save(path / f"frame-{number:06}.pose.txt", table(frame.world_T_camera))
    return path


def scannet(frames, path, color_suffix=".png"):
    save(path / "intrinsic/intrinsic_color.txt", table(matrix(frames[0].color_camera, 4)))
    save(path / "intrinsic/intrinsic_depth.txt", table(matrix(frames[0].depth_camera, 4)))
    save(path / "intrinsic/extrinsic_depth.txt", table(frames[0].color_T_depth))
    for number, frame in enumerate(frames):
        save(path / f"color/{number}{color_suffix}", frame.color)
        save(path / f"depth/{number}.png", integer_depth(frame))
        save(path / f"pose/{number}.txt", table(frame.world_T_camera))
    return path


def tum(frames, path, row=xyz_xyzw, per_metre=5000):
    save(path / "camera-intrinsics.txt", table(matrix(frames[0].depth_camera)))
    for frame in frames:
        save(path / f"rgb/{seconds(frame)}.png", frame.color)
        save(path / f"depth/{seconds(frame)}.png", integer_depth(frame, per_metre))
        if frame.masks is not None:
            save(path / f"masks/{seconds(frame)}.png", frame.masks)
    for name in ("rgb", "depth"):
        save(
            path / f"{name}.txt",
            "# timestamp filename\n" + table((seconds(f), f"{name}/{seconds(f)}.png") for f in frames),
        )
    save(path / "groundtruth.txt", table((seconds(frame), *row(frame.world_T_camera)) for frame in frames))
    return path


def replica(frames, path):
    camera = dict(zip(("fx", "fy", "cx", "cy"), coefficients(frames[0].depth_camera), strict=True))
    save(path / "cam_params.json", json.dumps({"camera": camera | {"scale": 6553.5}}))
    for number, frame in enumerate(frames):
        save(path / f"results/frame{number:06}.jpg", frame.color)
        save(path / f"results/depth{number:06}.png", integer_depth(frame, 6553.5))
    save(path / "traj.txt", table(frame.world_T_camera.ravel() for frame in frames))
    return path


def plain_folder(frames, path, per_metre=1.0, **said):
    for number, frame in enumerate(frames):
        save(path / f"images/left_{number}.png", frame.color)
        np.save(buffer := io.BytesIO(), frame.depth_m * np.float32(per_metre))
        save(path / f"range/{number:04}.npy", buffer.getvalue())
    save(path / "poses.csv", "x,y,z,qx,qy,qz,qw\n" + table((xyz_xyzw(f.world_T_camera) for f in frames), ","))
    description = {"color": "images", "depth": "range", "poses": "poses.csv", "depth_scale": 1}
    save(
        path / "recording.yaml",
        yaml.safe_dump(description | {"intrinsics": coefficients(frames[0].depth_camera)} | said),
    )
    return path


def sens(frames, path):
    first = frames[0]
    matrices = matrix(first.color_camera, 4), np.eye(4), matrix(first.depth_camera, 4), first.color_T_depth
    sizes = *first.color.shape[1::-1], *first.depth_m.shape[::-1]
    parts = [struct.pack("<IQ", 4, 6), b"sensor", np.array(matrices, "<f4").tobytes()]
    parts.append(struct.pack("<iiIIIIfQ", 2, 1, *sizes, 1000, len(frames)))
    for frame in frames:
        color, depth = encoded(frame.color, ".jpg"), zlib.compress(integer_depth(frame).tobytes(), 1)
        stamp_us = frame.timestamp_ns // 1000
        parts += [frame.world_T_camera.astype("<f4").tobytes()]
        parts += [struct.pack("<QQQQ", stamp_us, stamp_us, len(color), len(depth)), color, depth]
    save(path / "scene.sens", b"".join([*parts, struct.pack("<Q", 0)]))
    return path / "scene.sens"


def record3d(frames, path, color_factor=1, **metadata):
    depth = frames[0].depth_camera
    color = depth.resized(depth.width * color_factor, depth.height * color_factor)
    poses = [xyz_xyzw(Y_UP_T_Z_UP @ frame.world_T_camera @ OPENCV_T_OPENGL) for frame in frames]
    said = {"w": color.width, "h": color.height, "dw": depth.width, "dh": depth.height, "fps": 30}
    said |= {"K": matrix(color).T.ravel().tolist(), "poses": [[*pose[3:], *pose[:3]] for pose in poses]}
    path.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path / "scan.r3d", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("metadata", json.dumps(said | metadata))
        for number, frame in enumerate(frames):
            archive.writestr(
                f"rgbd/{number}.jpg", encoded(cv2.resize(frame.color, (color.width, color.height)), ".jpg")
            )
            archive.writestr(f"rgbd/{number}.depth", lzfse.compress(frame.depth_m.tobytes()))
            archive.writestr(f"rgbd/{number}.conf", lzfse.compress(b"\2" * frame.depth_m.size))
    return path / "scan.r3d"


def stray(frames, path, first_pts=-1):
    camera = frames[0].color_camera
    save(path / "camera_matrix.csv", table(matrix(camera), ", "))
    rows = [["timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x, distortion_center_y"]]
    with av.open(str(path / "rgb.mp4"), "w") as video:
        # x265 takes its decoding delay from the third frame. With fewer, it reads it from uninitialised memory.
        reordering = "" if len(frames) > 2 else ":bframes=0"
        settings = {"preset": "ultrafast", "x265-params": "log-level=none:crf=12:keyint=6:min-keyint=6" + reordering}
        stream = video.add_stream("libx265", 60, settings, width=camera.width, height=camera.height)
        for number, frame in enumerate(frames):
            image = av.VideoFrame.from_ndarray(frame.color, format="rgb24")
            # The app starts counting at -1, and phones drop frames.
            image.pts, image.time_base = first_pts + number + number // 3, Fraction(1, 60)
            video.mux(stream.encode(image))
            save(path / f"depth/{number:06}.png", integer_depth(frame))
            save(path / f"confidence/{number:06}.png", np.full(frame.depth_m.shape, 2, np.uint8))
            pose = xyz_xyzw(Y_UP_T_Z_UP @ frame.world_T_camera)
            rows.append([seconds(frame), f"{number:06}", *pose, *coefficients(camera), "", ""])
        video.mux(stream.encode())
    save(path / "odometry.csv", table(rows, ", "))
    return path


def arkitscenes(frames, path):
    folder, rows = path / "4001_frames", []
    for frame in frames:
        name, camera = f"4001_{frame.timestamp_ns / 1e9:.3f}", frame.color_camera
        save(folder / f"lowres_wide/{name}.png", frame.color)
        save(folder / f"lowres_depth/{name}.png", integer_depth(frame))
        save(
            folder / f"lowres_wide_intrinsics/{name}.pincam",
            table([[camera.width, camera.height, *coefficients(camera)]]),
        )
        camera_T_world = np.linalg.inv(frame.world_T_camera)
        rows.append([name[5:], *Rotation.from_matrix(camera_T_world[:3, :3]).as_rotvec(), *camera_T_world[:3, 3]])
    save(folder / "lowres_wide.traj", table(rows))
    return path


def polycam(frames, path, corrected=True):
    """The poses that ARKit gave are always there, and here they drift."""
    for number, frame in enumerate(frames):
        name, camera = frame.timestamp_ns // 1000, frame.color_camera
        pose = Y_UP_T_Z_UP @ frame.world_T_camera @ OPENCV_T_OPENGL
        said = dict(zip(("fx", "fy", "cx", "cy"), coefficients(camera), strict=True))
        said |= {"width": camera.width, "height": camera.height, "blur_score": 100.0}
        said |= {f"t_{row}{column}": pose[row, column] for row, column in np.ndindex(3, 4)}
        for prefix in ("", "corrected_")[: 1 + corrected]:
            drift = {"t_03": pose[0, 3] + 0.01 * number} if corrected and not prefix else {}
            save(path / f"keyframes/{prefix}cameras/{name}.json", json.dumps(said | drift))
            save(path / f"keyframes/{prefix}images/{name}.jpg", frame.color)
        save(path / f"keyframes/depth/{name}.png", integer_depth(frame))
        save(path / f"keyframes/confidence/{name}.png", np.full(frame.depth_m.shape, 127, np.uint8))
    return path


def nerfstudio(frames, path, per_frame=False, **more):
    camera, listed = frames[0].color_camera, []
    said = dict(zip(("fl_x", "fl_y", "cx", "cy"), coefficients(camera), strict=True))
    said |= {"w": camera.width, "h": camera.height}
    for number, frame in enumerate(frames, 1):
        files = {"file_path": f"./images/frame_{number}.png", "depth_file_path": f"./depth/frame_{number}.png"}
        save(path / files["file_path"], frame.color)
        save(path / files["depth_file_path"], integer_depth(frame))
        pose = {"transform_matrix": (frame.world_T_camera @ OPENCV_T_OPENGL).tolist()}
        listed.insert(0, files | pose | (said if per_frame else {}))
    save(path / "transforms.json", json.dumps(({} if per_frame else said) | {"frames": listed} | more))
    return path


def _compressed_row(values, dtype, opencv_type):
    row = np.array(values, dtype).ravel()
    return zlib.compress(row.tobytes()) + struct.pack("<iii", 1, len(row), opencv_type)


def rtabmap(frames, path, depth=lambda frame: encoded(integer_depth(frame)), optimised=True, cameras=1):
    """Odometry drifts from the optimised poses. Further cameras show the frames that follow, side by side."""
    path.mkdir(parents=True, exist_ok=True)
    poses = {-3: np.eye(4)}  # a landmark
    with closing(sqlite3.connect(path / "rtabmap.db")) as database, database:
        database.executescript("""
            CREATE TABLE Node (id INTEGER PRIMARY KEY, map_id INTEGER, weight INTEGER, stamp FLOAT, pose BLOB);
            CREATE TABLE Data (id INTEGER PRIMARY KEY, image BLOB, depth BLOB, calibration BLOB);
            CREATE TABLE Admin (version TEXT, opt_ids BLOB, opt_poses BLOB);""")
        for number in range(0, len(frames), cameras):
            node, group, calibration = 1 + 2 * number, frames[number : number + cameras], b""
            poses[node] = body = group[0].world_T_camera @ np.linalg.inv(BASE_T_OPTICAL)
            for frame in group:
                camera, mount = frame.color_camera, np.linalg.inv(body) @ frame.world_T_camera
                calibration += struct.pack("<11i", 0, 21, 1, 0, camera.width, camera.height, 9, 5, 0, 0, 12)
                calibration += np.r_[matrix(camera).ravel(), np.zeros(5)].tobytes() + mount[:3].astype("<f4").tobytes()
            odometry = body[:3] + np.eye(3, 4, 3) * 0.01 * number * optimised
            row = node, 0, 0, group[0].timestamp_ns / 1e9, odometry.astype("<f4").tobytes()
            database.execute("INSERT INTO Node VALUES (?, ?, ?, ?, ?)", row)
            wide = {name: np.hstack([getattr(frame, name) for frame in group]) for name in ("color", "depth_m")}
            row = node, encoded(wide["color"], ".jpg"), depth(replace(group[0], **wide)), calibration
            database.execute("INSERT INTO Data VALUES (?, ?, ?, ?)", row)
        saved = _compressed_row([*poses], "<i4", 4), _compressed_row([pose[:3] for pose in poses.values()], "<f4", 5)
        database.execute("INSERT INTO Admin VALUES ('0.21.1', ?, ?)", saved if optimised else (None, None))
    return path / "rtabmap.db"
