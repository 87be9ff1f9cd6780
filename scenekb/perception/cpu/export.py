"""The one route from a checkpoint to the CPU: torch's exporter, then int8. Runs as a program of its own."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from scenekb.geometry.arrays import Floats
from scenekb.perception.networks.graph import Graph


def export(graph: Graph, path: Path) -> None:
    # The tracing exporter takes seconds where the newer one takes minutes.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            graph.module(),
            tuple(graph.example.values()),
            path,
            input_names=list(graph.example),
            dynamic_axes=graph.free_axes,
            opset_version=20,
            dynamo=False,
        )
    if graph.calibration:
        # AVX2 saturates on weights of 8 bits, hence the reduced range.
        options = {"per_channel": True, "reduce_range": True, "activation_type": QuantType.QUInt8}
        quantize_static(path, path, _Samples(graph.calibration), **options)
    else:
        onnx.save(_with_int8_products(onnx.load(path)), path)


class _Samples(CalibrationDataReader):
    def __init__(self, samples: Sequence[dict[str, Any]]) -> None:
        self._rest = ({name: value.numpy() for name, value in sample.items()} for sample in samples)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._rest, None)


def _with_int8_products(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each row gets its own scale, which ONNX Runtime's quantiser cannot give.

    A few tokens are far larger than the rest, and under one scale for all they would leave the others no bits.
    """
    graph, nodes = model.graph, []
    weights = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    added = {"last_axis": np.array([-1]), "least_peak": np.float32(1e-6)}
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        (rows, weight), (out,) = node.input, node.output
        added[f"{weight}/int8"], added[f"{weight}/scales"] = _quantized(numpy_helper.to_array(weights[weight]))
        operands = [f"{out}/scaled", f"{weight}/int8", f"{weight}/scales"]
        nodes += [
            helper.make_node("Abs", [rows], [f"{out}/sizes"]),
            helper.make_node("ReduceMax", [f"{out}/sizes", "last_axis"], [f"{out}/largest"]),
            helper.make_node("Max", [f"{out}/largest", "least_peak"], [f"{out}/peaks"]),
            helper.make_node("Div", [rows, f"{out}/peaks"], [f"{out}/scaled"]),
            helper.make_node("DynamicQuantizeMatMul", operands, [f"{out}/product"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{out}/product", f"{out}/peaks"], [out]),
        ]
    used = {name for node in nodes for name in node.input}
    tensors = [*graph.initializer, *(numpy_helper.from_array(np.asarray(v), name) for name, v in added.items())]
    rebuilt = helper.make_graph(nodes, graph.name, graph.input, graph.output, [t for t in tensors if t.name in used])
    opsets = [*model.opset_import, helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(rebuilt, opset_imports=opsets, ir_version=model.ir_version)


def _quantized(weight: Floats) -> tuple[np.ndarray, Floats]:
    """Int8 columns and their scales."""
    # AVX2 adds each two neighbouring products in 16 bits, and saturates unless their weights sum to 128 or less.
    pair_peaks = np.abs(weight[0:-1:2] + weight[1::2]).max(axis=0)
    scales = np.maximum(np.abs(weight).max(axis=0), pair_peaks).clip(min=1e-12) / 127
    return np.rint(weight / scales).astype(np.int8), scales


if __name__ == "__main__":
    family = import_module(f"scenekb.perception.networks.{sys.argv[1]}")
    checkpoint, folder = map(Path, sys.argv[2:])
    family.write_tables(checkpoint, folder)
    for graph_name, one in family.graphs(checkpoint).items():
        export(one, folder / f"{graph_name}.onnx")
