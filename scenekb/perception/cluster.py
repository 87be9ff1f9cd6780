"""The image models on a Ray cluster. A call is a task, which Ray runs elsewhere if its node dies."""

import logging
import socket
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from scenekb.errors import ScenekbError, Unavailable
from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.interfaces import Detection
from scenekb.perception.loading import load_detector, load_embedder, load_masker
from scenekb.perception.sam import SamMasker
from scenekb.settings import load_settings

PATIENCE_S = 300.0  # a node's first task downloads and converts the model

_GPU_BATCH = 16
_GPU_SHARE = 0.5  # so that two processes can share a card

Loader = Callable[[str, str, Path], Any]


@cache
def _loaded(load: Loader, name: str, device: str) -> Any:
    return load(name, device, load_settings().cache / "models")


def _infer(load: Loader, name: str, device: str, method: str, argument: Any) -> Any:
    return getattr(_loaded(load, name, device), method)(argument)


class Cluster:
    def __init__(self, address: str, device: str) -> None:
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host, int(port)), timeout=5).close()  # Ray itself would try for many minutes
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, ignore_reinit_error=True)
        except (OSError, OverflowError, ValueError, RayError) as error:
            raise Unavailable(
                f"The Ray cluster at {address} cannot be joined: {str(error).strip()[:200]}. "
                "Check SCENEKB_RAY_ADDRESS, and that `ray start` has run on this host."
            ) from error
        # The cluster's nodes need not be like this one, so a GPU is used only when it is asked for.
        self._device = "cuda" if device.startswith("cuda") else "cpu"
        # On a CPU each item takes one core anyway, and a task for each lets a batch spread over all nodes.
        self.batch_size, gpus = (_GPU_BATCH, _GPU_SHARE) if self._device == "cuda" else (1, 0)
        self._task = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=0, max_retries=5)(_infer)

    def embedder(self, name: str) -> "ClusterEmbedder":
        return ClusterEmbedder(self, name)

    def detector(self, name: str) -> "ClusterDetector":
        return ClusterDetector(self, name)

    def masker(self, name: str, cache: Path) -> "ClusterMasker":
        return ClusterMasker(self, name, cache)

    def run(self, load: Loader, name: str, method: str, arguments: Sequence[Any]) -> list[Any]:
        pending = [self._task.remote(load, name, self._device, method, argument) for argument in arguments]
        try:
            return [ray.get(result, timeout=PATIENCE_S) for result in pending]
        except RayTaskError as error:
            if isinstance(error.cause, ScenekbError):
                raise error.cause from None
            raise
        except RayError as error:
            for result in pending:
                ray.cancel(result)
            cause = "has no free node" if isinstance(error, GetTimeoutError) else f"failed ({type(error).__name__})"
            raise Unavailable(f"The Ray cluster {cause}, so frames wait. See `ray status`.") from error


class ClusterEmbedder:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self.name = cluster, name

    def embed_images(self, images: Sequence[Image]) -> Floats:
        return self._rows("embed_images", images)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return self._rows("embed_texts", texts)

    def describe(self, image: Image) -> Floats:
        return self._cluster.run(load_embedder, self.name, "describe", [image])[0]

    def embed_descriptors(self, means: Floats) -> Floats:
        return self._cluster.run(load_embedder, self.name, "embed_descriptors", [means])[0]

    def fits(self, text: str) -> bool:
        return bool(self._cluster.run(load_embedder, self.name, "fits", [text])[0])

    def _rows(self, method: str, items: Sequence[Any]) -> Floats:
        size = self._cluster.batch_size
        batches = [list(items[start : start + size]) for start in range(0, len(items), size)]
        return np.concatenate(self._cluster.run(load_embedder, self.name, method, batches or [[]]))


class ClusterMasker(SamMasker):
    """Each prompt depends on the masks before it, so only the encoder is worth a trip."""

    def __init__(self, cluster: Cluster, name: str, cache: Path) -> None:
        super().__init__(name, "cpu", cache)
        self._cluster = cluster

    def encode(self, image: Image) -> dict[str, Floats]:
        return dict(self._cluster.run(load_masker, self.name, "encode", [image])[0])


class ClusterDetector:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self._name = cluster, name

    def detect(self, image: Image) -> list[Detection]:
        return list(self._cluster.run(load_detector, self._name, "detect", [image])[0])
