"""What grows with a map, once each: python -m benchmarks.large [--objects 100000] [--only ask export ...]

The objects are copies of a generated home. Commands are timed as whole processes, and the rest over HTTP. Beside each
time are the CPU seconds of the service, of Neo4j and of PostgreSQL.
"""

import argparse
import json
import time
from contextlib import contextmanager
from functools import partial
from itertools import count

from benchmarks.relations import furnished
from harness.serving import Commands, own_service

MAP = "site"
QUESTIONS = ("which chair is closest to the refrigerator?", "how many mugs are on a table?")


class Bench:
    def __init__(self, served, folder):
        self._served, self.scene, self.folder = served, served.client.map(MAP), folder
        self._commands = Commands(served.home, folder, MAP)

    @contextmanager
    def timed(self, name):
        before, start = self._served.cpu_s(), time.perf_counter()
        yield
        wall_s, spent = time.perf_counter() - start, self._served.cpu_s() - before
        parts = "  ".join(f"{program} {seconds:.2f}" for program, seconds in sorted(spent.items()))
        print(f"{name:<64}{wall_s:8.3f} s    CPU: {parts}", flush=True)

    def command(self, *words):
        with self.timed(f"scenekb {' '.join(words)}"):
            self._commands.run(*words)

    def call(self, name, call):
        with self.timed(name):
            return call()


def load(bench):
    bench.command("import", "objects.json")


def ask(bench):
    scene, numbers = bench.scene, count()

    def ask_anew(question):
        """Never the same text twice, since a question that keeps being asked is answered ahead of its caller."""
        return scene.ask(question + "?" * next(numbers))

    for question in QUESTIONS:
        bench.call(f"first ask: {question}", partial(ask_anew, question))
    for name, edit in (("relabel", partial(scene.relabel, "o0", "crate")), ("dismiss", partial(scene.dismiss, "o1"))):
        for question in QUESTIONS:
            made = edit()
            bench.call(f"after {name}: {question}", partial(ask_anew, question))
            scene.undo(made["id"])
            ask_anew(question)
    for text in ("chair", "sofa", "piano"):
        bench.call(f"find {text}", partial(scene.find, text))


def history(bench):
    for name, pages in (("past", partial(bench.scene.past, "now")), ("changes", partial(bench.scene.changes, "2020"))):
        first = bench.call(f"{name}, a first page of 1,000", partial(pages, limit=1000))
        bench.call(f"{name}, the next", partial(pages, limit=1000, after=first["next"]))


def export(bench):
    for suffix in ("json", "graphml", "glb"):
        bench.command("export", "-o", f"map.{suffix}")


def tasks(bench):
    bench.command("tasks", "set", "chores", "wash the mug", "take out the trash")
    bench.command("tasks", "delete", "chores")


def upkeep(bench):
    bench.command("maps", "rebuild", MAP)
    bench.command("maps", "backup", MAP, "site.zip")
    bench.command("maps", "delete", MAP, "--yes")
    bench.command("maps", "restore", MAP, "site.zip")


STEPS = {step.__name__: step for step in (ask, history, export, tasks, upkeep)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
    options = parser.parse_args()
    objects = [{"id": each.id, "label": each.label, "box": each.box._asdict()} for each in furnished(options.objects)]
    with own_service() as served:
        (folder := served.home / "files").mkdir()
        (folder / "objects.json").write_text(json.dumps({"objects": objects}))
        bench = Bench(served, folder)
        for step in (load, *map(STEPS.get, options.only)):
            step(bench)


if __name__ == "__main__":
    main()
