"""Aligns one part of a recording to another: python -m benchmarks.alignment RECORDING [ANOTHER_PLACE]

The parts are the first and the last 60% of the frames, and the second is given in a randomly turned and shifted world.
Uses the local service, and maps of its own that it deletes.
"""

import argparse
import time
import uuid
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from scenekb.cli.session import connect
from scenekb.client.upload import upload
from scenekb.geometry.poses import pose_from, separation
from scenekb.sources.recording import open_recording


class Part:
    def __init__(self, recording, indices, new_T_world):
        self._recording, self._indices, self._new_T_world = recording, indices, new_T_world
        self.identity = f"from-{indices.start}"
        self.up_world = new_T_world[:3, :3] @ recording.up_world

    def frames(self, wanted):
        for index, frame in self._recording.frames_at(self._indices):
            moved = replace(frame, world_T_camera=self._new_T_world @ frame.world_T_camera)
            if wanted(moved.timestamp_ns, moved.world_T_camera):
                yield index, moved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("another_place", nargs="?")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, recording, client = np.random.default_rng(arguments.seed), open_recording(arguments.recording), connect()
    new_T_world = pose_from(Rotation.random(rng=rng).as_matrix(), rng.uniform(-10, 10, 3))
    count, prefix = recording.frame_count, f"benchmark-{uuid.uuid4().hex[:8]}"
    whole, halves = client.map(f"{prefix}-whole"), client.map(f"{prefix}-halves")
    try:
        first = upload(halves, Part(recording, range(int(0.6 * count)), np.eye(4)))
        start = time.perf_counter()
        second = upload(halves, Part(recording, range(int(0.4 * count), count), new_T_world))
        print(f"second part: fused {second.fused} in {time.perf_counter() - start:.0f} s; {second.reason or ''}")
        if second.fused:
            found = np.array(second.deployment["map_T_world"]) @ new_T_world
            camera = next(recording.frames_at([count - 1]))[1].world_T_camera
            off_m, off_deg = separation(found @ camera, np.array(first.deployment["map_T_world"]) @ camera)
            print(f"its last camera is off by {off_m * 100:.1f} cm and {off_deg:.2f} degrees")
        upload(whole, recording)
        print("objects:", {"in parts": halves.get()["nodes"]["Object"], "whole": whole.get()["nodes"]["Object"]})
        if arguments.another_place:
            other = upload(whole, open_recording(arguments.another_place))
            print(f"another place: fused {other.fused}; {other.reason or ''}")
    finally:
        for summary in client.maps():
            if summary["name"].startswith(prefix):
                client.map(summary["name"]).delete()


if __name__ == "__main__":
    main()
