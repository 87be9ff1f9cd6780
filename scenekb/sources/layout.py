"""Work out the recording.yaml of a folder that has none."""

import itertools
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from scenekb.errors import InvalidInput
from scenekb.geometry.poses import is_rigid
from scenekb.sources.agreement import Agreement
from scenekb.sources.calibration import first_size
from scenekb.sources.description import Description, as_yaml
from scenekb.sources.folders import LAST_NUMBER
from scenekb.sources.images import read_plane
from scenekb.sources.inventory import Inventory, Series
from scenekb.sources.options import ReadOptions
from scenekb.sources.pose_table import PoseTable, quaternion_rows
from scenekb.sources.readers.plain_folder import read_described
from scenekb.sources.reading import TIE, best_fit
from scenekb.sources.samples import Samples
from scenekb.sources.screening import screened
from scenekb.sources.source import Source, no_poses

_MAX_TRIALS = 12
_COLOR, _DEPTH = re.compile(r"colou?r|rgb", re.IGNORECASE), re.compile(r"depth", re.IGNORECASE)
_BEST_POSES = re.compile(r"camera|optim|correct|ground|gt", re.IGNORECASE)
_USUAL_FOCAL_PER_WIDTH = 0.85


def read_unknown_layout(root: Path, options: ReadOptions) -> Source | None:
    """None unless the folder has numbered colour and depth images. Of several ways to read it, the best fit is used."""
    found = Inventory(root)
    if not found.color or not found.depth:
        return None
    color = _only_color(root, found.color)
    if not found.poses:
        raise no_poses(f"{root} has images but no poses: no matrices, and no table of positions and quaternions.")
    trials = [*itertools.islice(_descriptions(root, found, color, options), _MAX_TRIALS)]
    sources, faults = [], []
    for said in trials:
        try:
            sources.append(read_described(root, Description(**said), options))
            sources[-1].description = said
        except InvalidInput as fault:
            faults.append(fault)
    if not sources:
        raise InvalidInput(f"{faults[0]}\n{worked_out(trials[0])}")
    scores = [_score(source, options) for source in sources] if len(sources) > 1 else [0.0]
    source = next(source for source, score in zip(sources, scores, strict=True) if score > max(scores) - TIE / 4)
    said = source.description or {}
    source.notes.append(
        f"The folder has no recording.yaml. It is read as colour {said['color']}, depth {said['depth']} and poses "
        f"{said['poses']}."
    )
    return source


def worked_out(said: dict[str, Any]) -> str:
    return f"This recording.yaml was worked out for the folder. Correct it, and save it there:\n{as_yaml(said)}"


def _only_color(root: Path, colors: list[Series]) -> Series:
    """Depth can be tested against the poses, but which of two cameras it belongs to cannot."""
    long = [series for series in colors if len(series.files) > len(colors[0].files) / 2]
    named = [series for series in long if _COLOR.search(series.pattern)] or long
    if len(named) > 1:
        raise InvalidInput(
            f"{root} has several runs of colour images: {', '.join(series.pattern for series in named[:8])}. Name one "
            "recording's folder, or say which is meant in a recording.yaml (docs/how-to/recordings.md)."
        )
    return named[0]


def _descriptions(root: Path, found: Inventory, color: Series, options: ReadOptions) -> Iterator[dict[str, Any]]:
    """The likeliest first."""
    poses = sorted(found.poses, key=lambda name: not _BEST_POSES.search(name))
    for depth, pose_name in itertools.product(found.depth, poses):
        said: dict[str, Any] = {"color": color.pattern, "depth": depth.pattern, "poses": pose_name}
        said |= _times(root / pose_name, depth) | _intrinsics(root, found, said, depth, options)
        yield said
        calibration = found.calibrations.get(str(said["intrinsics"]))
        if calibration and calibration.body_T_camera is not None and is_rigid(calibration.body_T_camera):
            yield said | {"camera_mount": quaternion_rows(calibration.body_T_camera[None])[0].round(7).tolist()}


def _times(poses: Path, depth: Series) -> dict[str, str]:
    number = LAST_NUMBER.findall(depth.files[0].stem)[0]
    if "." in number or float(number) >= 1e9:
        return {"names": "time"}
    return {"times": "poses"} if poses.is_file() and PoseTable(poses).names_time else {}


def _intrinsics(
    root: Path, found: Inventory, said: dict[str, Any], depth: Series, options: ReadOptions
) -> dict[str, Any]:
    if options.intrinsics:
        return {"intrinsics": list(options.intrinsics)}
    if not found.calibrations:
        width, height = first_size((partial(read_plane, file) for file in depth.files), "depth")
        guess = [round(_USUAL_FOCAL_PER_WIDTH * width)] * 2 + [(width - 1) / 2, (height - 1) / 2]
        raise InvalidInput(
            f"{root} has no file with the camera's intrinsics, so those below are only a guess. Give the true ones, "
            f"or pass --intrinsics fx,fy,cx,cy.\n{worked_out(said | {'intrinsics': guess})}"
        )
    of_depth, of_color = ([name for name in found.calibrations if kind.search(name)] for kind in (_DEPTH, _COLOR))
    name = (of_depth or [*found.calibrations])[0]
    keys: dict[str, Any] = {"intrinsics": name}
    if of_depth and of_color and of_color[0] != name:
        keys["color_intrinsics"] = of_color[0]
    if (distortion := found.calibrations[name].distortion) and "rect" not in said["color"].lower():
        keys["distortion"] = list(distortion[:14])
    return keys


def _score(source: Source, options: ReadOptions) -> float:
    """The fit, less a little for frames that are lost and for a convention that has to be changed."""
    shots = screened(source).shots
    if not (samples := Samples(shots)).pairs:
        return 0.0
    declared = source.convention.with_options(options)
    convention, score = best_fit(Agreement(samples.pairs, samples.poses), declared, samples.median_depth)
    return score - TIE * (convention != declared) - 0.2 * (1 - len(shots) / max(source.streams["depth"], 1))
