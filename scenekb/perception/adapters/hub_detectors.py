"""Detectors from transformers, by hub name or folder: boxes (DETR and its kin) or panoptic masks (Mask2Former)."""

from typing import Any

import numpy as np
import torch
import transformers

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Image
from scenekb.perception.adapters.devices import precision, usable_device
from scenekb.perception.hub import model_folder
from scenekb.perception.interfaces import MIN_DETECTION_SCORE, Detection


class HubDetector:
    def __init__(self, name: str, device: str) -> None:
        folder = model_folder(name)
        self._device = usable_device(device)
        try:
            self._is_panoptic = (
                transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type == "mask2former"
            )
            kind = (
                transformers.Mask2FormerForUniversalSegmentation
                if self._is_panoptic
                else transformers.AutoModelForObjectDetection
            )
            self._model = kind.from_pretrained(folder, use_safetensors=True).eval().to(self._device)
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InvalidInput(f"{name} is not a transformers detector or a Mask2Former model: {cause}") from error

    def detect(self, image: Image) -> list[Detection]:
        inputs = self._processor(np.ascontiguousarray(image), return_tensors="pt").to(self._device)
        with torch.inference_mode(), precision(self._device):
            output = self._model(**inputs)
            return self._segments(output, image) if self._is_panoptic else self._boxes(output, image)

    def _boxes(self, output: Any, image: Image) -> list[Detection]:
        (found,) = self._processor.post_process_object_detection(
            output, threshold=MIN_DETECTION_SCORE, target_sizes=[image.shape[:2]]
        )
        boxes_px = found["boxes"].float().cpu().numpy().clip(0, np.tile(image.shape[1::-1], 2))
        rows = zip(boxes_px.tolist(), found["scores"].tolist(), found["labels"].tolist(), strict=True)
        return [Detection(tuple(box_px), score, self._label(label)) for box_px, score, label in rows]

    def _segments(self, output: Any, image: Image) -> list[Detection]:
        (found,) = self._processor.post_process_panoptic_segmentation(
            output, threshold=MIN_DETECTION_SCORE, label_ids_to_fuse=set(), target_sizes=[image.shape[:2]]
        )
        numbers = found["segmentation"].cpu().numpy()
        return [
            Detection.of_mask(mask, segment["score"], self._label(segment["label_id"]))
            for segment in found["segments_info"]
            if (mask := numbers == segment["id"]).any()
        ]

    def _label(self, number: int) -> str:
        # COCO's panoptic classes have names such as "wall-other-merged" and "door-stuff".
        return self._model.config.id2label[number].partition("-")[0]
