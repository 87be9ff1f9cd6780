"""Tell which format a path holds."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from scenekb.errors import InvalidInput
from scenekb.sources.folders import names
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import Source

# Imported one by one, since some bring slow imports. A description outranks any layout that the folder resembles.
_READERS = (
    "plain_folder",
    "seven_scenes",
    "scannet",
    "tum",
    "replica",
    "stray",
    "arkitscenes",
    "record3d",
    "sens",
    "ros",
)
_NEARBY = 200


def read_source(path: Path, options: ReadOptions) -> Source:
    try:
        if not path.exists():
            raise InvalidInput(f"{path} does not exist.")
        return _read(path, options)
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _reader_of(path: Path) -> str | None:
    return next((name for name in _READERS if import_module(f"scenekb.sources.readers.{name}").recognise(path)), None)


def _read(path: Path, options: ReadOptions) -> Source:
    if reader := _reader_of(path):
        source: Source = import_module(f"scenekb.sources.readers.{reader}").read(path, options)
        mount = None if reader == "ros" else options.camera_mount  # in a bag it is a link of the tf tree
        return replace(source, convention=replace(source.convention, mount=mount))
    inside = [name for name in names(path)[:_NEARBY] if not name.startswith(".") and _reader_of(path / name)]
    if len(inside) == 1:
        return _read(path / inside[0], options)
    if inside:
        raise InvalidInput(f"{path} holds several recordings. Name one of them: {', '.join(inside)}.")
    raise InvalidInput(
        f"{path} is not a recording in a known format. These are read: ROS 1 and ROS 2 bags, MCAP, Record3D, Stray "
        "Scanner, ARKitScenes, ScanNet, TUM RGB-D, 7-Scenes and Replica. Any other folder of images needs a "
        "recording.yaml that describes it (docs/recordings.md)."
    )
