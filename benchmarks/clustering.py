"""The Information Bottleneck against the plain algorithm, at scale, and through to Neo4j.

python -m benchmarks.clustering [batch] [update]
"""

import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np

from harness import plain_bottleneck
from scenekb.clustering.bottleneck import cluster
from scenekb.clustering.overlaps import overlapping_pairs
from scenekb.clustering.relevance import relative_threshold_bits, task_distributions
from scenekb.clustering.warm_up import warm_up
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore import ledger
from scenekb.graphstore.store import Store
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.ingest.site import Site
from scenekb.ingest.tasks.layer import TaskLayer
from scenekb.ingest.tasks.task_set import TaskSet
from scenekb.perception.models import Models
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import Appearance, Primitive, SceneObject
from scenekb.services.databases import open_databases
from scenekb.settings import load_settings

TASKS, GROUP, DIMENSIONS = 15, 10, 768
ALPHA, DELTA = 0.23, 1e-5  # Clio's own settings for objects


def scene(count, connected):
    """Boxes of mean degree 6, in one component or in groups of 10, and cosines. About half are null."""
    random = np.random.default_rng(0)
    if connected:
        # As in a brick wall, each box touches two in its row and four in the two rows beside it.
        rows, columns = np.divmod(np.arange(count), round(count**0.5))
        low = np.column_stack([columns + rows % 2 / 2, rows, np.zeros(count)]) * 0.95
    else:
        groups = np.column_stack([*np.divmod(np.arange(count) // GROUP, 100), np.zeros(count)])
        low = 4 * groups + random.random((count, 3)) * 1.55
    cosines = random.uniform(0.1, 0.2, (count // GROUP, TASKS))
    cosines[np.arange(len(cosines)), random.integers(0, TASKS, len(cosines))] = random.uniform(0.18, 0.28, len(cosines))
    return np.stack([low, low + 1], 1), cosines.repeat(GROUP, 0) + random.normal(0, 0.01, (count, TASKS))


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def ours(boxes, cosines):
    rows = task_distributions(cosines, ALPHA)
    return cluster(rows, overlapping_pairs(boxes), relative_threshold_bits(rows, DELTA))


def batch():
    boxes, cosines = scene(3000, connected=False)
    rows = task_distributions(cosines, ALPHA)
    edges, edges_s = timed(plain_bottleneck.overlapping_pairs, boxes)
    expected, merges_s = timed(plain_bottleneck.cluster, rows, edges, relative_threshold_bits(rows, DELTA))
    roots, ours_s = timed(ours, boxes, cosines)
    assert [np.flatnonzero(roots == root).tolist() for root in np.unique(roots)] == expected
    print(f"3,000 primitives, mean degree {2 * len(edges) / len(boxes):.1f}, the same {len(expected)} clusters:")
    print(
        f"  plain {edges_s:.1f} s + {merges_s:.1f} s, ours {ours_s * 1e3:.1f} ms: {(edges_s + merges_s) / ours_s:.0f}x"
    )
    for count in (10_000, 100_000):
        for connected in (False, True):
            boxes, cosines = scene(count, connected)
            shape = f"{'one component' if connected else 'groups of 10'}, mean degree"
            degree = 2 * len(overlapping_pairs(boxes)) / count
            print(f"{count:,} primitives, {shape} {degree:.1f}: {timed(ours, boxes, cosines)[1]:.2f} s")


class StoredMap:
    def __init__(self, store, models, count):
        self.store, self.name = store, f"benchmark-{uuid4().hex[:8]}"
        self.site = Site(MapState(models.embedder_name), models, None, [RelationLayer, TaskLayer])
        store.create_map(self.name, models.embedder_name)
        boxes, cosines = scene(count, connected=False)
        for first in range(0, count, GROUP):
            box = Box.around(boxes[first : first + GROUP].reshape(-1, 3))
            self.site.state.put_object(SceneObject(f"o{first}", "thing", box, Prism.of_box(box), "perceived"))
            for row in range(first, first + GROUP):
                embedding = np.zeros(DIMENSIONS, np.float32)
                embedding[: TASKS + 1] = *cosines[row], np.sqrt(1 - cosines[row] @ cosines[row])
                appearance = Appearance(embedding, ALPHA)
                self.site.state.put_primitive(Primitive(f"p{row}", Box.around(boxes[row]), appearance, f"o{first}"))
        self.commit()
        axes = np.eye(TASKS, DIMENSIONS, dtype=np.float32)
        self.site.layer(TaskLayer).put(TaskSet("set", list("abcdefghijklmno"), axes, [1] * TASKS, axes))
        self.commit()
        self.relevant = [f"p{row}" for row in np.flatnonzero(cosines[:1000].max(1) > ALPHA + 0.01)]

    def commit(self):
        delta, map_id = self.site.checkpoint(settled=True), self.store.reader(self.name).row.id
        with self.store.postgres.connection() as connection, connection.transaction():
            ledger.commit(connection, map_id, delta, self.site.state.model)
        self.store.projector.project(self.name)
        return delta

    def seconds_to_update(self, number):
        """One primitive grows, and its object with it."""
        state, start = self.site.state, time.perf_counter()
        primitive = state.primitives[self.relevant[number % len(self.relevant)]]
        thing = state.objects[primitive.object_id]
        state.put_primitive(replace(primitive, box=primitive.box.grown(0.1)))
        state.put_object(replace(thing, box=thing.box.grown(0.1), prism=Prism.of_box(thing.box.grown(0.1))))
        assert self.commit().vectors
        return time.perf_counter() - start


def update():
    settings = load_settings()
    with TemporaryDirectory() as home, open_databases(settings.model_copy(update={"home": Path(home)})) as endpoints:
        store = Store(endpoints.postgres_url, endpoints.neo4j_uri, (endpoints.neo4j_user, endpoints.neo4j_password))
        maps = [StoredMap(store, Models(settings), count) for count in (1000, 100_000)]
        # Taking turns gives both maps the same warm caches. The first rounds only warm them.
        rounds = [[one.seconds_to_update(number) for one in maps] for number in range(150)][50:]
        small_s, large_s = map(statistics.median, zip(*rounds, strict=True))
        print(f"One update, to Neo4j: {small_s * 1e3:.1f} ms at 1,000 primitives, {large_s * 1e3:.1f} ms at 100,000")
        print(f"  ratio {large_s / small_s:.2f}")
        for one in maps:
            store.delete_map(one.name)
        store.close()


if __name__ == "__main__":
    warm_up()
    for part in sys.argv[1:] or ("batch", "update"):
        {"batch": batch, "update": update}[part]()
