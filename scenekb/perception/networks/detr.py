"""DETR from a transformers checkpoint: its convolutions, and its transformer."""

import shutil
from pathlib import Path
from typing import Any

import skimage.data
import torch
import transformers

from scenekb.perception.detr import pixels
from scenekb.perception.networks.graph import Graph

_PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket")  # installed with scikit-image


def graphs(checkpoint: Path) -> dict[str, Graph]:
    detector = transformers.DetrForObjectDetection.from_pretrained(checkpoint, attn_implementation="eager").eval()
    model = detector.model

    def backbone(pixels: Any) -> tuple[Any]:
        return (model.input_projection(model.backbone.model(pixels)[-1]),)

    def transformer(cells: Any, positions: Any) -> tuple[Any, Any]:
        cells, positions = cells[None], positions[None]
        for layer in model.encoder.layers:
            cells = layer(cells, None, spatial_position_embeddings=positions)
        slots = model.query_position_embeddings.weight[None]
        queries = torch.zeros_like(slots)
        for layer in model.decoder.layers:
            queries = layer(queries, None, positions, slots, encoder_hidden_states=cells)
        queries = model.decoder.layernorm(queries)
        return detector.bbox_predictor(queries)[0].sigmoid(), detector.class_labels_classifier(queries)[0].softmax(-1)

    photographs = [{"pixels": torch.from_numpy(pixels(getattr(skimage.data, name)()))} for name in _PHOTOGRAPHS]
    rows = {name: torch.zeros(6, model.config.d_model) for name in ("cells", "positions")}
    return {
        "backbone": Graph(detector, backbone, photographs[0], {"pixels": [2, 3]}, photographs),
        "transformer": Graph(detector, transformer, rows, {name: [0] for name in rows}),
    }


def write_tables(checkpoint: Path, folder: Path) -> None:
    shutil.copyfile(checkpoint / "config.json", folder / "config.json")
