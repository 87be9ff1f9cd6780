"""`find` over HTTP on large perceived maps, and a small one beside them: python -m benchmarks.search [--objects N ...]

The objects are made up, and written straight to PostgreSQL as nodes and vectors. They look like real ones: see
`real_looks`, which needs a folder of photographs of rooms. With --home the maps are kept, and the next run only asks.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.real_looks import RealLooks
from harness.serving import milliseconds, own_service
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore import ledger
from scenekb.perception.models import Models
from scenekb.queries.find import segment_scores, thing_scores
from scenekb.scene.graph import MapDelta, Vector
from scenekb.scene.object_records import object_properties, primitive_record
from scenekb.scene.objects import Appearance, Primitive, SceneObject
from scenekb.scene.packing import pack
from scenekb.scene.working_graph import WorkingGraph
from scenekb.settings import load_settings

PRESENT = """mug, office chair, table, computer screen, potted plant, cardboard box, white door, a place to sit,
    black keyboard, bath towel, row of books, wooden cabinet, paperwork, washbasin, settee, red chair"""
# Nothing of the kind is in an office, a kitchen or a bathroom.
ABSENT = """anvil, canoe, parrot, trombone, wheelbarrow, traffic cone, snowboard, chainsaw, pumpkin, harp, motorcycle,
    telescope, birdcage, sewing machine, tractor, violin, lobster, saddle, tent, kite, forklift, microscope, surfboard,
    horse, accordion, lawn mower, beehive, cannon, zebra, sled"""
PRESENT, ABSENT = ([text.strip() for text in texts.split(",")] for texts in (PRESENT, ABSENT))
BATCH = 10_000
CHANGED = 100


class MadeUpMap:
    def __init__(self, store, models, looks, count, segments):
        self.store, self.models, self.looks, self.count, self.segments = store, models, looks, count, segments
        self.name, self.random = f"site of {count} x {segments}", np.random.default_rng(count)
        if store.create_map(self.name, models.embedder_name):
            names = sorted(set(looks.labels.tolist()))
            labels = MapDelta(records={("label", name): pack(True) for name in names})
            for label, values in zip(names, models.words.embed_texts(names), strict=True):
                labels.vectors["label", label] = Vector(models.words.name, values)
            self._commit(labels)
        for start in range(store.reader(self.name).vector_count("object"), count, BATCH):
            self.put(range(start, min(start + BATCH, count)))

    def put(self, numbers):
        graph, delta = WorkingGraph(), MapDelta()
        drawn = self.looks.draw(len(numbers), self.random)
        for number, label, confidence, embedding, baseline in zip(numbers, *drawn, strict=True):
            box = box_of(number)
            thing = SceneObject(f"o{number}", label, box, Prism.of_box(box), "perceived", float(confidence))
            graph.put_node("Object", thing.id, object_properties(thing))
            vector = Vector(self.models.embedder_name, embedding, baseline)
            delta.vectors["object", thing.id] = delta.vectors["surroundings", thing.id] = vector
        for layer in range(self.segments):
            for number, _, _, embedding, baseline in zip(
                numbers, *self.looks.draw(len(numbers), self.random), strict=True
            ):
                unread = Appearance(embedding[:0], baseline)  # a search has no use for the record's copy
                segment = Primitive(f"s{number * self.segments + layer}", box_of(number), unread, f"o{number}")
                delta.records["primitive", segment.id] = pack(primitive_record(segment))
                delta.vectors["segment", segment.id] = Vector(self.models.embedder_name, embedding, baseline)
        delta.graph = graph.take_delta()
        self._commit(delta)

    def change(self):
        self.put(self.random.choice(self.count, min(CHANGED, self.count // 10), replace=False).tolist())

    def _commit(self, delta):
        row = self.store.reader(self.name).row
        with self.store.postgres.connection() as connection, connection.transaction():
            ledger.commit(connection, row.id, delta, self.models.embedder_name)


def box_of(number):
    y, x = divmod(number, 1000)
    return Box((x, y, 0.0), (x + 0.5, y + 0.5, 0.5))


def recall(found, exact):
    return len(set(found) & set(exact)) / len(exact) if exact else float(not found)


def exact_best(reader, models, text):
    return list(thing_scores(reader, models, text, None) or segment_scores(reader, models, text, None))[:10]


def wait_until_idle(served):
    """The service loads a large map's vectors in the background, on the first search or when it starts."""
    service, start = served.processes()[0], time.monotonic()
    while service.cpu_percent(1) > 5:
        pass
    return time.monotonic() - start - 1


def report(served, site, checked):
    scene = served.client.map(site.name)
    print(f"{site.count:,} objects\n  the very first search takes {milliseconds(partial(scene.find, 'yeti')):.0f} ms")
    print(f"  loading in the background goes on for {wait_until_idle(served):.0f} s")
    # The service remembers a text's vector, whichever map it was for. Punctuation does not change the vector.
    texts = [text + "." * len(str(site.count)) for text in PRESENT + ABSENT]
    for name in ("a new phrase", "asked before", "and just after a change"):
        if name.endswith("change"):
            site.change()
        start_s, times_ms = served.cpu_s().total(), [milliseconds(partial(scene.find, text)) for text in texts]
        cpu_ms = (served.cpu_s().total() - start_s) * 1e3 / len(texts)
        median, p95 = np.percentile(times_ms, [50, 95])
        print(f"  {name:<28} median {median:7.1f} ms   p95 {p95:7.1f} ms   mean CPU {cpu_ms:6.1f} ms")
    matches = [scene.find(text)["matches"] for text in texts]
    answers = [[match["id"] for match in found] for found in matches]
    print(f"  found: {sum(map(bool, answers[: len(PRESENT)]))} of {len(PRESENT)} things that rooms have")
    false = {text: found[0]["label"] for text, found in zip(ABSENT, matches[len(PRESENT) :], strict=True) if found}
    print(f"  falsely found: {len(false)} of {len(ABSENT)} that they lack {false}")
    with site.store.reader(site.name).snapshot() as exact:  # which scans in pgvector, and keeps every candidate
        best = [exact_best(exact, site.models, text) for text in texts[:checked]]
    print(f"  recall@10 against exact scans of {checked}: {np.mean(list(map(recall, answers, best))):.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--segments", type=int, default=1, help="For each object")
    parser.add_argument("--photos", type=Path, default=os.environ.get("SCENEKB_TEST_DATA"), help="Searched for JPEGs")
    parser.add_argument("--home", type=Path)
    parser.add_argument("--checked", type=int, default=len(PRESENT), help="The phrases whose recall is measured")
    options, settings = parser.parse_args(), load_settings()
    if not options.photos:
        parser.error("give --photos, or set SCENEKB_TEST_DATA")
    models = Models(settings)
    looks = RealLooks(options.photos, models, settings.cache)
    # With no worker nothing is copied to Neo4j, which `find` does not use.
    with own_service(options.home, worker=False) as served, served.store() as store:
        store.mirrors.request = lambda *_: None  # this process is the exact one
        for site in [MadeUpMap(store, models, looks, count, options.segments) for count in [*options.objects, 100]]:
            report(served, site, options.checked)
        print(f"The service holds {served.processes()[0].memory_info().rss / 2**30:.2f} GB.")


if __name__ == "__main__":
    main()
