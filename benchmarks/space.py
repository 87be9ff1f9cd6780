"""Rooms against the truth, the cost of an update as a map grows, and the speed and safety of routes.

python -m benchmarks.space [plans] [homes] [updates] [routes] [--plans FOLDER] [--seeds FIRST LAST]
"""

import argparse
import os
import time
from pathlib import Path
from uuid import uuid4

import numpy as np
import PIL.Image
import shapely
from scipy import ndimage
from skimage.graph import route_through_array

from harness import floor_plans
from harness.floor_plans import f1, nodes_of, numbered, outlines_of, precision_and_recall, save_ros_map
from harness.offline import OfflineMap
from harness.serving import own_service
from scenekb.exchange.ros_map import read_ros_map
from scenekb.geometry.poses import pose_from
from scenekb.ingest.commands.occupancy import ImportOccupancy
from scenekb.ingest.space.grid import CELL_M, FREE, OCCUPIED, Grid, cell_of, center_m
from scenekb.ingest.space.layer import SpaceLayer
from scenekb.ingest.space.places import clearance_cm
from scenekb.ingest.space.tile_store import TileStore
from scenekb.perception.models import Models
from scenekb.settings import load_settings
from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, plan_tour

RADII_M = (0.15, 0.25, 0.33, 0.45)


def plans(models, folder):
    """Each ROS map in the folder has NAME.rooms.png, in which the true rooms are the white regions."""
    scores = []
    for path in sorted(folder.glob("*.yaml")):
        offline, start = OfflineMap(models, (SpaceLayer,)), time.perf_counter()
        ImportOccupancy(**read_ros_map(path)).apply(offline.site)
        offline.checkpoint()
        seconds = time.perf_counter() - start
        free, white = (np.rot90(PIL.Image.open(path.with_suffix(end)), -1) > 0 for end in (".png", ".rooms.png"))
        true, _ = ndimage.label(white)
        counted = free & white & (np.bincount(true.ravel())[true] > 100)
        found = numbered(outlines_of(offline.site).values(), center_m(np.argwhere(counted)))
        scores.append(precision_and_recall(found, true[counted]))
        print(f"{path.stem:<18} precision {scores[-1][0]:.3f}  recall {scores[-1][1]:.3f}  {seconds:.1f} s")
    print(f"floor plans: F1 {f1(*np.mean(scores, axis=0)):.3f}")


