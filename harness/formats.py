"""Every format's writer, and what it means for two readings to be the same."""

import numpy as np

from harness import writers
from harness.bag_writers import usual_robot
from scenekb.geometry.poses import level
from scenekb.sources.recording import open_recording

WRITERS = {
    "7-Scenes": writers.seven_scenes,
    "ScanNet export": writers.scannet,
    "TUM RGB-D": writers.tum,
    "Replica": writers.replica,
    "plain folder": writers.plain_folder,
    "ScanNet .sens": writers.sens,
    "Record3D": writers.record3d,
    "Stray Scanner": writers.stray,
    "ARKitScenes": writers.arkitscenes,
    "Polycam": writers.polycam,
    "nerfstudio": writers.nerfstudio,
    "RTAB-Map database": writers.rtabmap,
    "ROS 1 bag": lambda frames, path: usual_robot(frames, ros=1).write(path),
    "ROS 2 sqlite bag": lambda frames, path: usual_robot(frames).write(path, "SQLITE3"),
    "MCAP": lambda frames, path: usual_robot(frames).write(path, "MCAP", "STORAGE"),
}


def assert_reads_as(path, frames, options=None, depth_tolerance_m=1e-3, map_T_world=None):
    """The same pixels at the same places in the map frame. `frames` are Z-up unless `map_T_world` says otherwise."""
    recording = open_recording(path, options)
    read = [frame for _, frame in recording.frames()]
    assert len(read) == len(frames)
    levelled = level(recording.up_world) if map_T_world is None else map_T_world
    for got, want in zip(read, frames, strict=True):
        np.testing.assert_allclose(levelled @ got.world_T_camera, want.world_T_camera, atol=1e-4)
        assert np.array_equal(np.isnan(got.depth_m), np.isnan(want.depth_m))
        assert np.nanmax(np.abs(got.depth_m - want.depth_m)) <= depth_tolerance_m
        np.testing.assert_allclose(got.color_T_depth, want.color_T_depth, atol=1e-6)
        for name in ("color_camera", "depth_camera"):
            np.testing.assert_allclose(*(writers.matrix(getattr(frame, name)) for frame in (got, want)), atol=1e-3)
        assert np.abs(got.color.astype(np.int16) - want.color).mean() < 6  # what HEVC loses at this size
    return recording


def _posed(change):
    return lambda frames, path: writers.tum(frames, path, lambda pose: writers.xyz_xyzw(change(pose)))


def _wxyz(pose):
    x, y, z, qx, qy, qz, qw = writers.xyz_xyzw(pose)
    return x, y, z, qw, qx, qy, qz


# Writers that depart from their format, by the flag that describes each.
FAULTS = {
    "--poses world-to-camera": _posed(np.linalg.inv),
    "--camera-axes opengl": _posed(lambda pose: pose @ writers.OPENCV_T_OPENGL),
    "--camera-axes ros-body": _posed(lambda pose: pose @ writers.BODY_T_OPTICAL.T),
    "--quaternion-order wxyz": lambda frames, path: writers.tum(frames, path, _wxyz),
    "--depth-scale 1000": lambda frames, path: writers.plain_folder(frames, path, per_metre=1000),
    "--depth-scale 5000": lambda frames, path: writers.plain_folder(frames, path, per_metre=5000, depth_scale=1000),
    "--depth-scale 1": lambda frames, path: writers.plain_folder(frames, path, depth_scale=1000),
}
