"""DETR as two graphs: its ResNet-50 in int8, and its transformer."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import skimage.data
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from safetensors import safe_open

from scenekb.geometry.arrays import Floats
from scenekb.perception.cpu.detr import WIDTH, pixels
from scenekb.perception.cpu.graph import Graph, Value, Weights

_BLOCKS_PER_STAGE = (3, 4, 6, 3)
_HEADS = 8
_LAYERS = 6
_EPSILON = 1e-5


def convert(source: Path, target: Path) -> None:
    weights = safe_open(source / "model.safetensors", "numpy").get_tensor
    quantize_static(
        _backbone(lambda name: weights(f"model.backbone.conv_encoder.model.{name}")),
        target / "backbone.onnx",
        _Photographs(),
        per_channel=True,
        reduce_range=True,  # AVX2 saturates on weights of 8 bits
        activation_type=QuantType.QUInt8,
    )
    onnx.save(_transformer(weights), target / "transformer.onnx")
    shutil.copyfile(source / "config.json", target / "config.json")


class _Photographs(CalibrationDataReader):
    """Ordinary pictures, installed with scikit-image, on which the range of each activation is measured."""

    def __init__(self) -> None:
        images = (skimage.data.astronaut(), skimage.data.coffee(), skimage.data.stereo_motorcycle()[0])
        self._inputs: Iterator[dict[str, Floats]] = ({"pixels": pixels(image)} for image in images)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


def _backbone(weights: Weights) -> onnx.ModelProto:
    graph = Graph(weights)
    maps = graph.op("Relu", _convolution(graph, graph.input("pixels", [1, 3, None, None]), "conv1", "bn1", stride=2))
    maps = graph.op("MaxPool", maps, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, count in enumerate(_BLOCKS_PER_STAGE, 1):
        for block in range(count):
            stride = 2 if block == 0 and stage > 1 else 1
            maps = _bottleneck(graph, maps, f"layer{stage}.{block}.", stride, widens=block == 0)
    return graph.model(maps, rank=4)


def _bottleneck(graph: Graph, maps: Value, block: str, stride: int, widens: bool) -> Value:
    inner = graph.op("Relu", _convolution(graph, maps, f"{block}conv1", f"{block}bn1"))
    inner = graph.op("Relu", _convolution(graph, inner, f"{block}conv2", f"{block}bn2", stride))
    inner = _convolution(graph, inner, f"{block}conv3", f"{block}bn3")
    if widens:
        maps = _convolution(graph, maps, f"{block}downsample.0", f"{block}downsample.1", stride)
    return graph.op("Relu", graph.op("Add", maps, inner))


def _convolution(graph: Graph, maps: Value, name: str, norm: str, stride: int = 1) -> Value:
    """A convolution with its batch norm folded in."""
    gain = graph.weights(f"{norm}.weight") / np.sqrt(graph.weights(f"{norm}.running_var") + _EPSILON)
    kernel = graph.weights(f"{name}.weight") * gain[:, None, None, None]
    bias = graph.weights(f"{norm}.bias") - gain * graph.weights(f"{norm}.running_mean")
    return graph.op("Conv", maps, kernel, bias, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)


def _transformer(weights: Weights) -> onnx.ModelProto:
    """From the backbone's cells and their position vectors to a row per query: its box, then each class's chance."""
    graph = Graph(weights)
    projection = weights("model.input_projection.weight")[:, :, 0, 0].T
    cells = graph.input("cells", [None, len(projection)])
    cells = graph.op("Gemm", cells, projection, weights("model.input_projection.bias"))
    positions = graph.input("positions", [None, WIDTH])
    for layer in (f"model.encoder.layers.{number}." for number in range(_LAYERS)):
        cells = _attend(graph, f"{layer}self_attn", cells, positions, cells, positions)
        cells = _feed_forward(graph, layer, cells)
    queries = _decode(graph, cells, positions)
    box = queries
    for number, activation in enumerate(("Relu", "Relu", "Sigmoid")):
        box = graph.op(activation, graph.exact_linear(box, f"bbox_predictor.layers.{number}."))
    chances = graph.op("Softmax", graph.exact_linear(queries, "class_labels_classifier."))
    return graph.model(graph.op("Concat", box, chances, axis=1))


def _decode(graph: Graph, cells: Value, positions: Value) -> Value:
    anchors = graph.weights("model.query_position_embeddings.weight")
    queries, places = graph.op("Identity", np.zeros_like(anchors)), graph.op("Identity", anchors)
    for layer in (f"model.decoder.layers.{number}." for number in range(_LAYERS)):
        queries = _attend(graph, f"{layer}self_attn", queries, places, queries, places)
        queries = _attend(graph, f"{layer}encoder_attn", queries, places, cells, positions)
        queries = _feed_forward(graph, layer, queries)
    return graph.norm(queries, "model.decoder.layernorm.", _EPSILON)


def _attend(graph: Graph, name: str, rows: Value, places: Value, memory: Value, memory_places: Value) -> Value:
    queries = graph.linear(graph.op("Add", rows, places), f"{name}.q_proj.")
    keys = graph.linear(graph.op("Add", memory, memory_places), f"{name}.k_proj.")
    mixed = graph.attention(queries, keys, graph.linear(memory, f"{name}.v_proj."), _HEADS)
    return graph.norm(graph.op("Add", rows, graph.linear(mixed, f"{name}.out_proj.")), f"{name}_layer_norm.", _EPSILON)


def _feed_forward(graph: Graph, layer: str, rows: Value) -> Value:
    change = graph.linear(graph.op("Relu", graph.linear(rows, f"{layer}fc1.")), f"{layer}fc2.")
    return graph.norm(graph.op("Add", rows, change), f"{layer}final_layer_norm.", _EPSILON)
