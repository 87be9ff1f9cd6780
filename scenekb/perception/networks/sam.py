"""SAM 2.1 from a transformers checkpoint: an encoder for each image, and a decoder for each batch of prompts."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn.functional import gelu, layer_norm

from scenekb.perception.networks.graph import Graph
from scenekb.perception.sam import SIDE_PX


def graphs(checkpoint: Path) -> dict[str, Graph]:
    config = transformers.Sam2Config.from_pretrained(checkpoint)
    config.prompt_encoder_config.image_size = SIDE_PX
    config.vision_config.backbone_feature_sizes = [[SIDE_PX // stride] * 2 for stride in (4, 8, 16)]
    model = transformers.Sam2Model.from_pretrained(checkpoint, config=config).eval()
    decoder, side = model.mask_decoder, SIDE_PX // 16
    model.register_buffer("cell_positions", model.get_image_wide_positional_embeddings()[0].flatten(1).T.detach())
    # The size is fixed, so the encoder's positions are worked out once and not for each image.
    backbone = model.vision_encoder.backbone
    backbone.register_buffer("positions", backbone._get_pos_embed((4 * side, 4 * side)).detach())
    backbone._get_pos_embed = lambda _size: backbone.positions
    model.ups = torch.nn.ModuleList(map(_as_linear, (decoder.upscale_conv1, decoder.upscale_conv2)))

    def encode(pixels: Any) -> tuple[Any, Any, Any]:
        """Finer maps are ordered as the decoder's upscaling leaves them: by cell, then by quarter."""
        fine, middle, cells = (maps[0] for maps in model.get_image_embeddings(pixels))
        return (
            cells.flatten(1).T + model.prompt_encoder.no_mask_embed.weight,
            middle.reshape(-1, side, 2, side, 2).permute(1, 3, 2, 4, 0).flatten(0, 3),
            fine.reshape(-1, side, 2, 2, side, 2, 2).permute(1, 4, 2, 5, 3, 6, 0).flatten(0, 5),
        )

    def decode(cells: Any, middle: Any, fine: Any, points_px: Any, kinds: Any) -> tuple[Any, Any]:
        prompts = model.prompt_encoder._embed_points(points_px[None], kinds[None], pad=True)[0]
        outputs = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight])
        start = torch.cat([outputs.expand(prompts.shape[0], -1, -1), prompts], 1)
        tokens, cells = _two_way(decoder.transformer, start, cells[None], model.cell_positions)
        norm = decoder.upscale_layer_norm
        rows = model.ups[0](cells).reshape(-1, *middle.shape) + middle
        rows = gelu(layer_norm(rows, norm.normalized_shape, norm.weight, norm.bias, norm.eps))
        rows = gelu(model.ups[1](rows).reshape(-1, *fine.shape) + fine)
        kernels = torch.stack([mlp(tokens[:, 2 + n]) for n, mlp in enumerate(decoder.output_hypernetworks_mlps)], 2)
        logits = (rows @ kernels).reshape(-1, side, side, 2, 2, 2, 2, 4).permute(0, 7, 1, 3, 5, 2, 4, 6)
        return logits.reshape(-1, 4, 4 * side, 4 * side), decoder.iou_prediction_head(tokens[:, 1])

    pixels = torch.zeros(1, 3, SIDE_PX, SIDE_PX)
    maps = dict(zip(("cells", "middle", "fine"), encode(pixels), strict=True))
    prompts = {"points_px": torch.zeros(3, 2, 2), "kinds": torch.ones(3, 2, dtype=torch.int64)}
    return {
        "encoder": Graph(model, encode, {"pixels": pixels}, {}),
        "decoder": Graph(model, decode, maps | prompts, {name: [0, 1] for name in prompts}),
    }


def write_tables(_checkpoint: Path, _folder: Path) -> None:
    """The graphs hold everything."""


def _as_linear(upscaling: Any) -> Any:
    """A transposed convolution whose windows do not overlap is a product, which can be quantised."""
    layer = torch.nn.Linear(upscaling.in_channels, 4 * upscaling.out_channels)
    layer.weight.data = upscaling.weight.permute(2, 3, 1, 0).flatten(0, 2).detach().contiguous()
    layer.bias.data = upscaling.bias.repeat(4).detach()
    return layer


def _two_way(transformer: Any, start: Any, cells: Any, positions: Any) -> tuple[Any, Any]:
    """SAM's two-way transformer, with each projection applied to the few tokens and not to the thousand cells."""
    tokens = start
    for layer in transformer.layers:
        queries = tokens if layer.skip_first_layer_pe else tokens + start
        mixed = layer.self_attn(queries[None], queries[None], tokens[None])[0][0]
        tokens = layer.layer_norm1(mixed if layer.skip_first_layer_pe else tokens + mixed)
        keys = cells + positions
        tokens = layer.layer_norm2(tokens + _gather(layer.cross_attn_token_to_image, tokens + start, keys, cells))
        tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
        cells = layer.layer_norm4(cells + _scatter(layer.cross_attn_image_to_token, keys, tokens + start, tokens))
    gathered = _gather(transformer.final_attn_token_to_image, tokens + start, cells + positions, cells)
    return transformer.layer_norm_final_attn(tokens + gathered), cells


def _by_head(attention: Any, rows: Any) -> Any:
    return rows.reshape(rows.shape[0], -1, attention.num_attention_heads, attention.head_dim).transpose(1, 2)


def _heads_of(attention: Any, weight: Any) -> Any:
    return weight.reshape(attention.num_attention_heads, attention.head_dim, -1)


def _gather(attention: Any, tokens: Any, keys: Any, cells: Any) -> Any:
    """Tokens attend to cells. The keys' bias is the same for every cell, so the softmax drops it."""
    queries = _by_head(attention, attention.q_proj(tokens)) * attention.scaling
    probes = queries @ _heads_of(attention, attention.k_proj.weight)
    means = ((probes.flatten(1, 2) @ keys.transpose(1, 2)).softmax(-1) @ cells).reshape(probes.shape)
    values = (means @ _heads_of(attention, attention.v_proj.weight).transpose(1, 2)).transpose(1, 2).flatten(2)
    return attention.o_proj(values + attention.v_proj.bias)


def _scatter(attention: Any, cells: Any, keys: Any, tokens: Any) -> Any:
    """Cells attend to tokens."""
    keys = _by_head(attention, attention.k_proj(keys)) * attention.scaling
    probes = (keys @ _heads_of(attention, attention.q_proj.weight)).flatten(1, 2)
    logits = (probes @ cells.transpose(1, 2)).reshape(*keys.shape[:3], -1)
    logits = logits + keys @ _heads_of(attention, attention.q_proj.bias)
    weights = (logits - logits.amax(2, keepdim=True)).exp()
    weights = (weights / weights.sum(2, keepdim=True)).flatten(1, 2)
    values = _by_head(attention, attention.v_proj(tokens)) @ _heads_of(attention, attention.o_proj.weight.T)
    return weights.transpose(1, 2) @ (values.flatten(1, 2) + attention.o_proj.bias / attention.num_attention_heads)
