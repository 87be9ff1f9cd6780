"""Times the commands and endpoints on imported maps: python -m benchmarks.service [--objects 100 10000 100000]

Uses the local service, and maps of its own that it deletes. "First" is the first call after a change to the map.
"""

import argparse
import shutil
import subprocess
import sys
import time
import uuid

import numpy as np

from benchmarks.relations import furnished
from scenekb.cli.session import connect

ONE_HOP = "MATCH (a:Object {map: $map, id: $id})-[:ON|BESIDE]->(b) RETURN b.label"


def timed(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def report(name, call, repeats=0):
    first_ms = timed(call)
    later = f"{np.percentile([timed(call) for _ in range(repeats)], 95):9.1f} ms p95" if repeats else ""
    print(f"  {name:<34} {first_ms:9.1f} ms first {later}", flush=True)


def open_viewer(client, name, count):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{client.url}/#map={name}")
        page.fill("#token", client.token)

        def until_drawn():
            page.press("#token", "Enter")
            page.wait_for_selector(f"#summary:has-text('{count} objects')")
            page.wait_for_selector("#labels span")

        report("the viewer, until drawn", until_drawn)


def measure(client, count):
    things = [{"id": thing.id, "label": thing.label, "box": thing.box._asdict()} for thing in furnished(count)]
    scene, copy = (client.map(f"benchmark-{uuid.uuid4().hex[:8]}") for _ in range(2))
    one, label = things[count // 2], things[count // 2]["label"]
    command = [sys.executable, "-m", "scenekb", "find", label, "--map", scene.name]
    print(f"{len(things):,} objects")
    report("import", lambda: scene.import_objects(things))
    try:
        report("find", lambda: scene.find(label), 50)
        report("one-hop Cypher", lambda: scene.cypher(ONE_HOP, id=one["id"]), 100)
        report("`scenekb find`, a whole process", lambda: subprocess.run(command, check=True, capture_output=True), 5)
        report("timeline", lambda: scene.get("timeline", id=one["id"]), 20)
        report("changes", lambda: scene.get("changes", since="yesterday"), 1)
        report("export", scene.export)
        if shutil.which("chromium") and count <= 10_000:
            open_viewer(client, scene.name, len(things))
        edit = {"action": "relabel", "object": one["id"], "label": "crate"}
        report("an edit, through to Neo4j", lambda: scene.post("edits/objects", edit), 10)
        report("verify", lambda: scene.get("audit"))
        backups = []
        report("backup", lambda: backups.append(scene.get("backup")))
        report("restore", lambda: copy.request("PUT", "backup", content=backups[0]))
        report("opening the copy, and an edit", lambda: copy.post("edits/objects", edit))
        report("delete", copy.delete)
    finally:
        scene.delete()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[100, 10_000])
    client = connect()
    for count in parser.parse_args().objects:
        measure(client, count)


if __name__ == "__main__":
    main()
