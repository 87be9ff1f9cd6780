"""What an exporter needs to know about a network."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch


class Graph(NamedTuple):
    model: Any  # the torch module that holds the weights
    run: Callable[..., tuple[Any, ...]]
    example: dict[str, Any]  # inputs by name, in order
    free_axes: dict[str, list[int]]
    calibration: Sequence[dict[str, Any]] = ()  # typical inputs, for a network of convolutions

    def module(self) -> Any:
        return _Runner(self.model, self.run).eval()


class _Runner(torch.nn.Module):
    def __init__(self, model: Any, run: Callable[..., tuple[Any, ...]]) -> None:
        super().__init__()
        self.model, self._run = model, run

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return self._run(*inputs)
