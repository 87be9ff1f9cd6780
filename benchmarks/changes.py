"""Change detection in the simulator, with noise and drift: map a home, change it, and drive through it again.

python -m benchmarks.changes [--seeds 11 12] [--masks labelled]

The second run takes another route, passes a walking person, and leaves the last room unvisited.
"""

import argparse
import math
import random
from collections import Counter
from contextlib import suppress

import numpy as np

from benchmarks.scans.cached_models import CachedModels
from harness.offline import OfflineMap, keyframes_of
from scenekb.errors import InvalidInput
from scenekb.ingest.objects.layer import ObjectLayer
from scenekb.ingest.objects.shapes import iou
from scenekb.scene.events import Event
from scenekb.settings import load_settings
from scenekb.sources.simulator import Sensor, SimulatedRecording, Walk, generate_home, plan_tour

SENSOR = Sensor(depth_noise=1.0, pose_noise_m=0.005, drift=0.01)
PORTABLE = {"mug", "bowl", "laptop", "backpack", "trash can", "chair", "potted plant", "microwave", "lamp", "book"}
ADDED = ("backpack", "potted plant", "trash can", "chair", "floor lamp", "nightstand")
NEAR_M = 0.35


def changed(home, rooms, rng):
    """Moves two things, removes two and adds two. Returns the new home and (kind, thing id, box) for each change."""
    things = [thing for room in rooms for thing in home.things_in(room)]
    loaded = {thing.holder for thing in things}
    portable = [thing for thing in things if thing.label in PORTABLE and thing.id not in loaded]
    tables = [thing for thing in things if thing.label in ("table", "kitchen island", "coffee table", "desk")]
    chosen, truth = rng.sample(portable, min(4, len(portable))), []

    def free_spot():
        floor = rng.choice(rooms).outline.buffer(-0.35).difference(home.obstacles.buffer(0.35))
        by_wall = floor.difference(floor.envelope.buffer(-0.1))
        return by_wall.boundary.interpolate(rng.random(), normalized=True).coords[0]

    for thing in chosen[:2]:
        others = [table.id for table in tables if table.id != thing.holder] if thing.holder else []
        home = home.moving(thing.id, on=rng.choice(others)) if others else home.moving(thing.id, free_spot())
        truth.append(("moved", thing.id, home.thing(thing.id).box))
    # A thing removed here and its twin added there would be a move.
    for label in [label for label in ADDED if label not in {thing.label for thing in chosen}][:2]:
        home = home.adding(label, free_spot())
    truth += [("added", thing.id, thing.box) for thing in home.things[-2:]]
    for thing in chosen[2:]:
        home = home.without(thing.id)
        truth.append(("removed", thing.id, thing.box))
    return home, truth


def changed_and_toured(home, rooms, seed):
    """Changes that block a way are drawn again."""
    rng = random.Random(seed)
    for _ in range(20):
        with suppress(InvalidInput):
            later, truth = changed(home, rooms, rng)
            return later, truth, plan_tour(later, seed + 1000, [room.id for room in rooms])
    raise SystemExit(f"The home of seed {seed} cannot be changed and still toured.")


def mapped_ids(things, objects):
    best = {thing.id: max(objects.values(), key=lambda found: iou(found.box, thing.box)) for thing in things}
    return {thing.id: best[thing.id].id for thing in things if iou(best[thing.id].box, thing.box) >= 0.25}


def trial(seed, masks, models):
    home = generate_home(seed, rooms=3)
    *visited, unvisited = home.rooms
    later, truth, tour = changed_and_toured(home, visited, seed)
    offline = OfflineMap(models, (ObjectLayer,))
    offline.add(keyframes_of(SimulatedRecording(home, plan_tour(home, seed), masks, SENSOR)))
    state = offline.site.state
    before = mapped_ids([thing for thing in home.things if thing.id not in {key for _, key, _ in truth}], state.objects)
    away = {key for key, thing in state.objects.items() if unvisited.outline.envelope.contains(thing.prism.polygon)}
    ahead = [(pose[:2, 3] + 1.5 * pose[:2, 2]).tolist() for pose in (tour[10], tour[14])]
    walks = [Walk(*ahead, range(10, 15))]
    offline.add(
        keyframes_of(SimulatedRecording(later, tour, masks, SENSOR, walks=walks, noise_seed=1)), deployment="d2"
    )
    events = [Event(**record) for record in state.records("event").values()]
    counts = Counter(true=len(truth), reported=len(events), unchanged=len(before))
    counts["kept"] = sum(key in state.objects for key in before.values())
    counts["unvisited gone"] = sum(event.object_id in away for event in events)
    for kind, key, box in truth:
        hit = next((e for e in events if e.kind == kind and math.dist(e.box.center, box.center) < NEAR_M), None)
        if hit:
            events.remove(hit)
            counts["right"] += 1
        else:
            print(f"seed {seed}: missed {key} {kind}")
    for event in events:
        print(f"seed {seed}: wrongly {event.label} {event.kind} at {np.round(event.box.center, 2)}")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(201, 209))
    parser.add_argument("--masks", choices=["none", "unlabelled", "labelled"], default="none")
    arguments = parser.parse_args()
    models = CachedModels(load_settings())
    counts = sum((trial(seed, arguments.masks, models) for seed in arguments.seeds), Counter())
    print(
        f"change F1 {2 * counts['right'] / (counts['true'] + counts['reported']):.3f} "
        f"({counts['right']} right of {counts['true']} true and {counts['reported']} reported); "
        f"{counts['kept']} of {counts['unchanged']} unchanged objects kept their ids; "
        f"{counts['unvisited gone']} events in the unvisited room"
    )


if __name__ == "__main__":
    main()
