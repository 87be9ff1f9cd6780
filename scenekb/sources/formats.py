"""Tell which format a path holds."""

from contextlib import suppress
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
    "polycam",
    "nerfstudio",
    "rtabmap",
    "ros",
)
_OFTEN_RESEMBLED = ("scannet", "tum")  # by folders that share a name or two with them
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
        source = _read_known(reader, path, options)
        # In a bag the mount is a link of the tf tree.
        return source if reader == "ros" else _mounted(source, options)
    inside = [name for name in names(path)[:_NEARBY] if not name.startswith(".") and _reader_of(path / name)]
    if len(inside) == 1:
        return _read(path / inside[0], options)
    if inside:
        raise InvalidInput(f"{path} holds several recordings. Name one of them: {', '.join(inside)}.")
    if worked_out := _read_unknown(path, options):
        return _mounted(worked_out, options)
    raise InvalidInput(
        f"{path} is not a recording in a known format, nor a folder with numbered colour and depth images. These are "
        "read: ROS 1 and ROS 2 bags, MCAP, RTAB-Map databases, Record3D, Stray Scanner, Polycam, nerfstudio, "
        "ARKitScenes, ScanNet, TUM RGB-D, 7-Scenes, Replica, and what a recording.yaml describes "
        "(docs/how-to/recordings.md)."
    )


def _read_known(reader: str, path: Path, options: ReadOptions) -> Source:
    try:
        source: Source = import_module(f"scenekb.sources.readers.{reader}").read(path, options)
    except InvalidInput:
        if reader in _OFTEN_RESEMBLED:
            with suppress(InvalidInput):
                if worked_out := _read_unknown(path, options):
                    return worked_out
        raise
    return source


def _read_unknown(path: Path, options: ReadOptions) -> Source | None:
    from scenekb.sources.layout import read_unknown_layout

    return read_unknown_layout(path, options) if path.is_dir() else None


def _mounted(source: Source, options: ReadOptions) -> Source:
    return replace(source, convention=replace(source.convention, mount=options.camera_mount or source.convention.mount))
