"""SigLIP's two towers as int8 graphs, from an open_clip checkpoint of ViT-B/16.

Each graph takes one image or one text, so a vector never depends on what else is being embedded.
"""

import json
from pathlib import Path

import numpy as np
import onnx
from safetensors import safe_open
from tokenizers import Tokenizer

from scenekb.perception.cpu.graph import Graph, Value, Weights

_WIDTH = 768
_HEADS = 12
_LAYERS = 12


def convert(source: Path, target: Path) -> None:
    weights = safe_open(source / "open_clip_model.safetensors", "numpy").get_tensor
    text_config = json.loads((source / "open_clip_config.json").read_bytes())["model_cfg"]["text_cfg"]
    gelu = text_config.get("act_kwargs", {}).get("approximate", "none")
    onnx.save(_image_tower(lambda name: weights(f"visual.trunk.{name}"), gelu), target / "image.onnx")
    onnx.save(_text_tower(lambda name: weights(f"text.{name}"), gelu), target / "text.onnx")
    np.save(target / "positions.npy", weights("visual.trunk.pos_embed").reshape(14, 14, _WIDTH))
    # Kept out of the graph, so that only the rows in use are ever read into memory.
    np.save(target / "tokens.npy", weights("text.token_embedding.weight").astype(np.float16))
    _tokenizer(source, text_config["context_length"]).save(str(target / "tokenizer.json"))


def _tokenizer(source: Path, length: int) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    pad = json.loads((source / "tokenizer_config.json").read_bytes())["pad_token"]
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_token=pad, pad_id=tokenizer.token_to_id(pad))
    return tokenizer


def _image_tower(weights: Weights, gelu: str) -> onnx.ModelProto:
    """From patches (16 x 16 x 3, in -1..1), their position vectors and the log of their weights to a vector."""
    graph = Graph(weights)
    kernel = weights("patch_embed.proj.weight").transpose(2, 3, 1, 0).reshape(-1, _WIDTH)
    rows = graph.op("Gemm", graph.input("patches", [None, len(kernel)]), kernel, weights("patch_embed.proj.bias"))
    rows = graph.op("Add", rows, graph.input("positions", [None, _WIDTH]))
    for block in (f"blocks.{layer}." for layer in range(_LAYERS)):
        mixed = _self_attention(graph, graph.norm(rows, f"{block}norm1."), f"{block}attn.qkv.")
        rows = graph.op("Add", rows, graph.linear(mixed, f"{block}attn.proj."))
        rows = _add_mlp(graph, rows, gelu, f"{block}norm2.", f"{block}mlp.fc1.", f"{block}mlp.fc2.")
    query = graph.exact_linear(graph.op("Identity", weights("attn_pool.latent")[0]), "attn_pool.q.")
    pairs = graph.linear(graph.norm(rows, "norm."), "attn_pool.kv.")
    keys, values = graph.columns(pairs, 0, _WIDTH), graph.columns(pairs, _WIDTH, _WIDTH)
    mixed = graph.attention(query, keys, values, _HEADS, graph.input("focus", [1, 1, 1, None]))
    pooled = graph.linear(mixed, "attn_pool.proj.")
    return graph.model(_add_mlp(graph, pooled, gelu, "attn_pool.norm.", "attn_pool.mlp.fc1.", "attn_pool.mlp.fc2."))


def _text_tower(weights: Weights, gelu: str) -> onnx.ModelProto:
    """From the vectors of a padded text's tokens to the text's vector."""
    graph = Graph(weights)
    positions = weights("positional_embedding")
    rows = graph.op("Add", graph.input("tokens", positions.shape), positions)
    for layer in range(_LAYERS):
        block = f"transformer.resblocks.{layer}."
        mixed = _self_attention(graph, graph.norm(rows, f"{block}ln_1."), f"{block}attn.in_proj_")
        if layer == _LAYERS - 1:  # only the last token is read
            rows, mixed = graph.op("Gather", rows, [-1]), graph.op("Gather", mixed, [-1])
        rows = graph.op("Add", rows, graph.linear(mixed, f"{block}attn.out_proj."))
        rows = _add_mlp(graph, rows, gelu, f"{block}ln_2.", f"{block}mlp.c_fc.", f"{block}mlp.c_proj.")
    return graph.model(graph.linear(graph.norm(rows, "ln_final."), "text_projection."))


def _self_attention(graph: Graph, rows: Value, prefix: str) -> Value:
    packed = graph.linear(rows, prefix)
    queries, keys, values = (graph.columns(packed, part * _WIDTH, _WIDTH) for part in range(3))
    return graph.attention(queries, keys, values, _HEADS)


def _add_mlp(graph: Graph, rows: Value, gelu: str, norm: str, first: str, second: str) -> Value:
    hidden = graph.op("Gelu", graph.linear(graph.norm(rows, norm), first), approximate=gelu)
    return graph.op("Add", rows, graph.linear(hidden, second))
