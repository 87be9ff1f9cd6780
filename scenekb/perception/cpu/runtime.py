"""ONNX Runtime, with its usage reporting off and its threads under control."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from scenekb.geometry.arrays import Floats

Item = TypeVar("Item")
Result = TypeVar("Result")

# ONNX Runtime reports to its maker unless this is set before it is imported.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class OnnxNetwork:
    def __init__(self, path: Path, threads: int = 1) -> None:
        os.environ.update(NO_TELEMETRY)
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Each network's own arena would keep its largest working set for ever.
        options.enable_cpu_mem_arena = False
        # A spinning thread would take a core from mapping and from the databases.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def __call__(self, **inputs: np.ndarray) -> list[Floats]:
        return self._session.run(None, inputs)


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Each item on a core of its own, which wastes less than splitting every product between the cores."""
    with ThreadPoolExecutor(core_count(), "model") as pool:
        return list(pool.map(work, items))


def unit_rows(embed: Callable[[Item], Floats], items: Sequence[Item], width: int) -> Floats:
    rows = np.array(on_all_cores(embed, items), np.float32).reshape(len(items), width)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
