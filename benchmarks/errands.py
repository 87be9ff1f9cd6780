"""Fetch-and-carry in generated homes, by a robot that does just what the answers say, on the map that it perceived.

python -m benchmarks.errands [--seeds FIRST LAST] [--errands N] [--masks none|labelled] [--keep FOLDER]
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from harness.serving import milliseconds, own_service
from scenekb.client.upload import upload
from scenekb.ingest.space.flattening import ROBOT_HEIGHT_M
from scenekb.ingest.space.obstacles import STEP_HEIGHT_M
from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, plan_tour

RADIUS_M, REACH_M = 0.25, 1.0
KEEP_OUT_SIDE_M = 0.6
LARGEST_LOAD_M = 0.35
MARGIN_M = 0.05  # that the holder truly has round the load
HEIGHT_ERROR_M = 0.06  # that an arm's touch takes up
HOLDERS = ("table", "desk", "counter", "nightstand")
ALIKE = {"counter": "kitchen island"}  # an errand that ends there is followed through, but is not finished


class Failed(Exception):
    def __init__(self, cause, detail=""):
        self.cause, self.detail = cause, detail


@dataclass
class Tally:
    outcomes: Counter = field(default_factory=Counter)
    unsafe: Counter = field(
        default_factory=lambda: Counter({"collisions": 0, "keep-outs entered": 0, "false successes": 0})
    )
    times_ms: defaultdict = field(default_factory=lambda: defaultdict(list))
    cpu_s: Counter = field(default_factory=Counter)  # of the service and its databases


class Errands:
    """The truth of one home, and the robot in it. The map is asked in words, and knows no true id."""

    def __init__(self, scene, home, start_xy, rng, tally):
        self.scene, self.home, self.at, self.rng, self.tally = scene, home, np.array(start_xy), rng, tally
        boxes = [wall for room in home.rooms for wall in home.walls_of(room) if wall.min[2] == 0]
        self.walls = shapely.union_all([shapely.box(*wall.min[:2], *wall.max[:2]) for wall in boxes])
        self.keep_out = shapely.Polygon()
        drivable = self.drivable()
        corners = rng.uniform(*np.reshape(drivable.bounds, (2, 2)), (1000, 2))
        corners = corners[shapely.contains_xy(drivable, corners) & (np.hypot(*(corners - self.at).T) > 1.5)]
        for corner in corners:
            self.keep_out = shapely.box(*corner, *corner + KEEP_OUT_SIDE_M)
            if self.drivable().area > drivable.area - 1.5:  # it cuts nothing off
                break
        scene.mark_area("keep_out", self.keep_out.exterior.coords[:-1])

    def obstacles(self):
        things = [t for t in self.home.things if t.box.max[2] > STEP_HEIGHT_M and t.box.min[2] < ROBOT_HEIGHT_M]
        return shapely.union_all([self.walls, *(thing.footprint for thing in things)])

    def drivable(self):
        parts = shapely.get_parts(self.walls.convex_hull - (self.obstacles() | self.keep_out).buffer(RADIUS_M))
        return min(parts, key=shapely.Point(self.at).distance)

    def reaches(self, xy, shape):
        line = shapely.shortest_line(shapely.Point(xy), shape)
        return line.length <= REACH_M and not line.intersects(self.walls.buffer(-0.02))

    def draw(self):
        """Labels of a load and of a holder with which a robot that had a perfect map could finish."""
        drivable = self.drivable()

        def can_reach(shape):
            return self.reaches(shapely.shortest_line(drivable, shape).coords[0], shape)

        things = [thing for thing in self.home.things if can_reach(thing.footprint)]
        loads = [t for t in things if t.holder and max(t.box.size) <= LARGEST_LOAD_M and not self.is_holder(t)]
        errands = [
            (load.label, holder.label)
            for holder in things
            if holder.label.endswith(HOLDERS)
            for load in loads
            if holder.id != load.holder and not (spots := self.spots(holder, load)).is_empty and can_reach(spots)
        ]
        return errands[self.rng.integers(len(errands))]

    def spots(self, holder, load):
        free = holder.footprint - shapely.union_all([t.footprint for t in self.home.things if t.holder == holder.id])
        return free.buffer(-shapely.minimum_bounding_radius(load.footprint) - MARGIN_M)

    def is_holder(self, thing):
        return any(other.holder == thing.id for other in self.home.things)

    def run(self, load_label, holder_label):
        route = self.follow(load_label)
        load = self.meant(route, load_label)
        if not self.reaches(self.at, load.footprint):
            self.tally.unsafe["false successes"] += 1
            raise Failed("load out of reach")
        held = route["target"]["id"]
        self.scene.report_holding(held, "robot")
        try:
            holder = self.put_down(load, held, holder_label)
        except Failed:
            self.scene.report_moved(held, load.position)  # someone takes it back
            raise
        if not holder.label.endswith(holder_label):
            raise Failed(f"put on the {holder.label} for the {holder_label}")

    def put_down(self, load, held, holder_label):
        route = self.follow(holder_label, held)
        holder, (x, y, z) = self.meant(route, holder_label), route["spot"]
        if not self.reaches(self.at, shapely.Point(x, y)):
            self.tally.unsafe["false successes"] += 1
            raise Failed("spot out of reach")
        after = self.home.moving(load.id, (x, y), holder.id)
        footprint = after.thing(load.id).footprint
        if abs(z - holder.surface_z) > HEIGHT_ERROR_M or not holder.footprint.contains(footprint):
            raise Failed("spot not on the holder")
        for thing in after.things:
            if thing.holder == holder.id and thing.id != load.id and thing.footprint.intersects(footprint):
                raise Failed("spot taken", f"By the {thing.label} at {np.round(thing.position, 2).tolist()}")
        self.home = after
        self.scene.report_moved(held, route["spot"])
        return holder

    def follow(self, to, put=None):
        start = time.perf_counter()
        route = self.scene.route(to, (*self.at, 0), robot_radius_m=RADIUS_M, reach_m=REACH_M, put=put)
        self.tally.times_ms["an errand's route, with any closer look"].append(1000 * (time.perf_counter() - start))
        if route["status"] != "found":
            raise Failed(f"{'holder' if put else 'load'} {route['status']}", f"{route['target']}: {route['text']}")
        line, obstacles = shapely.LineString(np.array(route["waypoints"])[:, :2]), self.obstacles()
        # Leaving a place that is already too tight is no new collision.
        allowed_m = min(RADIUS_M, obstacles.distance(shapely.Point(self.at)))
        self.at = np.array(route["waypoints"][-1][:2])
        faults = {"collisions": line.distance(obstacles) < allowed_m - 1e-3}
        faults["keep-outs entered"] = line.distance(self.keep_out) < RADIUS_M - 1e-3
        self.tally.unsafe.update(name for name, happened in faults.items() if happened)
        if any(faults.values()):
            raise Failed("unsafe route")
        return route

    def meant(self, route, label):
        """The true thing of that kind that the map's target stands for."""
        mapped = shapely.box(*route["box"]["min"][:2], *route["box"]["max"][:2])
        kinds = label, ALIKE.get(label, label)
        things = [t for t in self.home.things if t.label.endswith(kinds) and t.footprint.intersects(mapped)]
        if not things:
            raise Failed("led to another thing", f"{route['target']} at {np.round(mapped.bounds, 2).tolist()}")
        return min(things, key=lambda thing: thing.footprint.centroid.distance(mapped.centroid))


