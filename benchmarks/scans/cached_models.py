"""The real models, with their outputs kept on disk by their inputs, so that a second trial takes seconds."""

import hashlib
import threading
from functools import cache, partial

import numpy as np

from scenekb.perception.interfaces import Detection, Masks
from scenekb.perception.models import Models
from scenekb.scene.packing import pack, unpack


class CachedModels(Models):
    def __init__(self, settings):
        super().__init__(settings)
        self._folder = settings.cache / "benchmark-outputs"
        self._folder.mkdir(parents=True, exist_ok=True)

    def _kept(self, name, compute, *inputs):
        path = self._folder / _digest(name.encode(), *inputs)
        if not path.exists():
            unfinished = path.with_suffix(f".{threading.get_native_id()}")
            unfinished.write_bytes(pack(compute()))
            unfinished.replace(path)
        return unpack(path.read_bytes())

    def _load_embedder(self):
        embedder = super()._load_embedder()
        describe, embed = embedder.describe, embedder.embed_images
        embedder.describe = lambda image: self._kept(f"grid {embedder.name}", partial(describe, image), image)
        embedder.embed_images = lambda images: np.array(
            [self._kept(f"crop {embedder.name}", partial(embed, [image]), image)[0] for image in images]
        )
        return embedder

    def _load_detector(self):
        detector = super()._load_detector()
        detect, name = detector.detect, f"detect {self._settings.detector}"

        def rows(image):
            return [(one.box_px, one.score, one.label, one.mask) for one in detect(image)]

        detector.detect = lambda image: [Detection(*row) for row in self._kept(name, partial(rows, image), image)]
        return detector

    def _load_masker(self):
        masker = super()._load_masker()
        encode = masker.prompter

        def prompter(image):
            decoder, name = cache(partial(encode, image)), f"masks {masker.name} {_digest(image)}"

            def signs(prompts):
                logits, qualities = decoder()(prompts)
                return np.packbits(logits > 0, axis=-1), qualities

            def prompt(prompts):
                bits, qualities = self._kept(name, partial(signs, prompts), prompts)
                return Masks(np.unpackbits(bits, axis=-1) - np.float32(0.5), qualities)

            return prompt

        masker.prompter = prompter
        return masker


def _digest(*parts):
    return hashlib.sha256(b"".join(part if isinstance(part, bytes) else part.tobytes() for part in parts)).hexdigest()
