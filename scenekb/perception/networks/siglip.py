"""SigLIP from an open_clip checkpoint, opened up before its pooling head so that any part of an image can be pooled."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import torch
from tokenizers import Tokenizer

from scenekb.perception.networks.graph import Graph


@cache
def _model(checkpoint: Path) -> Any:
    return open_clip.create_model(f"local-dir:{checkpoint}").eval()


def graphs(checkpoint: Path) -> dict[str, Graph]:
    trunk, text = _model(checkpoint).visual.trunk, _model(checkpoint).text
    pool, patch = trunk.attn_pool, trunk.patch_embed.proj
    kernel = torch.nn.Parameter(patch.weight.permute(0, 2, 3, 1).flatten(1).detach())
    trunk.register_parameter("kernel", kernel)

    def see(patches: Any, positions: Any) -> tuple[Any, Any]:
        rows = torch.addmm(patch.bias, patches, trunk.kernel.T) + positions
        keys, values = pool.kv(trunk.norm(trunk.blocks(rows[None])))[0].chunk(2, -1)
        products = keys * pool.q(pool.latent)[0] * pool.scale
        return values, products.reshape(-1, pool.num_heads, pool.head_dim).sum(-1)

    def head(values: Any) -> tuple[Any]:
        pooled = pool.proj(values[None])
        return ((pooled + pool.mlp(pool.norm(pooled)))[0],)

    def read(tokens: Any) -> tuple[Any]:
        rows = text.transformer((tokens + text.positional_embedding)[None])
        return (text.text_projection(text.ln_final(rows[:, -1:]))[0],)

    rows = torch.zeros(6, trunk.embed_dim)
    pixels = torch.zeros(6, kernel.shape[1])
    return {
        "image": Graph(trunk, see, {"patches": pixels, "positions": rows}, {"patches": [0], "positions": [0]}),
        "head": Graph(pool, head, {"values": rows}, {"values": [0]}),
        "text": Graph(text, read, {"tokens": torch.zeros_like(text.positional_embedding)}, {}),
    }


def write_tables(checkpoint: Path, folder: Path) -> None:
    trunk, text = _model(checkpoint).visual.trunk, _model(checkpoint).text
    np.save(folder / "positions.npy", trunk.pos_embed.detach().numpy().reshape(*trunk.patch_embed.grid_size, -1))
    # Kept out of the graph, so that only the rows in use are ever read into memory.
    np.save(folder / "tokens.npy", text.token_embedding.weight.detach().half().numpy())
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    pad = json.loads((checkpoint / "tokenizer_config.json").read_bytes())["pad_token"]
    tokenizer.enable_truncation(text.context_length)
    tokenizer.enable_padding(length=text.context_length, pad_token=pad, pad_id=tokenizer.token_to_id(pad))
    tokenizer.save(str(folder / "tokenizer.json"))
