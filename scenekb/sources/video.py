"""A video's frames by their position, exactly."""

import bisect
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Image
from scenekb.sources.limits import check_pixels
from scenekb.sources.source import Unusable


class Video:
    """Phones record at an uneven rate, so a frame is found by its own stamp in the packet index, never by time."""

    def __init__(self, path: Path) -> None:
        try:
            # Stray Scanner stamps its first frame before the start, and the edit list then hides it.
            options = {"ignore_editlist": "1"}
            self._container = av.open(str(path.absolute()), format="mp4", options=options, metadata_errors="ignore")
            self._stream = self._container.streams.video[0]
            self.size = self._stream.width, self._stream.height
        except (av.FFmpegError, IndexError, AttributeError):
            raise InvalidInput(f"{path} is not a readable video. Was it cut short? Copy it again.") from None
        check_pixels(*self.size, path)
        self._stream.thread_type = "AUTO"
        stamps, keys = [], []
        with suppress(av.FFmpegError):  # a cut file keeps the frames before the cut
            for packet in self._container.demux(self._stream):
                if packet.pts is not None:
                    stamps.append(packet.pts)
                    keys += [packet.pts] * packet.is_keyframe
        self._stamps, self._key_stamps = sorted(stamps), sorted(keys)
        self._decoded: Iterator[av.VideoFrame] = iter(())
        self._last_stamp: int | None = None

    def __len__(self) -> int:
        return len(self._stamps)

    def frame(self, position: int) -> Image:
        stamp = self._stamps[position]
        with suppress(av.FFmpegError):
            if not self._is_on_the_way(stamp):
                self._container.seek(self._key_stamp_before(stamp), stream=self._stream)
                self._decoded = self._container.decode(self._stream)
            self._last_stamp = None
            found = next((frame for frame in self._decoded if (frame.pts or 0) >= stamp), None)
            if found and found.pts == stamp:
                self._last_stamp = stamp
                return found.to_ndarray(format="rgb24")  # type: ignore[return-value]
        raise Unusable("unreadable video frame")

    def _key_stamp_before(self, stamp: int) -> int:
        earlier = bisect.bisect_right(self._key_stamps, stamp) - 1
        return self._key_stamps[earlier] if earlier >= 0 else self._stamps[0]

    def _is_on_the_way(self, stamp: int) -> bool:
        return self._last_stamp is not None and self._key_stamp_before(stamp) <= self._last_stamp < stamp
