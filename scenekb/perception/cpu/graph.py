"""Write an ONNX graph from a checkpoint, one layer at a time.

An exporter would need torch, take a minute, and leave no say in how each layer is quantised.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from scenekb.geometry.arrays import Floats

Value = str  # the name of a tensor in the graph
Weights = Callable[[str], Floats]  # a checkpoint's tensors by name


class Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: Sequence[int | None]) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        """Add a node. Inputs that are not values of the graph become constants."""
        name = f"{kind}_{len(self._nodes)}"
        values = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, values, [name], name, **attributes))
        return name

    def linear(self, rows: Value, prefix: str) -> Value:
        """`rows @ weight.T + bias` in int8."""
        # A few tokens are far larger than the rest, and under one scale for all they would leave the others no bits.
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", rows), [-1]), 1e-6)
        scaled, weight = self.op("Div", rows, peaks), self.weights(f"{prefix}weight")
        product = self.op("DynamicQuantizeMatMul", scaled, *_quantized(weight), domain="com.microsoft")
        return self.op("Add", self.op("Mul", product, peaks), self.weights(f"{prefix}bias"))

    def exact_linear(self, rows: Value, prefix: str) -> Value:
        return self.op("Gemm", rows, self.weights(f"{prefix}weight"), self.weights(f"{prefix}bias"), transB=1)

    def norm(self, rows: Value, prefix: str, epsilon: float = 1e-6) -> Value:
        gain, shift = self.weights(f"{prefix}weight"), self.weights(f"{prefix}bias")
        return self.op("LayerNormalization", rows, gain, shift, epsilon=epsilon)

    def columns(self, rows: Value, start: int, count: int) -> Value:
        return self.op("Slice", rows, [start], [start + count], [1])

    def attention(self, queries: Value, keys: Value, values: Value, heads: int, logits: Value | None = None) -> Value:
        """`logits` (1, 1, queries, keys) are added to those of every head."""
        batches = [self.op("Unsqueeze", rows, [0]) for rows in (queries, keys, values)]
        batches += ["", "", logits] if logits else []
        return self.op("Squeeze", self.op("MultiHeadAttention", *batches, num_heads=heads, domain="com.microsoft"), [0])

    def model(self, output: Value, rank: int = 2) -> onnx.ModelProto:
        self._nodes.append(helper.make_node("Identity", [output], ["output"]))
        result = helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, [None] * rank)
        graph = helper.make_graph(self._nodes, "scenekb", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def _constant(self, value: Any) -> Value:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name


def _quantized(weight: Floats) -> tuple[np.ndarray, Floats]:
    """Int8 columns and their scales."""
    # AVX2 adds each two neighbouring products in 16 bits, and saturates unless their weights sum to 128 or less.
    pair_peaks = np.abs(weight[:, 0::2] + weight[:, 1::2]).max(axis=1)
    scales = np.maximum(np.abs(weight).max(axis=1), pair_peaks).clip(min=1e-12) / 127
    return np.rint(weight / scales[:, None]).astype(np.int8).T, scales
