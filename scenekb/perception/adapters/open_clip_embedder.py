"""Any open_clip model, by hub name or folder."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
import open_clip
import torch
from PIL.Image import fromarray

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.adapters.devices import precision, usable_device
from scenekb.perception.hub import model_folder

_GPU_BATCH = 16
_TILES = 4  # a side


class OpenClipEmbedder:
    def __init__(self, name: str, device: str) -> None:
        folder = model_folder(name)
        if not (folder / "open_clip_config.json").is_file() or not any(folder.glob("*.safetensors")):
            raise InvalidInput(
                f"{name} is not an open_clip model: it needs open_clip_config.json and weights as .safetensors."
            )
        self.name = name
        self._device = usable_device(device)
        self._batch = 1 if self._device.type == "cpu" else _GPU_BATCH
        model, self._prepare = open_clip.create_model_from_pretrained(f"local-dir:{folder}")
        self._model = model.eval().to(self._device)
        self._tokenize = open_clip.get_tokenizer(f"local-dir:{folder}")
        self._tokenizing = threading.Lock()  # a Hugging Face tokenizer changes its own settings in each call
        self._width = self._encode(self._model.encode_text, self._tokenize([""])).shape[1]

    def embed_images(self, images: Sequence[Image]) -> Floats:
        return self._in_batches(
            self._model.encode_image, [self._prepare(fromarray(image[..., :3])) for image in images]
        )

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        return self._in_batches(self._model.encode_text, [self._tokens(text) for text in texts])

    def describe(self, image: Image) -> Floats:
        """Most models' patches are not in the space of their texts, so each tile of the image is embedded by itself."""
        tiles = [tile for row in np.array_split(image, _TILES) for tile in np.array_split(row, _TILES, axis=1)]
        return self.embed_images(tiles).reshape(_TILES, _TILES, -1)

    def embed_descriptors(self, means: Floats) -> Floats:
        return (means / np.linalg.norm(means, axis=1, keepdims=True)).astype(np.float32)

    def fits(self, text: str) -> bool:
        # A text that is cut short reads the same whatever follows it.
        return not torch.equal(self._tokens(f"{text} a"), self._tokens(f"{text} b"))

    def _tokens(self, text: str) -> torch.Tensor:
        with self._tokenizing:
            return self._tokenize([text])[0]

    def _in_batches(self, encode: Callable[..., torch.Tensor], items: list[torch.Tensor]) -> Floats:
        rows = np.empty((len(items), self._width), np.float32)
        for start in range(0, len(items), self._batch):
            batch = items[start : start + self._batch]
            # Always a full batch: another size would select other kernels, which round differently.
            full = torch.stack(batch + batch[-1:] * (self._batch - len(batch)))
            rows[start : start + len(batch)] = self._encode(encode, full)[: len(batch)]
        return rows

    def _encode(self, encode: Callable[..., torch.Tensor], batch: torch.Tensor) -> Floats:
        with torch.inference_mode(), precision(self._device):
            return torch.nn.functional.normalize(encode(batch.to(self._device)).float()).cpu().numpy()
