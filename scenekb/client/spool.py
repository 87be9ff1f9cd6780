"""Frames that wait on the robot's disk, one file each, until the service has acknowledged them."""

import os
import time
import uuid
from collections import deque
from pathlib import Path


class Spool:
    """One thread adds, and one other takes. A spool left by an earlier process is carried on."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder, self._max_bytes = folder, max_bytes
        self._files = deque(sorted(folder.glob("*.frame")))
        self._added_bytes, self._taken_bytes = sum(file.stat().st_size for file in self._files), 0
        # A robot's clock may be set back while it is off, so numbers go on from those that are waiting.
        self._number = int(self._files[-1].name.partition("-")[0]) if self._files else time.time_ns()

    def __len__(self) -> int:
        return len(self._files)

    def add(self, body: bytes) -> bool:
        """False if there is no room."""
        if self._added_bytes - self._taken_bytes + len(body) > self._max_bytes:
            return False
        self._number += 1
        partial, file = self._folder / "partial", self._folder / f"{self._number:020d}-{uuid.uuid4().hex[:8]}.frame"
        try:
            with partial.open("wb") as output:
                output.write(body)
                output.flush()
                os.fsync(output.fileno())
        except OSError:
            return False
        partial.replace(file)
        self._added_bytes += len(body)
        self._files.append(file)
        return True

    def oldest(self) -> tuple[str, bytes]:
        """Its key stays the same however often it is sent."""
        return self._files[0].stem, self._files[0].read_bytes()

    def remove_oldest(self) -> None:
        self._taken_bytes += self._files[0].stat().st_size
        self._files[0].unlink()
        self._files.popleft()
