"""Times the viewer on a large map, in Chromium: python -m benchmarks.viewer [--objects 100000]

The map is copies of a generated home, each in a room of its own, written straight to the stores. The service has not
read it before the first visit. `benchmarks.service` times the same steps on a map that was imported.
"""

import argparse
import shutil
from itertools import islice

import numpy as np
import shapely

from benchmarks.relations import furnished
from harness.serving import milliseconds, own_service
from scenekb.graphstore import ledger
from scenekb.scene.graph import Edge, MapDelta, Node
from scenekb.scene.object_records import object_properties
from scenekb.sources.simulator import generate_home


def write_map(store, name, model, count):
    delta, things, per_home = MapDelta(), furnished(count), len(generate_home(0, rooms=6).things)
    while home := list(islice(things, per_home)):
        corners = np.array([thing.box for thing in home]).reshape(-1, 3)[:, :2]
        outline, room = shapely.box(*corners.min(0), *corners.max(0)), f"r{home[0].id}"
        position = [*outline.centroid.coords[0], 0]
        described = {"label": "home", "position": position, "outline": shapely.to_geojson(outline)}
        delta.graph.nodes[room] = Node("Room", described)
        for thing in home:
            delta.graph.nodes[thing.id] = Node("Object", object_properties(thing))
            delta.graph.edges[Edge(room, "CONTAINS", thing.id)] = {}
    store.create_map(name, model)
    with store.postgres.connection() as connection, connection.transaction():
        ledger.commit(connection, store.reader(name).row.id, delta, model)
    store.projector.project(name)


def viewer_steps(scene):
    """Yields each step's name and its milliseconds."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(120_000)

        def until_usable(opening):
            opening()
            page.wait_for_selector("#things button")
            page.wait_for_selector("#labels span, #legend p")
            page.wait_for_selector("canvas[aria-busy=false]")
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")

        def open_card():
            page.click("#things button")
            page.wait_for_selector("#card dl")
            page.wait_for_selector("#labels .selected")

        def search():
            page.get_by_label("Filter").fill("refrigerator")
            page.wait_for_selector("#labels .lit")

        link = scene.client.viewer_link(scene.name)
        yield "the viewer, until drawn and listed", milliseconds(lambda: until_usable(lambda: page.goto(link)))
        yield "the viewer, after a reload", milliseconds(lambda: until_usable(page.reload))
        yield "the viewer, going to an object", milliseconds(open_card)
        yield "the viewer, filtering the list", milliseconds(search)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=100_000)
    count = parser.parse_args().objects
    with own_service() as served, served.store() as store:
        write_map(store, "site", served.client.status()["embedder"], count)
        for name, took_ms in viewer_steps(served.client.map("site")):
            print(f"{name:<40}{took_ms:8.0f} ms")


if __name__ == "__main__":
    main()
