"""What the costliest frames within the limits take to check and to map: python -m benchmarks.worst_frame

Each has the most pixels and masks and the widest view, turned so that its box is largest.
"""

import resource
import time
import tracemalloc

import numpy as np
from scipy.spatial.transform import Rotation

from harness.offline import OfflineMap
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.perception.models import Models
from scenekb.scene import frame_codec
from scenekb.scene.frame import Frame
from scenekb.settings import Settings

SIDE = int(frame_codec.MAX_PIXELS**0.5)


def enlarged(cells):
    picks = np.arange(SIDE) * len(cells) // SIDE
    return cells[picks][:, picks]


def frame_of(depth_m, rng):
    focal = SIDE / 2 / np.tan(np.radians(frame_codec.MAX_OFF_AXIS_DEG - 0.01))
    camera, across = Camera(SIDE, SIDE, focal, focal, SIDE / 2, SIDE / 2), int(frame_codec.MAX_MASKS**0.5)
    masks = enlarged(np.arange(1, across**2 + 1, dtype=np.uint16).reshape(across, across))
    pose = pose_from(Rotation.from_euler("zxz", [45, 55, 45], degrees=True).as_matrix())
    color = enlarged(rng.integers(0, 255, (64, 64, 3), np.uint8))
    return Frame(0, color, enlarged(depth_m.astype(np.float32)), camera, camera, pose, masks=masks)


def measured(what, work):
    tracemalloc.start()
    start_s = time.process_time()
    work()
    print(
        f"{what}: {tracemalloc.get_traced_memory()[1] >> 20} MB at most, {time.process_time() - start_s:.1f} s of CPU"
    )
    tracemalloc.stop()


def main():
    rng, models = np.random.default_rng(0), Models(Settings())
    models.warm()
    for name, depth_m in ("far wall", np.full((1, 1), 4.49)), ("rubble", rng.uniform(0.3, 4.5, (31, 31))):
        body = frame_codec.encode_frame(frame_of(depth_m, rng))
        measured(f"{name}, checked", lambda body=body: frame_codec.check_new_frame(body))
        measured(f"{name}, mapped", lambda body=body: OfflineMap(models).add([frame_codec.decode_frame(body)]))
    print(f"the process, with its models: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB at most")


if __name__ == "__main__":
    main()
