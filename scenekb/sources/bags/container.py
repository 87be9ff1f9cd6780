"""Every message of a bag, whatever its container and however many files it was split into."""

import atexit
import re
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scenekb.errors import InvalidInput, TooLarge
from scenekb.sources.bags import mcap, ros1, sqlite
from scenekb.sources.bags.records import Damaged, Record
from scenekb.sources.binary import ZSTD_MAGIC, read_span, zstd
from scenekb.sources.folders import child, names
from scenekb.sources.limits import MAX_EXPANSION, MAX_MESSAGE_BYTES
from scenekb.sources.source import Unusable

_CONTAINERS = {"ROS 1 bag": ros1, "MCAP": mcap, "ROS 2 sqlite bag": sqlite}
_NAME = re.compile(r"([^.].*?)(?:_(\d+))?\.(?:bag|bag\.active|mcap|db3)(?:\.zstd)?", re.IGNORECASE)
_DATE = re.compile(r"\d{4}(-\d\d){5}$")


def bag_files(path: Path) -> list[Path]:
    """A folder is one bag if its files are the numbered parts of one."""
    if path.is_file():
        return [path] if _NAME.fullmatch(path.name) or _container_name(path) else []
    parts = [match for name in names(path) if (match := _NAME.fullmatch(name))]
    # Unless it is given a name, `rosbag record --split` puts the time at which each part begins before its number.
    is_split = all(match[2] for match in parts) and len({match[2] for match in parts}) == len(parts)
    stems = {_DATE.sub("", match[1]) if is_split else match[1] for match in parts}
    if len(stems) > 1 and not child(path, "metadata.yaml"):
        return []
    return [path / match[0] for match in sorted(parts, key=lambda match: int(match[2] or 0))]


class Container:
    def __init__(self, path: Path) -> None:
        self._files = {
            file: _expanded(file) if read_span(file, 0, 4) == ZSTD_MAGIC else file for file in bag_files(path)
        }
        self.name = next(filter(None, map(_container_name, self._files.values())), "")
        self.notes: list[str] = []
        if not self.name:
            raise InvalidInput(f"{path} is empty, or does not start as a ROS 1 bag, an MCAP or an sqlite file does.")

    def records(self) -> Iterator[Record]:
        for original, file in self._files.items():
            count = 0
            try:
                for record in _CONTAINERS[_container_name(file)].records(file):
                    count += 1
                    yield record
            except (Damaged, Unusable, struct.error, KeyError, UnicodeDecodeError):
                self.notes.append(
                    f"{original} is truncated or damaged. The {count} messages before the fault are read."
                )


def _container_name(file: Path) -> str:
    start = read_span(file, 0, 16)
    return next((name for name, container in _CONTAINERS.items() if start.startswith(container.MAGIC)), "")


def _expanded(file: Path) -> Path:
    """A temporary copy of a file that rosbag2 compressed as a whole, since frames are fetched out of order."""
    limit = max(MAX_MESSAGE_BYTES, MAX_EXPANSION * file.stat().st_size)
    with tempfile.NamedTemporaryFile(prefix="scenekb-", delete=False) as copy, zstd.open(file) as stream:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        try:
            while part := stream.read1(1 << 20):
                if copy.write(part) and copy.tell() > limit:
                    raise TooLarge(
                        f"{file} expands past the limit of {MAX_EXPANSION} times its size. Run unzstd first."
                    )
        except (EOFError, zstd.ZstdError):
            pass  # the walk of the copy finds where it ends, and says so
    return Path(copy.name)
