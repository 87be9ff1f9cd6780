"""`find` over HTTP on a large perceived map, and on a small one beside it: python -m benchmarks.search [--objects N]

The objects are made up, and written straight to the stores as nodes and vectors. Each looks like its label's own text
vector with noise, which gives cosines of the size that real crops have.
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.serving import milliseconds, own_service
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore import ledger
from scenekb.perception.models import Models
from scenekb.queries.find import find
from scenekb.scene.graph import MapDelta, Vector
from scenekb.scene.object_records import object_properties
from scenekb.scene.objects import SceneObject
from scenekb.scene.packing import pack
from scenekb.scene.working_graph import WorkingGraph
from scenekb.settings import load_settings

PHRASES = (
    *("mug", "office chair", "fire extinguisher", "red backpack", "table", "laptop", "a tool for turning bolts"),
    *("potted plant", "cardboard box", "unicorn"),
)
BATCH = 10_000
CHANGED = 100


class MadeUpMap:
    """Also keeps, for each phrase, every object's margin in single precision: the exact scan."""

    def __init__(self, store, models, name, count):
        self.store, self.models, self.name, self.random = store, models, name, np.random.default_rng(count)
        self.queries = models.embedder.embed_texts(PHRASES)
        self.margins = np.zeros((count, len(PHRASES)), np.float32)
        store.create_map(name, models.embedder_name)
        names = models.vocabulary.names
        labels = MapDelta(records={("label", name): pack(True) for name in names})
        for label, values in zip(names, models.words.embed_texts(names), strict=True):
            labels.vectors["label", label] = Vector(models.words.name, values)
        self._commit(labels)
        for start in range(0, count, BATCH):
            self.put(np.arange(start, min(start + BATCH, count)))

    def put(self, numbers):
        vocabulary, graph, delta = self.models.vocabulary, WorkingGraph(), MapDelta()
        kinds = self.random.integers(len(vocabulary.names), size=len(numbers))
        views = (vocabulary.vectors - vocabulary.vectors.mean(0))[kinds]
        views += 0.08 * self.random.standard_normal(views.shape, np.float32)
        confidences = self.random.uniform(0.3, 1, len(numbers)).tolist()
        for number, kind, view, confidence in zip(numbers.tolist(), kinds, views, confidences, strict=True):
            (y, x), looks = divmod(number, 1000), vocabulary.appearance([view])
            box = Box((x, y, 0.0), (x + 0.5, y + 0.5, 0.5))
            thing = SceneObject(f"o{number}", vocabulary.names[kind], box, Prism.of_box(box), "perceived", confidence)
            graph.put_node("Object", thing.id, object_properties(thing))
            vector = Vector(self.models.embedder_name, looks.embedding, looks.baseline)
            delta.vectors["object", thing.id] = delta.vectors["surroundings", thing.id] = vector
            self.margins[number] = self.queries @ looks.embedding - looks.baseline
        delta.graph = graph.take_delta()
        self._commit(delta)

    def change(self):
        self.put(self.random.choice(len(self.margins), min(CHANGED, len(self.margins) // 10), replace=False))

    def _commit(self, delta):
        row = self.store.reader(self.name).row
        with self.store.postgres.connection() as connection, connection.transaction():
            ledger.commit(connection, row.id, delta, self.models.embedder_name)


def recall(found, exact):
    return len(set(found) & set(exact)) / len(exact) if exact else float(not found)


def report(client, site):
    scene, store, models = client.map(site.name), site.store, site.models
    store.projector.project(site.name)
    calls = [partial(scene.find, text) for text in PHRASES]
    new_ms = [milliseconds(call) for call in calls]
    seen_ms = [milliseconds(call) for call in calls * 10]
    changed_ms = []
    for _ in range(5):
        site.change()
        store.projector.project(site.name)
        changed_ms += [milliseconds(call) for call in calls]

    reader, answers, scans = store.reader(site.name), [], []  # this process has remembered nothing
    for text, vector, margins in zip(PHRASES, site.queries, site.margins.T, strict=True):
        afresh = [match.id for match in find(reader, models, text, 10).matches]
        answers.append(recall([match["id"] for match in scene.find(text)["matches"]], afresh))
        hits = reader.nearest("object", vector, models.embedder_name, 10)
        scans.append(recall([hit.id for hit in hits], [f"o{number}" for number in np.argsort(-margins)[:10]]))
    print(f"{len(site.margins):,} objects")
    for name, times_ms in (
        ("a new phrase", new_ms),
        ("seen before", seen_ms),
        ("and just after a change", changed_ms),
    ):
        print(f"  {name:<32} median {np.median(times_ms):7.1f} ms   p95 {np.percentile(times_ms, 95):7.1f} ms")
    print(f"  recall@10 of those answers, against a full scan with nothing remembered: {np.mean(answers):.3f}")
    print(f"  recall@10 of that scan, against numpy in single precision: {np.mean(scans):.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[10_000, 100_000])
    counts, models = [*parser.parse_args().objects, 100], Models(load_settings())
    with own_service() as served, served.store() as store:
        for site in [MadeUpMap(store, models, f"site of {count}", count) for count in counts]:
            report(served.client, site)
        print(f"The service holds {served.processes()[0].memory_info().rss / 2**30:.2f} GB.")


if __name__ == "__main__":
    main()
