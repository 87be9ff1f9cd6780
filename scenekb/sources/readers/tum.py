"""TUM RGB-D: rgb.txt, depth.txt and groundtruth.txt, three streams with their own times."""

import re
from pathlib import Path

from scenekb.sources.calibration import INTRINSICS_FILES
from scenekb.sources.calibration_files import read_intrinsics
from scenekb.sources.convention import Convention
from scenekb.sources.folders import child, names, required
from scenekb.sources.image_files import ImageFiles
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import Source
from scenekb.sources.text import data_lines, read_text, stamp_ns
from scenekb.sources.trajectory import Trajectory

_PUBLISHED = {
    "freiburg1": (517.3, 516.5, 318.6, 255.3),
    "freiburg2": (520.9, 521.0, 325.1, 249.7),
    "freiburg3": (535.4, 539.2, 320.1, 247.6),
}
_ROS_DEFAULT = (525.0, 525.0, 319.5, 239.5)
_ROW = re.compile(r'[\s"]*([^\s,;"]+)[\s,;"]+(.*[^\s,;"])')


def recognise(path: Path) -> bool:
    return bool(child(path, "rgb.txt", "depth.txt"))


def read(path: Path, options: ReadOptions) -> Source:
    source = Source("TUM RGB-D", Convention(5000.0))
    color, depth = (_listed(required(path, name, source.format)) for name in ("rgb.txt", "depth.txt"))
    folder = child(path, "masks")
    masks = {Path(name).stem: folder / name for name in names(folder) if folder and name.lower().endswith(".png")}
    files = ImageFiles(color, depth, {stamp: masks[file.stem] for stamp, file in color.items() if file.stem in masks})
    rig = files.rig(source, options.intrinsics or _intrinsics(path, source))
    files.join_by_time(source, rig, Trajectory.read(required(path, "groundtruth.txt", source.format), source.notes))
    return source


def _listed(index: Path) -> dict[int, Path]:
    rows = (row.groups() for line in data_lines(index) if (row := _ROW.match(line)))
    stamped = ((stamp_ns(time), name.replace("\\", "/")) for time, name in rows)
    files = {stamp: index.parent / name for stamp, name in stamped if stamp is not None}
    # A list that was made on Windows or macOS need not have its files' letter case.
    present = {
        str(folder / name).lower(): folder / name
        for folder in {f.parent for f in files.values()}
        for name in names(folder)
    }
    return {stamp: file if file.exists() else present.get(str(file).lower(), file) for stamp, file in files.items()}


def _intrinsics(path: Path, source: Source) -> tuple[float, ...]:
    if file := child(path, *INTRINSICS_FILES):
        return read_intrinsics(file)
    # The data set keeps intrinsics on its web page, and names the camera in each list's heading.
    heading = path.name + read_text(required(path, "rgb.txt", source.format))[:300]
    for camera, intrinsics in _PUBLISHED.items():
        if camera in heading:
            return intrinsics
    source.notes.append("No intrinsics found, so the Kinect's defaults are used. Add camera-intrinsics.txt if wrong.")
    return _ROS_DEFAULT
