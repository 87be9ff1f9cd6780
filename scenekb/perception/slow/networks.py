"""The captioner and the grounder, on torch. Each is called with one upright image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import safe_open

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.adapters.devices import precision, usable_device
from scenekb.perception.hub import model_folder

_MOST_CAPTION_TOKENS = 24
_GROUNDED_SCORE = 0.25
_MOST_GROUNDED = 16


class _HalvedLinear(torch.nn.Module):
    """Holds its weight in bfloat16, and computes in float32, in which a CPU is many times faster."""

    def __init__(self, checkpoint: Path, name: str, bias: Any) -> None:
        super().__init__()
        with safe_open(checkpoint, "pt") as file:  # opened anew, so that only one layer is ever mapped at full size
            self.weight = torch.nn.Parameter(file.get_tensor(f"{name}.weight").bfloat16())
        self.bias = bias

    def forward(self, values: Any) -> Any:
        return torch.nn.functional.linear(values.float(), self.weight.float(), self.bias)


class Captioner:
    def __init__(self, name: str, device: str) -> None:
        folder, self._device = model_folder(name), usable_device(device)
        self._processor = transformers.AutoProcessor.from_pretrained(folder, do_image_splitting=False)
        self._model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
        for path, layer in list(self._model.named_modules()):
            if isinstance(layer, torch.nn.Linear):
                self._model.set_submodule(path, _HalvedLinear(folder / "model.safetensors", path, layer.bias))
        self._model.to(self._device)
        self._ends = self._processor.tokenizer.convert_tokens_to_ids([".", "<end_of_utterance>"])

    def __call__(self, image: Image, question: str, opening: str) -> str:
        """Goes on from `opening`: a small model follows the start of a reply far better than an instruction."""
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}
        prompt = self._processor.apply_chat_template([turn], add_generation_prompt=True) + f" {opening}"
        pixels = torch.from_numpy(image).permute(2, 0, 1)
        inputs = self._processor(text=prompt, images=[pixels], return_tensors="pt").to(self._device)
        with torch.inference_mode(), precision(self._device):
            (tokens,) = self._model.generate(
                **inputs, max_new_tokens=_MOST_CAPTION_TOKENS, do_sample=False, eos_token_id=self._ends
            )
        return self._processor.decode(tokens[inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()


class Grounder:
    def __init__(self, name: str, device: str) -> None:
        folder, self._device = model_folder(name), usable_device(device)
        try:
            self._model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(folder, use_safetensors=True)
            self._processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InvalidInput(f"SCENEKB_GROUNDER={name} is not a Grounding DINO model: {cause}") from error
        self._model.to(self._device)

    def __call__(self, image: Image, phrases: Sequence[str]) -> Floats:
        """Boxes in pixels, best first."""
        text = " ".join(f"{phrase.lower().replace('.', ' ')}." for phrase in phrases)
        pixels = torch.from_numpy(image).permute(2, 0, 1)
        inputs = self._processor(images=pixels, text=text, truncation=True, return_tensors="pt").to(self._device)
        with torch.inference_mode(), precision(self._device):
            (found,) = self._processor.post_process_grounded_object_detection(
                self._model(**inputs), threshold=_GROUNDED_SCORE, target_sizes=[image.shape[:2]]
            )
        boxes_px = found["boxes"][found["scores"].argsort(descending=True)[:_MOST_GROUNDED]]
        return boxes_px.float().cpu().numpy().clip(0, np.tile(image.shape[1::-1], 2))
