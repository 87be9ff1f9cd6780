"""How fast recordings open and decode at 640 x 480, against a plain Pillow loop, and how the exports scale.

python -m benchmarks.readers [RECORDING...]    also times `scenekb check` on each recording that is named
"""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import PIL.Image

from harness import writers
from harness.bag_writers import usual_robot
from harness.formats import WRITERS
from scenekb.exchange.spark_dsg_export import to_spark_dsg
from scenekb.sources.recording import open_recording
from scenekb.sources.simulator import Sensor, SimulatedRecording, small_kitchen

FORMS = WRITERS | {
    "ScanNet export": lambda frames, path: writers.scannet(frames, path, ".jpg"),
    "MCAP, JPEG + PNG": lambda frames, path: usual_robot(frames, color="jpeg", depth="16UC1; compressedDepth").write(
        path
    ),
    "MCAP, JPEG + RVL": lambda frames, path: usual_robot(
        frames, color="jpeg", depth="16UC1; compressedDepth rvl"
    ).write(path),
}


def walk(width, laps):
    recording = SimulatedRecording(*small_kitchen(), sensor=Sensor(width, depth_noise=1))
    lap = [frame for _, frame in recording.frames()]
    return [replace(frame, timestamp_ns=(n + 1) * 10**8) for n, frame in enumerate((lap + lap[::-1]) * laps)]


def timed(work):
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall_s, time.process_time() - cpu_s


def pillow_loop(folder):
    for count, file in enumerate((folder / "depth").iterdir(), 1):  # noqa: B007
        np.array(PIL.Image.open(folder / f"color/{file.stem}.jpg"))
        depth_m = np.array(PIL.Image.open(file), np.float32) / 1000
        depth_m[depth_m == 0] = np.nan
    return count


def print_rate(name, decode, opening=""):
    count, wall_s, cpu_s = timed(decode)
    print(f"{name:24} {count / wall_s:5.0f} frames/s {1000 * cpu_s / count:6.1f} CPU-ms a frame  {opening}")


def decoding(folder):
    frames = walk(640, laps=1)
    for name, write in FORMS.items():
        path = write(frames, folder / name)
        recording, opening_s, _ = timed(lambda path=path: open_recording(path))
        print_rate(
            name, lambda r=recording: sum(1 for _ in range(3) for _ in r.frames()), f"opens in {opening_s:.2f} s"
        )
    print_rate("baseline: Pillow loop", lambda: pillow_loop(folder / "ScanNet export"))


def opening(folder):
    for laps in (10, 100):
        frames = walk(64, laps)
        for name in ("TUM RGB-D", "MCAP"):
            path = WRITERS[name](frames, folder / f"{name} {laps}")
            print(f"{name:10} {len(frames):5} frames open in {timed(lambda path=path: open_recording(path))[1]:.2f} s")


def exporting():
    for count in (1_000, 10_000):
        objects = [
            {
                "id": f"o{x}",
                "label": f"class {x % 50}",
                "position": [x, 0, 0],
                "box": {"min": [x, 0, 0], "max": [x + 1, 1, 1]},
            }
            | {"prism": {"footprint_xy": [[x, 0], [x + 1, 0], [x, 1]], "bottom_z": 0, "top_z": 1}}
            for x in range(count)
        ]
        graph = {"map": "m", "revision": 1, "objects": objects, "relations": [], "places": [], "rooms": []}
        print(f"to_spark_dsg {count:6} objects {timed(lambda graph=graph: to_spark_dsg(graph))[1]:.2f} s")


def checking(paths):
    for path in paths:
        command = [sys.executable, "-m", "scenekb", "check", path]
        _, wall_s, _ = timed(lambda command=command: subprocess.run(command, check=True, capture_output=True))
        print(f"scenekb check {Path(path).name:24} {wall_s:.1f} s")


if __name__ == "__main__":
    checking(sys.argv[1:])
    with TemporaryDirectory() as scratch:
        decoding(Path(scratch))
        opening(Path(scratch))
    exporting()
