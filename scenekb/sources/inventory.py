"""What a folder of unknown layout holds, told by opening one file of each kind."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scenekb.errors import InvalidInput
from scenekb.geometry.poses import is_rigid
from scenekb.sources.calibration_files import Calibration, read_calibration
from scenekb.sources.folders import DEPTH, IMAGE, LAST_NUMBER, names
from scenekb.sources.image_files import read_pose_file
from scenekb.sources.images import decode_image, file_bytes
from scenekb.sources.limits import MAX_DESCRIPTION_BYTES
from scenekb.sources.pose_table import PoseTable

_LEVELS, _MAX_FOLDERS, _MAX_KINDS = 3, 50, 200
_TRIED_FILES = 3
_TABLE, _DOCUMENT = r"\.(txt|csv|tsv|log|tum|traj|dat)", r"\.(json|ya?ml)"
_DERIVED = re.compile(r"mask|label|seg|semantic|instance|conf|normal|flow|disp|vis(?![a-z])|preview|thumb|infra")


@dataclass(frozen=True)
class Series:
    """Files whose names differ only in their last number, or one file by itself."""

    pattern: str  # from the root
    files: list[Path]


class Inventory:
    def __init__(self, root: Path) -> None:
        self.color: list[Series] = []
        self.depth: list[Series] = []
        self._pictures_of_depth: list[Series] = []
        self.poses: list[str] = []
        self.calibrations: dict[str, Calibration] = {}
        self._root, kinds = root, sorted(_series(root), key=lambda each: -len(each.files))[:_MAX_KINDS]
        _open_each(kinds, f"{IMAGE}|{DEPTH}", self._take_images)
        # Depth in 8 bits is still taken for depth, so that it is refused for the right reason.
        self.depth = self.depth or self._pictures_of_depth
        if self.color and self.depth:
            _open_each(kinds, f"{_TABLE}|{_DOCUMENT}", self._take_text)

    def _take_text(self, series: Series, file: Path) -> None:
        name, is_table = file.relative_to(self._root).as_posix(), re.fullmatch(_TABLE, file.suffix.lower())
        if is_table and len(series.files) > 1 and is_rigid(read_pose_file(file)):
            self.poses.append(series.pattern)
        elif is_table and _holds_poses(file):
            self.poses.append(name)
        elif file.stat().st_size <= MAX_DESCRIPTION_BYTES:
            calibration = read_calibration(file)
            if min(calibration.intrinsics) > 1:  # unlike a matrix of extrinsics
                self.calibrations[name] = calibration

    def _take_images(self, series: Series, file: Path) -> None:
        if len(series.files) < 2 or _DERIVED.search(series.pattern.lower()):
            return
        image = None if file.suffix.lower() == ".npy" else decode_image(file_bytes(file))
        if image is None or (image.ndim == 2 and image.itemsize > 1):
            self.depth.append(series)
        elif re.search(r"depth(?!.*(rgb|colou?r))", series.pattern.lower()):
            self._pictures_of_depth.append(series)
        else:
            self.color.append(series)


def _open_each(kinds: list[Series], ending: str, take: Callable[[Series, Path], None]) -> None:
    for series in (each for each in kinds if re.fullmatch(ending, each.files[0].suffix.lower())):
        for file in series.files[:_TRIED_FILES]:
            with suppress(InvalidInput):  # a file that is damaged, or something else altogether
                take(series, file)
                break


def _holds_poses(file: Path) -> bool:
    poses = PoseTable(file).poses()
    return len(poses) > 1 and any(map(is_rigid, poses[:: len(poses) // 20 + 1]))


def _series(root: Path) -> Iterator[Series]:
    folders = [root]
    for folder in folders:
        groups: dict[str, list[Path]] = defaultdict(list)
        for path in (folder / name for name in names(folder) if not name.startswith((".", "__MACOSX"))):
            found = LAST_NUMBER.search(path.stem)
            if path.is_dir():
                if len(path.relative_to(root).parts) < _LEVELS and len(folders) < _MAX_FOLDERS:
                    folders.append(path)
            else:
                stem = f"{path.stem[: found.start(1)]}*{path.stem[found.end(1) :]}" if found else path.stem
                groups[stem + path.suffix.lower()].append(path)
        yield from (Series((folder.relative_to(root) / name).as_posix(), files) for name, files in groups.items())
