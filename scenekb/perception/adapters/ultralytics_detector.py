"""YOLO, YOLO-seg and FastSAM, from a weights file of the user's. ultralytics is AGPL, and so an extra."""

import os
import threading
from pathlib import Path

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Image
from scenekb.perception.adapters.devices import usable_device
from scenekb.perception.interfaces import MIN_DETECTION_SCORE, Detection

ENVIRONMENT = {
    "YOLO_OFFLINE": "1",  # no usage events and no crash reports
    "YOLO_AUTOINSTALL": "0",
    "YOLO_VERBOSE": "0",
    "ULTRALYTICS_SAFE_LOAD": "1",  # a .pt file is a pickle, which could otherwise run any code
}


class UltralyticsDetector:
    def __init__(self, weights: Path, device: str) -> None:
        if not weights.is_file():
            raise InvalidInput(f"There are no ultralytics weights at {weights}. Download them and give their path.")
        os.environ.update(ENVIRONMENT)  # read on import
        import ultralytics

        self._device = usable_device(device)
        try:
            self._model = ultralytics.YOLO(weights)
        except Exception as error:  # what it raises depends on where in the file the reading stops
            raise InvalidInput(f"{weights} is not an ultralytics model that can be loaded safely.") from error
        self._lock = threading.Lock()  # its predictor keeps the image between steps

    def detect(self, image: Image) -> list[Detection]:
        with self._lock:
            (found,) = self._model.predict(
                np.ascontiguousarray(image[..., ::-1]),
                conf=MIN_DETECTION_SCORE,
                device=self._device,
                quantize=None if self._device.type == "cpu" else 16,
                retina_masks=True,
            )
        boxes = found.boxes.cpu().numpy()
        masks = [None] * len(boxes) if found.masks is None else found.masks.data.bool().cpu().numpy()
        labels = {number: name for number, name in found.names.items() if name != "object"}  # FastSAM's only class
        return [
            Detection(tuple(box_px), score, labels.get(int(number)), mask)
            for box_px, score, number, mask in zip(
                boxes.xyxy.tolist(), boxes.conf.tolist(), boxes.cls, masks, strict=True
            )
        ]
