"""What each model costs, and how `find` scales.

python -m benchmarks.models                 from an empty cache, against the same weights in float32 torch
python -m benchmarks.models --find 100000   on a private map of that many perceived objects, against a plain scan
"""

import argparse
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import skimage.data

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore import ledger
from scenekb.graphstore.store import Store
from scenekb.perception.cpu import detr
from scenekb.perception.models import Models
from scenekb.queries.find import find
from scenekb.scene.objects import SceneObject
from scenekb.services.databases import open_databases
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
    print(f"memory: {psutil.Process().memory_info().rss / 1e9:.2f} GB")
    with tempfile.TemporaryDirectory() as cache:
        timed("first use, downloads aside", Models(settings.model_copy(update={"cache": Path(cache)})).warm)
    if not find_spec("torch"):
        print("The baseline needs the `torch` extra.")
        return
    from scenekb.perception.adapters.hub_detectors import HubDetector
    from scenekb.perception.adapters.open_clip_embedder import OpenClipEmbedder

    plain = run_models("baseline", OpenClipEmbedder(models.embedder_name, "cpu"), HubDetector(detr.MODEL, "cpu"))
    print(f"mean cosine between our crop vectors and the baseline's: {(ours * plain).sum(1).mean():.3f}")


def made_up_objects(vocabulary, count):
    """Each is a label's own vector with noise, which gives cosines of the size that real crops have."""
    random, box = np.random.default_rng(0), Box((0, 0, 0), (1, 1, 1))
    distinct = vocabulary.vectors - vocabulary.vectors.mean(0)
    for number, row in enumerate(random.integers(len(distinct), size=count)):
        looks = vocabulary.appearance([distinct[row] + random.normal(0, 0.08, distinct.shape[1])])
        yield SceneObject(f"o{number}", vocabulary.names[row], box, Prism.of_box(box), "perceived", 0.8, looks, looks)


def report_find(store, models, count):
    store.create_map("site", models.embedder_name)
    row = store.reader("site").row
    with store.postgres.connection() as connection:
        state = ledger.load(connection, row)
        for number, thing in enumerate(made_up_objects(models.vocabulary, count), 1):
            state.put_object(thing)
            if number % 5000 == 0 or number == count:
                with connection.transaction():
                    ledger.commit(connection, row.id, state.take_delta(), models.embedder_name)
    reader = store.reader("site")
    find(reader, models, "table", 10)
    for text in PHRASES:
        timed(f"find {text!r}", lambda text=text: find(reader, models, text, 10))
    [vector] = models.embedder.embed_texts(["mug"])
    timed(
        "baseline: fetch all vectors and compare",
        lambda: [v.values @ vector for v in reader.vectors("object").values()],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--find", type=int, metavar="OBJECTS")
    count, settings = parser.parse_args().find, load_settings()
    if not count:
        report_models(settings)
        return
    with tempfile.TemporaryDirectory() as home:
        private = settings.model_copy(update={"home": Path(home), "postgres_url": None, "neo4j_url": None})
        with open_databases(private) as found:
            store = Store(found.postgres_url, found.neo4j_uri, (found.neo4j_user, found.neo4j_password))
            report_find(store, Models(settings), count)
            store.close()


if __name__ == "__main__":
    main()
