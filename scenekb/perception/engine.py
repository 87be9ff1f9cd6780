"""Runs a default model's graphs: in int8 on a CPU, or through torch on any other device."""

from collections.abc import Callable
from pathlib import Path

from scenekb.geometry.arrays import Floats
from scenekb.perception.cpu.conversion import converted
from scenekb.perception.cpu.runtime import OnnxNetwork

Network = Callable[..., list[Floats]]  # takes arrays by name


def networks_of(name: str, family: str, device: str, cache: Path) -> tuple[dict[str, Network], Path]:
    """The model's graphs by name, and the folder of its tables."""
    if device == "cpu":
        folder = converted(cache, name, family)
        return {path.stem: OnnxNetwork(path) for path in folder.glob("*.onnx")}, folder
    from scenekb.perception.adapters.torch_networks import torch_networks

    return torch_networks(name, family, device), converted(cache, name, family)
