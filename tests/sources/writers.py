"""Write frames as each folder and phone format does, from the makers' descriptions and not with our readers' code."""

import io
import json
import struct
import zipfile
import zlib
from fractions import Fraction

import av
import cv2
import lzfse
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

OPENCV_T_OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])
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