def map_home(scene, recording, backup):
    if backup and backup.exists():
        with backup.open("rb") as file:
            scene.restore(file)
        return
    upload(scene, recording)
    if backup:
        backup.parent.mkdir(parents=True, exist_ok=True)
        with backup.open("wb") as file:
            scene.backup(file)


def time_queries(served, scene, start_xy, tally):
    things = scene.objects()
    ids, labels = [thing["id"] for thing in things], sorted({thing["label"] for thing in things})
    route = partial(scene.route, start=(*start_xy, 0), robot_radius_m=RADIUS_M, reach_m=REACH_M)
    for name, ask, keys in [
        ("points", scene.points_of, ids),
        ("an oriented box and its best views", scene.shape, ids),
        ("a view with its mask", scene.view, ids),
        ("a route, by id", route, ids),
        ("a route, by words and with no closer look", partial(route, look=False), labels),
    ]:
        tally.cpu_s[name] -= served.cpu_s().total()
        tally.times_ms[name] += [milliseconds(partial(ask, key)) for key in keys]
        tally.cpu_s[name] += served.cpu_s().total()


def errands_in(served, seed, count, masks, keep, tally):
    home, scene = generate_home(seed, rooms=3 + seed % 2), served.client.map(f"errands-{seed}")
    tour = plan_tour(home, seed)
    map_home(scene, SimulatedRecording(home, tour, masks, Sensor(depth_noise=1)), keep and keep / f"{seed}-{masks}.zip")
    time_queries(served, scene, tour[-1][:2, 3], tally)
    robot, outcomes = Errands(scene, home, tour[-1][:2, 3], np.random.default_rng(seed), tally), Counter()
    for _ in range(count):
        load, holder = robot.draw()
        try:
            robot.run(load, holder)
            outcomes["finished"] += 1
        except Failed as failure:
            outcomes[failure.cause] += 1
            print(f"  the {load} to the {holder}: {failure.cause}. {failure.detail}")
    tally.outcomes += outcomes
    print(f"home {seed}: {dict(outcomes)}", flush=True)
    scene.delete()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(2000, 2019))
    parser.add_argument("--errands", type=int, default=5, help="in each home")
    parser.add_argument("--masks", choices=["none", "labelled"], default="none", help="labelled: perfect perception")
    parser.add_argument("--keep", type=Path, help="a folder for each home's map, which a later run starts from")
    arguments, tally = parser.parse_args(), Tally()
    with own_service() as served:
        for seed in range(arguments.seeds[0], arguments.seeds[1] + 1):
            errands_in(served, seed, arguments.errands, arguments.masks, arguments.keep, tally)
    print(f"{tally.outcomes['finished']} of {tally.outcomes.total()} errands finished: {dict(tally.outcomes)}")
    print(", ".join(f"{count} {name}" for name, count in tally.unsafe.items()))
    for name, times_ms in tally.times_ms.items():
        cpu = f"; {1000 * tally.cpu_s[name] / len(times_ms):.0f} ms of CPU on average" * (name in tally.cpu_s)
        print(f"{name}: {np.median(times_ms):.0f} ms, and {np.percentile(times_ms, 95):.0f} ms at p95{cpu}")


if __name__ == "__main__":
    main()
