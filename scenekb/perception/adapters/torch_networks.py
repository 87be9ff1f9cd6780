"""The default models' graphs, run by torch itself."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import torch

from scenekb.geometry.arrays import Floats
from scenekb.perception.adapters.devices import precision, usable_device
from scenekb.perception.hub import model_folder


def torch_networks(name: str, family: str, device_name: str) -> dict[str, Callable[..., list[Floats]]]:
    device = usable_device(device_name)
    graphs = import_module(f"scenekb.perception.networks.{family}").graphs(model_folder(name))
    return {key: partial(_run, g.module().to(device), list(g.example), device) for key, g in graphs.items()}


def _run(module: Any, order: list[str], device: Any, **inputs: np.ndarray) -> list[Floats]:
    with torch.inference_mode(), precision(device):
        outputs = module(*(torch.tensor(inputs[name], device=device) for name in order))
    return [output.float().cpu().numpy() for output in outputs]
