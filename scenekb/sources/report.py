"""What `scenekb check` says about a recording."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from scenekb.geometry.camera import Camera
from scenekb.sources.convention import Convention
from scenekb.sources.description import as_yaml
from scenekb.sources.recording import Recording

DECODED_FRAMES = 400


@dataclass(frozen=True)
class Report:
    format: str
    identity: str
    streams: dict[str, int]
    duration_s: float
    frames: int
    decoded_frames: int
    usable_frames: int
    skipped: dict[str, int]
    color_camera: Camera
    depth_camera: Camera
    convention: Convention
    median_depth_m: float
    tested_pairs: int
    agreeing_pairs: int
    up_world: list[float]
    camera_height_m: float | None
    registered: bool | None
    out_of_order: int
    notes: list[str]
    recording_yaml: str | None  # for a folder whose layout was worked out

    def as_json(self) -> dict[str, object]:
        return asdict(self)

    def rows(self) -> Iterator[tuple[str, str]]:
        read, sampled = self.convention, self.decoded_frames < self.usable_frames
        yield "Format", f"{self.format}, {self.duration_s:.1f} s"
        yield from (("Found", f"{stream}: {count}") for stream, count in self.streams.items())
        decoded = f" ({self.decoded_frames} were decoded; --all decodes every one)" if sampled else ""
        yield "Usable frames", f"{self.usable_frames} of {self.frames}{decoded}"
        yield from (("Skipped", f"{reason}: {count}") for reason, count in self.skipped.items())
        for name, camera in (("Colour", self.color_camera), ("Depth", self.depth_camera)):
            yield (
                name,
                "{width} x {height}, fx {fx:.1f}, fy {fy:.1f}, cx {cx:.1f}, cy {cy:.1f}".format(**asdict(camera)),
            )
        yield "Depth unit", f"{read.depth_scale:g} per metre; the median depth is {self.median_depth_m:.2f} m"
        yield "Poses", f"{read.poses}, {read.camera_axes} axes, quaternions as {read.quaternion_order}"
        yield "Warp test", f"{self.agreeing_pairs} of {self.tested_pairs} pairs of overlapping frames fit together"
        height = f"; the camera is about {self.camera_height_m:.1f} m up" if self.camera_height_m else ""
        yield "Up axis", _direction(self.up_world) + height
        verdicts = {True: "colour and depth line up", False: "doubtful", None: "the frames do not tell"}
        yield "Registration", verdicts[self.registered]
        yield "Time order", f"{self.out_of_order} step(s) back" if self.out_of_order else "rising"
        yield from (("Note", note) for note in self.notes)


def _direction(up: list[float]) -> str:
    axis = int(np.abs(up).argmax())
    name, tilt_deg = "+-"[up[axis] < 0] + "XYZ"[axis], np.degrees(np.arccos(min(1, abs(up[axis]))))
    return f"({up[0]:.3f}, {up[1]:.3f}, {up[2]:.3f}), {tilt_deg:.0f} degrees from {name}" if tilt_deg else name


def make_report(recording: Recording, decode_all: bool = False) -> Report:
    """Decodes frames spread over the recording, to count those with bad images."""
    count, survey, total = recording.frame_count, recording.survey, recording.frames_found
    spread = range(count) if decode_all else np.linspace(0, count - 1, min(count, DECODED_FRAMES)).round().astype(int)
    indices = sorted({*map(int, spread), *survey.sampled})
    frames = recording.frames_at(indices)
    _, first = next(frames)
    for _ in frames:
        pass
    return Report(
        format=recording.format,
        identity=recording.identity,
        streams=recording.streams,
        duration_s=recording.duration_s,
        frames=total,
        decoded_frames=len(indices),
        usable_frames=total - recording.skipped.total(),
        skipped=dict(recording.skipped.most_common()),
        color_camera=first.color_camera,
        depth_camera=first.depth_camera,
        convention=survey.reading.convention,
        median_depth_m=survey.reading.median_depth_m,
        tested_pairs=survey.reading.tested_pairs,
        agreeing_pairs=survey.reading.agreeing_pairs,
        up_world=recording.up_world.tolist(),
        camera_height_m=survey.camera_height_m,
        registered=survey.registered,
        out_of_order=recording.out_of_order,
        notes=recording.notes,
        recording_yaml=as_yaml(said) if (said := recording.description) else None,
    )