def filmed(seed):
    """Homes differ in size, camera height, noise, and the turn of their walls against the grid."""
    home, yaw = generate_home(seed, rooms=3 + seed % 4), seed * 0.7
    world_T_home = pose_from([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    tour = plan_tour(home, seed, height_m=(1.35, 1.0, 0.6)[seed % 3])
    sensor = Sensor(width=160, depth_noise=seed % 2, pose_noise_m=0.005 * (seed % 2))
    recording = SimulatedRecording(home, tour, sensor=sensor, world_T_home=world_T_home)
    return home, [frame for _, frame in recording.frames()], world_T_home[:2, :2]


def homes(models, seeds, client, folder):
    """Rooms from depth alone. The grid then goes to the service, for routes to the true objects."""
    scores, spare_m, asked = [], [], 0
    for seed in seeds:
        home, frames, turn = filmed(seed)
        site = OfflineMap(models, (SpaceLayer,)).add(frames).site
        outlines = shapely.transform(list(outlines_of(site).values()), lambda xy, turn=turn: xy @ turn)
        scores.append(floor_plans.room_f1(outlines, home))
        scene, rng, found = served(client, folder, site, home, turn), np.random.default_rng(seed), []
        for radius_m in RADII_M:
            for thing in home.things:
                start = frames[rng.integers(len(frames))].world_T_camera[:3, 3].tolist()
                route = scene.post("route", {"start": start, "to": thing.id, "robot_radius_m": radius_m})
                if route["goal"]:
                    line = shapely.LineString(np.array(route["waypoints"])[:, :2] @ turn)
                    allowed_m = min(radius_m, shapely.get_point(line, 0).distance(home.obstacles))
                    spare_m.append(line.distance(home.obstacles) - allowed_m)
                found.append(route["status"] == "found")
        asked += len(found)
        shares = np.reshape(found, (len(RADII_M), -1)).mean(1).round(2)
        print(
            f"home {seed}: {len(outlines_of(site))} of {len(home.rooms)} rooms, F1 {scores[-1]:.3f}, reached {shares}"
        )
    print(f"homes: mean F1 {np.mean(scores):.3f}, lowest {min(scores):.3f}")
    too_near = np.count_nonzero(np.array(spare_m) < -1e-3)
    print(
        f"{len(spare_m)} routes of {asked} asked for radii {RADII_M}; {too_near} too near; least {min(spare_m):.3f} m"
    )


def served(client, folder, site, home, turn):
    store = TileStore(site.state, "cells")
    grid, scene = Grid.gather(store.tiles(), store.get), client.map(uuid4().hex)
    shades = np.select([grid.values & FREE > 0, grid.values & OCCUPIED > 0], [254, 0], 205)
    scene.post("occupancy", read_ros_map(save_ros_map(folder, shades, origin=[*(grid.corner * CELL_M).tolist(), 0])))
    objects = []
    for thing in home.things:
        xy, (bottom, top) = shapely.get_coordinates(thing.footprint) @ turn.T, np.array(thing.box)[:, 2]
        objects.append(
            {"id": thing.id, "label": thing.label, "box": {"min": [*xy.min(0), bottom], "max": [*xy.max(0), top]}}
        )
    scene.import_objects(objects)
    return scene


def updates(models):
    print("mapped (m2)  places  whole map (s)  an obstacle in an office (ms)  in the corridor (ms)")
    for side in 4, 12, 36:
        free, offline = floor_plans.office_block(side, side * 2 // 3), OfflineMap(models, (SpaceLayer,))

        def paint(cells, corner, offline=offline):
            start = time.process_time()
            offline.site.layer(SpaceLayer).paint(floor_plans.as_grid(cells, corner))
            offline.checkpoint()
            return time.process_time() - start

        whole_s = paint(free, (0, 0))
        office_ms, corridor_ms = (
            1000 * np.median([paint(np.full((6, 6), turn % 2, bool), corner) for turn in range(10)])
            for corner in ((240, 160), (240, 210))
        )
        sizes = f"{free.sum() * CELL_M**2:11,.0f}  {len(nodes_of(offline.site, 'Place')):6,}"
        print(f"{sizes}  {whole_s:13.1f}  {office_ms:29.0f}  {corridor_ms:20.0f}")


def routes(client, folder):
    """Across a block of offices, over HTTP. The baseline searches the grid itself."""
    free, scene, rng = floor_plans.office_block(29, 20), client.map(uuid4().hex), np.random.default_rng(0)
    places = scene.post("occupancy", read_ros_map(save_ros_map(folder, free)))["places"]
    clearance = clearance_cm(floor_plans.as_grid(free).values)
    starts, goals = center_m(rng.choice(np.argwhere(clearance > 60), (2, 40)))
    boxes = [{"min": [x, y, 0], "max": [x + 0.1, y + 0.1, 0.1]} for x, y in goals.tolist()]
    scene.import_objects([{"id": f"box{n}", "label": "box", "box": box} for n, box in enumerate(boxes)])
    found, times_ms = [], []
    for number, (x, y) in enumerate(starts.tolist()):
        start = time.perf_counter()
        found.append(scene.post("route", {"start": [x, y, 0], "to": f"box{number}"}))
        times_ms.append(1000 * (time.perf_counter() - start))
    lengths_m = [route["length_m"] for route in found]
    print(
        f"{places:,} places, routes of {np.mean(lengths_m):.0f} m on average: the first {times_ms[0]:.0f} ms,", end=" "
    )
    print(f"then a median of {np.median(times_ms[1:]):.0f} ms and at most {max(times_ms[1:]):.0f} ms")
    start, costs = time.perf_counter(), np.where(clearance >= 25, 1.0, np.inf)
    ends = [cell_of(np.array(route["waypoints"])[[0, -1], :2]) for route in found[:3]]
    shortest_m = sum(route_through_array(costs, *pair)[1] for pair in ends) * CELL_M
    grid_ms = 1000 * (time.perf_counter() - start) / len(ends)
    print(f"Dijkstra on the grid: {grid_ms:.0f} ms; ours are {sum(lengths_m[:3]) / shortest_m:.3f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["plans", "homes", "updates", "routes"])
    parser.add_argument("--plans", type=Path, default=Path(os.environ.get("SCENEKB_TEST_DATA", "."), "floor-plans"))
    parser.add_argument("--seeds", type=int, nargs=2, default=(300, 301))
    arguments, models = parser.parse_args(), Models(load_settings())
    SpaceLayer.warm()
    if "plans" in arguments.parts and arguments.plans.is_dir():
        plans(models, arguments.plans)
    elif "plans" in arguments.parts:
        print("No floor plans: give --plans, or set SCENEKB_TEST_DATA.")
    if "updates" in arguments.parts:
        updates(models)
    if {"homes", "routes"} & set(arguments.parts):
        with own_service() as (client, folder):
            if "homes" in arguments.parts:
                homes(models, range(arguments.seeds[0], arguments.seeds[1] + 1), client, folder)
            if "routes" in arguments.parts:
                routes(client, folder)


if __name__ == "__main__":
    main()
