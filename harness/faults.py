"""The API, the worker, PostgreSQL and Neo4j, killed at random moments of ingest."""

import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from urllib.parse import quote

import psutil

from harness import bad_frames
from scenekb.client import Client
from scenekb.client.upload import send_frame
from scenekb.errors import InvalidInput, Unavailable
from scenekb.scene.frame_codec import encode_frame
from scenekb.services import daemon
from scenekb.services.databases import open_databases
from scenekb.services.supervisor import processes_of
from scenekb.settings import Settings
from scenekb.sources.simulator import SimulatedRecording, generate_home, plan_tour

VICTIMS = ("worker", "postgres", "api", "neo4j")
PATIENCE_S = 400


def until_done(call):
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return call()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class Fleet:
    """The four processes. The databases' own supervisors restart them; this restarts the other two."""

    def __init__(self, folder, endpoints):
        self.endpoints, self._folder, self._children = endpoints, folder, {}
        login = f"://{endpoints.neo4j_user}:{quote(endpoints.neo4j_password, safe='')}@"
        self._environment = {name: value for name, value in os.environ.items() if name != "SCENEKB_URL"} | {
            "SCENEKB_POSTGRES_URL": endpoints.postgres_url,
            "SCENEKB_NEO4J_URL": endpoints.neo4j_uri.replace("://", login),
        }
        self._stopping = {name: threading.Event() for name in ("api", "worker")}
        self._keepers = {name: threading.Thread(target=self._keep, args=[name]) for name in self._stopping}
        for keeper in self._keepers.values():
            keeper.start()

    def _keep(self, name):
        own = {"SCENEKB_HOME": str(self._folder / name), "SCENEKB_WORKER": str(name == "worker")}
        while not self._stopping[name].is_set():
            with (self._folder / f"{name}.log").open("a") as log:
                command = [sys.executable, "-m", "scenekb", "serve"]
                self._children[name] = child = subprocess.Popen(command, env=self._environment | own, stderr=log)
            while child.poll() is None:
                if self._stopping[name].wait(0.1):
                    child.kill()

    def address(self, name):
        if not (address := daemon.address(Settings(home=self._folder / name))):
            raise Unavailable(f"The {name} is not ready; see {self._folder / name}.log")
        return address

    def client(self):
        address = until_done(lambda: self.address("api"))
        return Client(address.url, address.token)

    def processes(self, victim):
        if victim in ("api", "worker"):
            self.address(victim)
            return [psutil.Process(self._children[victim].pid)]
        return processes_of(self._folder / "databases" / victim)

    def kill(self, victim):
        killed = False
        with suppress(Unavailable):
            for process in self.processes(victim):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
                    killed = True
        return killed

    def kill_for_good(self, name):
        self._stopping[name].set()
        self._keepers[name].join()


@contextmanager
def running_fleet(folder):
    with open_databases(Settings(home=folder / "databases")) as endpoints:
        fleet = Fleet(folder, endpoints)
        try:
            yield fleet
        finally:
            fleet.kill_for_good("api")
            fleet.kill_for_good("worker")


def recorded_frames(count, bad_every=None):
    """Each as bytes, and what must become of it."""
    home = generate_home(5, rooms=1)
    recording = SimulatedRecording(home, plan_tour(home, 5)[:count], masks="labelled", start_ns=1_700_000_000 * 10**9)
    mixed = (bad_frames.mixed_in(frame, index, bad_every) for index, frame in recording.frames())
    return [(encode_frame(frame), fate) for frame, fate in mixed]


def offer(scene, index, body):
    """Whether the map lacked the frame; None if it refuses it."""
    with suppress(InvalidInput):
        return until_done(partial(send_frame, scene, "run", str(index), body))
    return None


def ingest(scene, frames, pause_s=0.0):
    until_done(lambda: scene.put("deployments/run", {}))
    for index, (body, _) in enumerate(frames):
        offer(scene, index, body)
        time.sleep(pause_s)
    until_done(lambda: scene.post("deployments/run/settle"))


def faults_of(scene, frames, reference):
    graph, summary = until_done(scene.export), until_done(scene.get)
    faults = [f"{part} differ" for part in graph if part not in ("map", "revision") and graph[part] != reference[part]]
    faults += until_done(lambda: scene.get("audit"))["differences"] + bad_frames.ghosts(graph)
    set_aside = {frame["key"] for frame in summary["set_aside"]}
    for index, (body, fate) in enumerate(frames):
        kept = bad_frames.HELD_BACK if str(index) in set_aside else None
        if (found := {None: bad_frames.REFUSED, True: "lost", False: kept}[offer(scene, index, body)]) != fate:
            faults.append(f"frame {index} was {found or 'mapped'}, and not {fate or 'mapped'}")
    return faults + [summary["out_of_date"]] * bool(summary["out_of_date"])


def run(fleet, kill_count, frame_count=24, seed=0, bad_every=None, say=lambda _: None):
    """Returns the kills by victim, and each map's faults."""
    client, frames, rng = fleet.client(), recorded_frames(frame_count, bad_every), random.Random(seed)
    ingest(client.map("undisturbed"), frames)
    reference = client.map("undisturbed").export()
    assert reference["objects"], "an empty map would prove nothing"
    kills, scenes = Counter(), []
    while kills.total() < kill_count:
        scenes.append(client.map(f"disturbed {len(scenes)}"))
        sender = ThreadPoolExecutor(1).submit(ingest, scenes[-1], frames, 0.1)
        while kills.total() < kill_count:
            if kills.total() >= len(VICTIMS):  # kills that come faster than restarts would let no ingest finish
                until_done(lambda: (client.request("GET", "/ready"), fleet.address("worker")))
            if wait([sender], rng.uniform(0.05, 3)).done:
                break
            victim = min(VICTIMS, key=lambda name: kills[name] + 3 * rng.random() * (kills.total() >= len(VICTIMS)))
            kills[victim] += fleet.kill(victim)
        sender.result()
        say(f"{kills.total()} kills so far")
    return kills, [faults_of(scene, frames, reference) for scene in scenes]
