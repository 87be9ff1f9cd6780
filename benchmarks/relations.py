"""Relations of a large import, and of one moved object, at two map sizes: python -m benchmarks.relations"""

import statistics
import time

import numpy as np

from scenekb.clustering.warm_up import warm_up
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.ingest.site import Site
from scenekb.perception.models import Models
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject
from scenekb.settings import Settings
from scenekb.sources.simulator import generate_home


def furnished(count):
    """Copies of a generated home, side by side."""
    things = generate_home(0, rooms=6).things
    boxes = np.array([thing.box for thing in things])
    pitch_m = np.ptp(boxes.reshape(-1, 3), axis=0).max() + 0.2
    for number in range(count):
        copy, row = divmod(number, len(things))
        box = Box.around(boxes[row] + [*np.multiply(divmod(copy, 40), pitch_m), 0])
        yield SceneObject(f"o{number}", things[row].label, box, Prism.of_box(box), "imported")


def seconds_to_put(site, things):
    for thing in things:
        site.state.put_object(thing)
    start = time.process_time()
    site.checkpoint(settled=True)
    return time.process_time() - start


def main():
    warm_up()
    for count in (10_000, 100_000):
        site, things = Site(MapState("none"), Models(Settings()), None, [RelationLayer]), list(furnished(count))
        whole_s = seconds_to_put(site, things)
        one_s = statistics.median(seconds_to_put(site, [thing]) for thing in things[5000:5100])
        edges = len(site.state.graph.edges)
        print(f"{count:>7,} objects, {edges:>7,} edges: all {whole_s:.2f} s, one {one_s * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
