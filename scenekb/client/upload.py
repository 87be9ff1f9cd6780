"""Sends a recording to a map. Sending it again, whole or after an interruption, adds only what is missing."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from multiprocessing.pool import ThreadPool
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from scenekb.client.gate import KeyframeGate
from scenekb.client.http import MapClient, segment
from scenekb.errors import Busy, InvalidInput, TooLarge
from scenekb.geometry.arrays import Floats, Pose
from scenekb.scene.frame import Frame
from scenekb.scene.frame_codec import check_frame, encode_frame

_SETTLE_TRIES = 10


class FrameSource(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def up_world(self) -> Floats: ...

    def frames(self, wanted: Callable[[int, Pose], bool] | None = None) -> Iterator[tuple[int, Frame]]: ...


@dataclass(frozen=True)
class Upload:
    deployment: dict[str, Any]
    map: str  # the one asked for, or a side map if the deployment could not be placed in it
    fused: bool
    reason: str | None  # why it is not fused
    revision: int
    keyframes: int
    new_keyframes: int
    refused: Counter[str]  # frames that no map can take, by cause


def placement(up_world: ArrayLike, same_frame: bool, map_T_world: Pose | None) -> dict[str, Any]:
    return {
        "up_world": np.asarray(up_world, float).tolist(),
        "same_frame": same_frame,
        "map_T_world": None if map_T_world is None else np.asarray(map_T_world).tolist(),
    }


def send_frame(scene: MapClient, deployment: str, key: str, body: bytes, dropped: int = 0) -> bool:
    """Returns once the frame is durable; False if the map had it already."""
    path, headers = f"deployments/{segment(deployment)}/frames", {"Content-Type": "application/msgpack"}
    return bool(
        scene.request("PUT", path, params={"key": key, "dropped": dropped}, content=body, headers=headers)["new"]
    )


def upload(
    scene: MapClient,
    recording: FrameSource,
    deployment: str | None = None,
    same_frame: bool = False,
    map_T_world: Pose | None = None,
    on_sent: Callable[[int], None] = lambda index: None,
    on_backlog: Callable[[int, int], None] = lambda left, sent: None,
) -> Upload:
    """Returns when all of the recording can be queried."""
    deployment = deployment or recording.identity
    refused: Counter[str] = Counter()
    frames = _sound(recording.frames(KeyframeGate()), refused)
    # The map is made only once there is something to put in it.
    if (first := next(frames, None)) is None:
        raise InvalidInput(f"The recording has no usable frame. {next(iter(refused), '`scenekb check` says why.')}")
    path = f"deployments/{segment(deployment)}"
    scene.put(path, placement(recording.up_world, same_frame, map_T_world))
    receipts = []
    for index, frame in chain([first], frames):
        receipts.append(send_frame(scene, deployment, f"{recording.identity}:{index}", encode_frame(frame)))
        on_sent(index)
    with ThreadPool(1) as pool:  # its thread is a daemon, so Ctrl-C does not wait for the answer
        settled = pool.apply_async(_settle, [scene, deployment])
        while not settled.ready():
            on_backlog(min(scene.get()["backlog"], len(receipts)), len(receipts))
            settled.wait(1.0)
        return Upload(**settled.get(), keyframes=len(receipts), new_keyframes=sum(receipts), refused=refused)


def _settle(scene: MapClient, deployment: str) -> Any:
    """On a slow machine one batch of frames can outlast the service's patience, while all is well."""
    for _ in range(_SETTLE_TRIES - 1):
        with suppress(Busy):
            return scene.settle(deployment)
    return scene.settle(deployment)


def _sound(frames: Iterator[tuple[int, Frame]], refused: Counter[str]) -> Iterator[tuple[int, Frame]]:
    for index, frame in frames:
        try:
            check_frame(frame)
        except (InvalidInput, TooLarge) as error:
            refused[str(error)] += 1
        else:
            yield index, frame
