"""Latency of `ask` over HTTP, against hand-written Cypher: python -m benchmarks.ask [--objects N]"""

import argparse
import itertools
import random
import time

import numpy as np

from benchmarks.relations import furnished
from harness.serving import own_service

WORDINGS = [
    "where is the {color} {a} on the {b}?",
    "which {a} is closest to the {b}?",
    "how many {a}s are near the {b}?",
    "what is on the {b} next to the {a}?",
    "the {a} between the {b} and the {c}",
    "facing the {b}, the largest {a} to the left of it",
    "bring me something to clean the {color} {a} with",
]
CLOSEST = """MATCH (a:Object {map: $map, label: $a}), (b:Object {map: $map, label: $b})
    RETURN a.id ORDER BY point.distance(a.position, b.position) LIMIT 10"""


def report(name, calls):
    times_ms = []
    for call in calls:
        start = time.perf_counter()
        call()
        times_ms.append((time.perf_counter() - start) * 1e3)
    print(f"{name:<48} median {np.median(times_ms):7.1f} ms   p95 {np.percentile(times_ms, 95):7.1f} ms")


def questions(labels, count):
    picks, texts = random.Random(0), set()
    while len(texts) < count:
        wording = WORDINGS[len(texts) % len(WORDINGS)]
        a, b, c = picks.sample(labels, 3)
        texts.add(wording.format(a=a, b=b, c=c, color=picks.choice(["red", "white", "wooden", "old"])))
    return picks.sample(sorted(texts), count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=10_000)
    things = list(furnished(parser.parse_args().objects))
    labels = sorted({thing.label for thing in things})
    with own_service() as served:
        scene = served.client.map("site")
        scene.import_objects([{"id": thing.id, "label": thing.label, "box": thing.box._asdict()} for thing in things])
        texts, pairs = questions(labels, 140), list(itertools.pairwise(labels))
        print(f"{len(things):,} objects")
        report("the first question to the map", [lambda: scene.ask("something to sit on")])
        report("new questions", [lambda text=text: scene.ask(text) for text in texts])
        report("questions asked before", [lambda text=text: scene.ask(text) for text in texts])
        report("'which A is closest to the B'", [lambda a=a, b=b: scene.ask(f"{a} closest to {b}") for a, b in pairs])
        report("baseline: the same in Cypher", [lambda a=a, b=b: scene.cypher(CLOSEST, a=a, b=b) for a, b in pairs[:8]])


if __name__ == "__main__":
    main()
