"""What each model costs from an empty cache, against the same weights in float32 torch: python -m benchmarks.models"""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import skimage.data

from scenekb.perception import detr
from scenekb.perception.models import Models
from scenekb.settings import load_settings

PHRASES = ["mug", "office chair", "red toolbox", "mug with flowers", "kayak", "something to drink from"]


def timed(name, work, count=1):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall_ms, cpu_ms = (time.perf_counter() - wall) * 1e3 / count, (time.process_time() - cpu) * 1e3 / count
    print(f"{name:<46} {wall_ms:9.1f} ms   {cpu_ms:9.1f} ms of this process's CPU")
    return result


def run_models(name, embedder, detector):
    frame = skimage.data.stereo_motorcycle()[0][:480, :640]
    crops = [frame[top : top + 240, left : left + 240] for top in (0, 120, 240) for left in (0, 130, 260, 400)]
    embedder.embed_images(crops[:2]), detector.detect(frame)
    vectors = timed(f"{name}: a crop, in a batch", lambda: embedder.embed_images(crops), len(crops))
    timed(f"{name}: a new phrase, alone", lambda: [embedder.embed_texts([text]) for text in PHRASES], len(PHRASES))
    timed(f"{name}: detecting in a frame", lambda: [detector.detect(frame) for _ in range(3)], 3)
    return vectors


def report_models(settings):
    timed("warm start", (models := Models(settings)).warm)
    ours = run_models("ours", models.embedder, models.detector)
    frame = skimage.data.stereo_motorcycle()[0][:480, :640]
    timed("ours: describing a view", lambda: models.embedder.describe(frame))
    prompter = timed("ours: encoding a view for masks", lambda: models.masker.prompter(frame))
    timed("ours: a prompt", lambda: [prompter(np.full((2, 2), 0.5)) for _ in range(10)], 20)
    print(f"memory: {psutil.Process().memory_info().rss / 1e9:.2f} GB")
    with tempfile.TemporaryDirectory() as cache:
        timed("first use, downloads aside", Models(settings.model_copy(update={"cache": Path(cache)})).warm)
    from scenekb.perception.adapters.hub_detectors import HubDetector
    from scenekb.perception.adapters.open_clip_embedder import OpenClipEmbedder

    plain = run_models("baseline", OpenClipEmbedder(models.embedder_name, "cpu"), HubDetector(detr.MODEL, "cpu"))
    print(f"mean cosine between our crop vectors and the baseline's: {(ours * plain).sum(1).mean():.3f}")


if __name__ == "__main__":
    report_models(load_settings())
