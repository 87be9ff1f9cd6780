"""Streams a running robot's frames to a map. Adding a frame never waits for the network."""

import hashlib
import logging
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from scenekb.client.gate import KeyframeGate
from scenekb.client.http import MapClient, segment
from scenekb.client.spool import Spool
from scenekb.client.upload import placement, send_frame
from scenekb.errors import InvalidInput, ScenekbError, TooLarge, Unavailable
from scenekb.geometry.arrays import Pose
from scenekb.scene.frame import Frame
from scenekb.scene.frame_codec import encode_frame

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_FRAMES_BETWEEN_ALIGNMENTS = 100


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
        self._scene, self._deployment, self._path = scene, deployment, f"deployments/{segment(deployment)}"
        self._placement = placement(up_world, same_frame, map_T_world) | {"live": True}
        # Frames of another deployment are in another world, and must never be sent as this one's.
        own_folder = hashlib.sha256(f"{scene.name}/{deployment}".encode()).hexdigest()[:16]
        self._spool = Spool(Path(spool).expanduser() / own_folder, int(max_spool_mb * 2**20))
        self._gate = KeyframeGate()
        self.counts: Counter[str] = Counter(sent=0, dropped=0, refused=0)
        self.standing: dict[str, Any] | None = None
        self.trouble: ScenekbError | None = None  # what holds up sending now
        self._reported_drops = 0
        self._due, self._stopping = threading.Event(), threading.Event()
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._sender.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wants(self, timestamp_ns: int, world_T_camera: Pose) -> bool:
        """Whether this is a keyframe. Ask once for each frame, before the work of making it, and `put` it if so."""
        return self._gate(timestamp_ns, world_T_camera)

    def put(self, frame: Frame) -> bool:
        """Whether the frame is safe on disk."""
        if not self._spool.add(encode_frame(frame)):
            self.counts["dropped"] += 1
            log.warning("The spool is full: %d keyframe(s) dropped so far", self.counts["dropped"])
            return False
        self._due.set()
        return True

    def add(self, frame: Frame) -> bool:
        return self.wants(frame.timestamp_ns, frame.world_T_camera) and self.put(frame)

    def close(self, timeout_s: float = 60.0) -> None:
        """Returns when all can be queried. Frames not sent stay for the next stream of this deployment."""
        deadline = time.monotonic() + timeout_s
        while len(self._spool) and time.monotonic() < deadline:
            time.sleep(0.05)
        self._stopping.set()
        self._due.set()
        if waiting := len(self._spool):
            raise Unavailable(f"{waiting} keyframe(s) are still in the spool. {self.trouble or 'The service is busy.'}")
        self._sender.join()
        if self.standing:
            self.standing = self._scene.post(f"{self._path}/settle")

    def _send_all(self) -> None:
        while not self._stopping.is_set():
            self._due.clear()
            if not len(self._spool):
                self._due.wait(_RETRY_S)
                continue
            try:
                self._send_oldest()
                self.trouble = None
            except ScenekbError as error:
                if str(error) != str(self.trouble):
                    log.warning("Frames wait in the spool: %s", error)
                self.trouble = error
                self._stopping.wait(_RETRY_S)

    def _send_oldest(self) -> None:
        self.standing = self.standing or self._scene.put(self._path, self._placement)
        dropped = self.counts["dropped"] - self._reported_drops
        try:
            send_frame(self._scene, self._deployment, *self._spool.oldest(), dropped=dropped)
            self.counts["sent"] += 1
            self._reported_drops += dropped
        except (InvalidInput, TooLarge) as error:
            self.counts["refused"] += 1
            log.warning("A frame was refused: %s", error)
        self._spool.remove_oldest()
        if not self.standing["fused"] and self.counts["sent"] % _FRAMES_BETWEEN_ALIGNMENTS == 0:
            self.standing = self._scene.post(f"{self._path}/settle")
