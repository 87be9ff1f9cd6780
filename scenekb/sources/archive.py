"""The files of a phone's export, whether it is still a ZIP or was unpacked."""

import zipfile
import zlib
from pathlib import Path

from scenekb.errors import InvalidInput
from scenekb.sources.images import UNREADABLE, file_bytes
from scenekb.sources.limits import check_bytes
from scenekb.sources.source import Unusable

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


class Archive:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._zip = None if path.is_dir() else zipfile.ZipFile(path)
        except _DAMAGED:
            raise InvalidInput(
                f"{path} is not a whole {path.suffix} file. Was it cut short? Export it again."
            ) from None
        names = self._zip.namelist() if self._zip else [file.relative_to(path).as_posix() for file in path.rglob("*")]
        self.members = {name.lower(): name for name in names}

    def read(self, name: str) -> bytes:
        """By its path in lower case."""
        if name not in self.members:
            raise Unusable("missing file")
        if not self._zip:
            return file_bytes(self._path / self.members[name])
        member = self._zip.getinfo(self.members[name])
        check_bytes(member.file_size, f"{name} in {self._path}")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others expand unchecked
            raise Unusable("unsupported ZIP compression")
        try:
            with self._zip.open(member) as stream:
                return stream.read(member.file_size)
        except _DAMAGED:
            raise Unusable(UNREADABLE) from None
