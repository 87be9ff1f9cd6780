"""7-Scenes and 3DMatch: frame-000000.color.png, .depth.png and .pose.txt in one folder."""

from pathlib import Path

from scenekb.sources.calibration import INTRINSICS_FILES
from scenekb.sources.calibration_files import read_intrinsics
from scenekb.sources.folders import DEPTH, IMAGE, child, numbered
from scenekb.sources.image_files import ImageFiles, read_pose_file
from scenekb.sources.options import ReadOptions
from scenekb.sources.registration import KINECT_DEPTH
from scenekb.sources.source import Source


def recognise(path: Path) -> bool:
    return bool(numbered(path, "frame-", r"\.(?:color|depth|pose)\.\w+"))


def read(path: Path, options: ReadOptions) -> Source:
    source = Source("7-Scenes")
    files = ImageFiles(
        *(numbered(path, "frame-", end) for end in (r"\.color" + IMAGE, r"\.depth" + DEPTH, r"\.mask\.png"))
    )
    poses = {number: read_pose_file(file) for number, file in numbered(path, "frame-", r"\.pose\.txt").items()}
    calibration = child(path, *INTRINSICS_FILES) or child(path.parent, *INTRINSICS_FILES)
    intrinsics = options.intrinsics or (read_intrinsics(calibration) if calibration else KINECT_DEPTH)
    files.join_by_number(source, files.rig(source, intrinsics), poses)
    return source
