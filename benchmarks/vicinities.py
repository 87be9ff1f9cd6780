"""The cost of vicinities as a map grows, and how near local updates stay to grouping the whole map at once."""

from dataclasses import replace

import numpy as np

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.ingest.site import Site
from scenekb.ingest.vicinities.layer import VicinityLayer
from scenekb.perception.models import Models
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject
from scenekb.settings import Settings
from scenekb.sources.simulator import generate_home


def shifted(thing, x, y):
    box = Box.around(np.add(thing.box, (x, y, 0)))
    return replace(thing, box=box, prism=Prism.of_box(box))


def inventory(count):
    """Copies of one generated site, side by side."""
    site = generate_home(11, rooms=60).things
    things = [SceneObject("", each.label, each.box, Prism.of_box(each.box), "imported") for each in site]
    width, depth, _ = np.ptp(np.reshape([each.box for each in site], (-1, 3)), axis=0) + 0.3
    places = (divmod(number // len(site), 15) for number in range(count))
    return [
        replace(shifted(things[number % len(site)], column * width, row * depth), id=f"o{number}")
        for number, (row, column) in enumerate(places)
    ]


def update(site, things):
    """The seconds that the vicinity layer takes."""
    for thing in things:
        site.state.put_object(thing)
    site.context.stopwatch.seconds.clear()
    site.checkpoint(True)
    return site.context.stopwatch.seconds["VicinityLayer"]


def new_site():
    return Site(MapState("none"), Models(Settings()), None, (RelationLayer, VicinityLayer))


def centers(site):
    graph = site.state.graph
    return [graph.nodes[graph.sources(key, "CONTAINS")[0]].properties["center"] for key in sorted(site.state.objects)]


def main():
    rng = np.random.default_rng(0)
    print("objects  vicinities   zones  whole map (s)  one object moved (ms, median)")
    for count in 1_000, 10_000, 100_000:
        things, site = inventory(count), new_site()
        whole_s = update(site, things)
        kinds = [node.kind for node in site.state.graph.nodes.values()]
        moves_s = [update(site, [shifted(things[n], *rng.normal(0, 1, 2))]) for n in rng.integers(count, size=60)]
        groups = f"{kinds.count('Vicinity'):10,}  {kinds.count('Zone'):6,}"
        print(f"{count:7,}  {groups}  {whole_s:13.2f}  {1e3 * np.median(moves_s):8.1f}")

    things, at_once, gradual = inventory(1_000), new_site(), new_site()
    update(at_once, things)
    for number in rng.permutation(len(things)):
        update(gradual, [things[number]])
    same = np.mean(np.equal(centers(at_once), centers(gradual)))
    print(f"added one by one in random order, {same:.1%} of 1,000 objects get the same centre as when added at once")


if __name__ == "__main__":
    main()
