"""What every layer of a map is given, and what it does."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from scenekb.geometry.arrays import Pose
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneChanges


class Stopwatch:
    """Wall time by stage."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            with self._lock:
                self.seconds[stage] += time.perf_counter() - start


@dataclass(frozen=True)
class Context:
    state: MapState
    models: Models
    keyframe: Callable[[int], Keyframe]
    stopwatch: Stopwatch = field(default_factory=Stopwatch)


@dataclass(frozen=True)
class Remap:
    """All the evidence as it now stands, after poses were corrected, a deployment removed or the embedder changed."""

    keyframes: Callable[[], Iterator[Keyframe]]  # those that remain, in order, with their new poses
    new_T_old: Mapping[int, Pose]  # for each that remains, how what it saw moves in the map
    removed_deployment: str | None = None
    new_embedder: bool = False
    afresh: bool = False  # the models run again, and what they find replaces what was found before
    closed: Collection[int] = ()  # the keyframes of a run whose loops were just closed


class Layer:
    """After `update`, all that a layer needs is in the state: one rebuilt from it goes on to give the same map."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @classmethod
    def warm(cls) -> None:
        """Compiles what the first keyframe would otherwise wait for."""

    def locate(self, keyframe: Keyframe) -> Keyframe:
        """The keyframe with the pose that every layer is to observe it at."""
        return keyframe

    def observe(self, keyframe: Keyframe) -> bool:
        """Whether the keyframe added something, so that its images are worth keeping."""
        return False

    def update(self, changes: SceneChanges, settled: bool) -> None:
        """Runs at each checkpoint. `settled` means that no more frames are expected soon."""

    def remap(self, remap: Remap) -> None:
        """Derives again what came from keyframes, keeping ids. A settled `update` follows."""
