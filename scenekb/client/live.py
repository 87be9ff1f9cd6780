"""Streams a running robot's frames to a map. Adding a frame never waits for the network."""

import hashlib
import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from scenekb.client.answers import Standing
from scenekb.client.calls.base import Numbers
from scenekb.client.gate import KeyframeGate
from scenekb.client.map_client import MapClient
from scenekb.client.spool import Spool
from scenekb.client.upload import placement, send_frame
from scenekb.errors import Busy, Forbidden, InvalidInput, Missing, ScenekbError, TooLarge, Unauthorized, Unavailable
from scenekb.geometry.arrays import Pose
from scenekb.scene.frame import Frame
from scenekb.scene.frame_codec import encode_frame
from scenekb.scene.names import checked_name

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_FRAMES_BETWEEN_ALIGNMENTS = 100
_GONE_FOR_GOOD_S = 60.0


class LiveStream:
    """`counts` has the keyframes that were `sent`, `dropped` for want of spool room, or `refused` as bad."""

    def __init__(
        self,
        scene: MapClient,
        deployment: str,
        spool: Path | str,
        *,
        up_world: ArrayLike = (0, 0, 1),
        same_frame: bool = False,
        map_T_world: Pose | None = None,
        max_spool_mb: float = 2048,
    ) -> None:
        self._scene, self._deployment = scene, checked_name(deployment)
        self._placement = placement(up_world, same_frame, map_T_world) | {"live": True}
        # Frames of another deployment are in another world, and must never be sent as this one's.
        own_folder = hashlib.sha256(f"{scene.name}/{deployment}".encode()).hexdigest()[:16]
        self._spool = Spool(Path(spool).expanduser() / own_folder, int(max_spool_mb * 2**20))
        self._gate = KeyframeGate()
        self.counts: Counter[str] = Counter(sent=0, dropped=0, refused=0)
        self.standing: Standing | None = None
        self.trouble: ScenekbError | None = None  # what holds up sending now
        self._reported_drops = 0
        self._added, self._taken = len(self._spool), 0
        # Each with the number of frames before it.
        self._notes: deque[tuple[int, Callable[[MapClient], object]]] = deque()
        self._gone_since: float | None = None
        self._due, self._stopping = threading.Event(), threading.Event()
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._sender.start()

    def __enter__(self) -> "LiveStream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_stopped(self) -> bool:
        """Its map was deleted, its token refused, or it was closed. `trouble` says which."""
        return self._stopping.is_set()

    def wants(self, timestamp_ns: int, world_T_camera: Pose) -> bool:
        """Whether this is a keyframe. Ask once for each frame, before the work of making it, and `put` it if so."""
        return self._gate(timestamp_ns, world_T_camera)

    def put(self, frame: Frame) -> bool:
        """Whether the frame is safe on disk. Raises what made the stream stop, if it has."""
        if self.has_stopped:
            raise self.trouble or Unavailable("The stream has been closed. Make a new one.")
        if not self._spool.add(encode_frame(frame)):
            self.counts["dropped"] += 1
            log.warning("The spool is full: %d keyframe(s) dropped so far", self.counts["dropped"])
            return False
        self._added += 1
        self._due.set()
        return True

    def add(self, frame: Frame) -> bool:
        return self.wants(frame.timestamp_ns, frame.world_T_camera) and self.put(frame)

    def drove(self, track: Sequence[Numbers], radius_m: float, height_m: float) -> None:
        """Frees the ground along the base's track. Like `correct`, it waits its turn among the frames, in memory."""
        self._note(lambda holder: holder.report_driven(track, radius_m, height_m, deployment=self._deployment))

    def correct(self, trajectory: Sequence[Numbers]) -> None:
        """Gives new poses to all the keyframes that have been put, as in `MapClient.correct_poses`."""
        self._note(lambda holder: holder.correct_poses(self._deployment, trajectory))

    def _note(self, send: Callable[[MapClient], object]) -> None:
        self._notes.append((self._added, send))
        self._due.set()

    def close(self, timeout_s: float = 60.0) -> None:
        """Returns when all can be queried. Frames not sent stay for the next stream of this deployment."""
        deadline = time.monotonic() + timeout_s
        while (len(self._spool) or self._notes) and not self.has_stopped and time.monotonic() < deadline:
            time.sleep(0.05)
        self._stopping.set()
        self._due.set()
        if waiting := len(self._spool):
            raise Unavailable(f"{waiting} keyframe(s) are still in the spool. {self.trouble or 'The service is busy.'}")
        self._sender.join()
        if self.standing:
            self._stand(self._scene.settle(self._deployment))

    def _send_all(self) -> None:
        while not self._stopping.is_set():
            self._due.clear()
            if not len(self._spool) and not self._notes:
                self._due.wait(_RETRY_S)
                continue
            try:
                self._send_next()
                self.trouble = self._gone_since = None
            except ScenekbError as error:
                self._bear(error)
                self._stopping.wait(_RETRY_S)

    def _bear(self, error: ScenekbError) -> None:
        before, self.trouble = self.trouble, error
        if isinstance(error, Missing):
            self.standing, self._gone_since = None, self._gone_since or time.monotonic()
        is_gone = isinstance(error, Missing) and time.monotonic() - (self._gone_since or 0) >= _GONE_FOR_GOOD_S
        if is_gone or isinstance(error, Unauthorized | Forbidden):
            log.error("The stream has stopped, and %d keyframe(s) stay in the spool: %s", len(self._spool), error)
            self._stopping.set()
        elif str(error) != str(before):
            log.warning("Frames wait in the spool: %s", error)

    def _stand(self, standing: Standing) -> None:
        self.standing = standing
        if not standing["fused"]:
            log.error(
                "Deployment %r is NOT in map %r, but apart in %r: %s If its poses are in the frame of the map's first "
                "deployment or of its imported floor plan, stream with same_frame.",
                self._deployment,
                self._scene.name,
                standing["map"],
                standing["reason"] or "nothing says where its world lies.",
            )

    def _send_next(self) -> None:
        if not self.standing:
            if self._gone_since:
                self._scene.summary()  # a stream may join a map that was made again, but must not undo a deletion
            self._stand(self._scene.open_deployment(self._deployment, self._placement))
        assert self.standing
        if not self._notes or self._notes[0][0] > self._taken:
            self._send_oldest(self.standing["fused"])
            return
        try:
            self._notes[0][1](self._scene.client.map(self.standing["map"]))
        except (Busy, Forbidden, Missing, Unauthorized, Unavailable):
            raise
        except ScenekbError as error:  # it must not hold up the frames behind it
            log.warning("A track or a correction was refused: %s", error)
        self._notes.popleft()

    def _send_oldest(self, is_fused: bool) -> None:
        dropped = self.counts["dropped"] - self._reported_drops
        try:
            send_frame(self._scene, self._deployment, *self._spool.oldest(), dropped=dropped)
            self.counts["sent"] += 1
            self._reported_drops += dropped
        except (InvalidInput, TooLarge) as error:
            self.counts["refused"] += 1
            log.warning("A frame was refused: %s", error)
        self._spool.remove_oldest()
        self._taken += 1
        if not is_fused and self.counts["sent"] % _FRAMES_BETWEEN_ALIGNMENTS == 0:
            self._stand(self._scene.settle(self._deployment))
