"""all-MiniLM-L6-v2, which compares text with text. It is small enough to stay on the CPU on any machine."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from scenekb.geometry.arrays import Floats
from scenekb.perception.cpu.runtime import OnnxNetwork, unit_rows
from scenekb.perception.hub import model_folder

NAME = "sentence-transformers/all-MiniLM-L6-v2"

_ONNX_EDITION = "Xenova/all-MiniLM-L6-v2"
_WIDTH = 384
_MAX_TOKENS = 256


class WordEncoder:
    name = NAME

    def __init__(self) -> None:
        folder = model_folder(_ONNX_EDITION, ["onnx/model.onnx", "tokenizer.json"])
        self._network = OnnxNetwork(folder / "onnx" / "model.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return unit_rows(self._embed, texts, _WIDTH)

    def fits(self, text: str) -> bool:
        return not self._tokenizer.encode(text).overflowing

    def _embed(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        (rows,) = self._network(input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=np.zeros_like(ids))
        return rows.mean(1)
