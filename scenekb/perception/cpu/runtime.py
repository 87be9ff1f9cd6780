"""ONNX Runtime, with its usage reporting off and its threads under control."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from scenekb.geometry.arrays import Floats

Item = TypeVar("Item")

# ONNX Runtime reports to its maker unless this is set before it is imported.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Network:
    def __init__(self, path: Path, threads: int = 1) -> None:
        os.environ.update(NO_TELEMETRY)
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # A spinning thread would take a core from mapping and from the databases.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def __call__(self, **inputs: np.ndarray) -> Floats:
        return self._session.run(None, inputs)[0]


def unit_rows(embed: Callable[[Item], Floats], items: Sequence[Item], width: int) -> Floats:
    """Embed each item on a core of its own, which wastes less than splitting every product between the cores."""
    with ThreadPoolExecutor(core_count(), "embed") as pool:
        rows = np.array(list(pool.map(embed, items)), np.float32).reshape(len(items), width)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
