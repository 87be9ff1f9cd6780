"""Models run by torch."""

from collections.abc import Sequence

import numpy as np
import open_clip
import torch
import transformers
from PIL import Image as Pil

from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.hub import model_folder
from scenekb.perception.interfaces import Detection


class TorchEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name
        source = f"local-dir:{model_folder(name)}"
        self._model, self._prepare = open_clip.create_model_from_pretrained(source)
        self._model.eval()
        self._tokenize = open_clip.get_tokenizer(source)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        with torch.inference_mode():
            return self._model.encode_text(self._tokenize(list(texts)), normalize=True).numpy()

    def embed_images(self, images: Sequence[Image]) -> Floats:
        with torch.inference_mode():
            batch = torch.stack([self._prepare(Pil.fromarray(image)) for image in images])
            return self._model.encode_image(batch, normalize=True).numpy()

    def fits(self, text: str) -> bool:
        return len(self._tokenize.tokenizer(text).input_ids) <= self._tokenize.context_length


class TorchWords:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model = transformers.AutoModel.from_pretrained(model_folder(name))
        self._tokenize = transformers.AutoTokenizer.from_pretrained(model_folder(name))

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        with torch.inference_mode():
            states = [self._model(**self._tokenize(t, truncation=True, return_tensors="pt"))[0][0] for t in texts]
        rows = np.array([state.mean(0).numpy() for state in states], np.float32).reshape(-1, 384)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def fits(self, text: str) -> bool:
        return len(self._tokenize(text).input_ids) <= 256


class TorchDetector:
    def __init__(self, name: str) -> None:
        self._model = transformers.AutoModelForObjectDetection.from_pretrained(model_folder(name))
        size = {"shortest_edge": 320, "longest_edge": 640}
        self._processor = transformers.AutoImageProcessor.from_pretrained(model_folder(name), size=size)

    def detect(self, image: Image) -> list[Detection]:
        with torch.inference_mode():
            output = self._model(**self._processor(image, return_tensors="pt"))
        (found,) = self._processor.post_process_object_detection(output, 0.5, [image.shape[:2]])
        rows = zip(found["boxes"].tolist(), found["scores"].tolist(), found["labels"].tolist(), strict=True)
        return [Detection(tuple(box), score, self._model.config.id2label[label]) for box, score, label in rows]
