"""Robots stream into two maps while clients query them: python -m benchmarks.fleet [--minutes 10]

Four robots drive round each of two generated homes, with no masks, so the first laps run every model. The same clients
then query the same maps with no robot running, which is the idle figure. All of it shares this machine's cores.
With --bad-every N, each bad frame must be refused or held back, and cost no other.
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from harness import bad_frames
from harness.serving import milliseconds, own_service
from scenekb.client import Client
from scenekb.client.live import LiveStream
from scenekb.errors import Missing
from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, plan_tour

SEEDS = {"north": 1, "south": 2}
ROOMS = 2
THINGS = ("mug", "chair", "table", "sofa", "trash can", "potted plant", "refrigerator", "book", "piano", "red backpack")
QUESTIONS = ("what is on the table?", "how many chairs are there?", "which chair is closest to the refrigerator?")
ON_WHAT = "MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label"
IDLE_S = 60
SAMPLE_S = 10


def tour_of(name):
    home = generate_home(SEEDS[name], ROOMS)
    return home, plan_tour(home, SEEDS[name])


def frames_of(name):
    recording = SimulatedRecording(*tour_of(name), sensor=Sensor(depth_noise=1.0, pose_noise_m=0.005))
    return [frame for _, frame in recording.frames()]


def drive(scene, number, frames, seconds, rate, bad_every):
    """Returns the stream's counts, and those of what it should have had. Each robot starts elsewhere on the tour."""
    due = Counter()
    with tempfile.TemporaryDirectory() as spool, LiveStream(scene, f"robot{number}", spool, same_frame=True) as stream:
        start = time.monotonic() + random.Random(number).random() / rate
        for step in range(int(seconds * rate)):
            time.sleep(max(0, start + step / rate - time.monotonic()))
            frame = replace(frames[(step + number * len(frames) // 8) % len(frames)], timestamp_ns=time.time_ns())
            frame, fate = bad_frames.mixed_in(frame, step, bad_every)
            stream.put(frame)
            due[f"due to be {fate}"] += 1
    return stream.counts + due


def run_robots(url, tokens, seconds, rate, bad_every, ready):
    frames, names = {name: frames_of(name) for name in SEEDS}, list(SEEDS)
    ready.set()
    with ThreadPoolExecutor(len(tokens)) as pool:
        drives = [
            pool.submit(drive, Client(url, token).map(names[n % 2]), n, frames[names[n % 2]], seconds, rate, bad_every)
            for n, token in enumerate(tokens)
        ]
    return sum((done.result() for done in drives), Counter())


def ask_away(url, token, seconds, rate, starts):
    """Returns (kind, minute, milliseconds) of each query. They come at random moments."""
    picks, client, timed = random.Random(token), Client(url, token), []
    start = time.monotonic()
    while (pause_s := picks.expovariate(rate)) + time.monotonic() < start + seconds:
        time.sleep(pause_s)
        scene = client.map(picks.choice(list(SEEDS)))
        calls = {
            "find": partial(scene.find, picks.choice(THINGS)),
            "ask": partial(scene.ask, picks.choice(QUESTIONS)),
            "cypher": partial(scene.cypher, ON_WHAT),
            "route": partial(scene.post, "route", {"start": starts[scene.name], "to": picks.choice(THINGS[:3])}),
        }
        [kind] = picks.choices(list(calls), [4, 2, 2, 1])
        with suppress(Missing):  # a route to something that has not been seen yet
            timed.append((kind, 1 + int(time.monotonic() - start) // 60, milliseconds(calls[kind])))
    return timed


def run_clients(url, tokens, seconds, rate):
    starts = {name: [*tour_of(name)[1][0][:2, 3].tolist(), 0.0] for name in SEEDS}
    with ThreadPoolExecutor(len(tokens)) as pool:
        timed = pool.map(partial(ask_away, url, seconds=seconds, rate=rate, starts=starts), tokens)
    times_ms = defaultdict(list)
    for kind, minute, took_ms in (entry for own in timed for entry in own):
        for key in (kind, minute, (kind, minute), "all"):
            times_ms[key].append(took_ms)
    return times_ms


def usage(served):
    """Memory in MB, with shared pages counted once, and CPU seconds so far."""
    memory_mb, cpu_s = Counter(), Counter()
    for process in served.processes():
        with suppress(psutil.NoSuchProcess):
            name = {"java": "Neo4j", "postgres": "PostgreSQL"}.get(process.name(), "scenekb")
            memory_mb[name] += process.memory_full_info().pss >> 20
            cpu_s[name] += sum(process.cpu_times()[:4])
    return memory_mb, cpu_s


def server_errors(client):
    samples = (s for f in text_string_to_metric_families(client.request("GET", "/metrics").decode()) for s in f.samples)
    return sum(s.value for s in samples if s.name == "scenekb_request_seconds_count" and s.labels["status"] >= "500")


def soak(served, arguments):
    client, seconds = served.client, 60 * arguments.minutes

    def tokens(role, count):
        grants = ({"name": f"{role}{n}", "role": role, "maps": None} for n in range(count))
        return [client.request("POST", "/tokens", json=grant)["token"] for grant in grants]

    for name in SEEDS:
        client.map(name).put("deployments/origin", {})
    askers = partial(run_clients, client.url, tokens("read", arguments.clients), rate=arguments.queries_per_s)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context) as pool, context.Manager() as manager:
        ready, writers = manager.Event(), tokens("write", arguments.robots)
        robots = pool.submit(
            run_robots, client.url, writers, seconds, arguments.keyframes_per_s, arguments.bad_every, ready
        )
        ready.wait()
        busy, samples = pool.submit(askers, seconds), []
        while not busy.done():
            samples.append((*usage(served), sum(summary["backlog"] for summary in client.maps())))
            time.sleep(SAMPLE_S)
        counts = robots.result()
        return counts, samples, busy.result(), pool.submit(askers, min(IDLE_S, seconds)).result()


def report(served, counts, samples, busy, idle):
    """Returns whether nothing failed and nothing was lost."""
    with served.store() as store:
        [(stored, kept, kept_mb)] = store.postgres.rows(
            "SELECT count(*), count(body), sum(length(body)) >> 20 FROM keyframes WHERE set_aside IS NULL"
        )
    summaries, errors = served.client.maps(), server_errors(served.client)
    waiting = sum(summary["backlog"] for summary in summaries)
    differences = sum(served.client.map(name).get("audit")["difference_count"] for name in SEEDS)
    print(f"{counts['sent']} keyframes acknowledged, {stored - waiting} mapped, {kept} kept ({kept_mb} MB),", end=" ")
    print(f"{counts['dropped']} dropped; {errors:.0f} answers of 5xx; {differences} differences")
    set_aside = sum(len(summary["set_aside"]) for summary in summaries)
    due = [counts[f"due to be {fate}"] for fate in (bad_frames.HELD_BACK, bad_frames.REFUSED)]
    harm = [ghost for name in SEEDS for ghost in bad_frames.ghosts(served.client.map(name).export())]
    harm += filter(None, (summary["out_of_date"] for summary in summaries))
    print(f"{set_aside} set aside and {counts['refused']} refused, for {due[0]} and {due[1]} bad ones; harm: {harm}")
    print("objects:", {summary["name"]: summary["nodes"].get("Object") for summary in summaries})
    step = 60 // SAMPLE_S
    for minute, start in enumerate(range(step, len(samples), step), 1):
        (memory_mb, cpu_s, backlog), before_s = samples[start], samples[start - step][1]
        parts = (f"{name} {mb} MB, {(cpu_s[name] - before_s[name]) / 60:.2f} cores" for name, mb in memory_mb.items())
        all_ms, ask_ms = (np.percentile(busy[key], 95) for key in (minute, ("ask", minute)))
        print(f"minute {minute:2}: {'; '.join(parts)}; backlog {backlog}; p95 {all_ms:.0f} ms, of ask {ask_ms:.0f} ms")
    print(f"{'':8}{'queries':>8}{'median':>8}{'idle':>7}{'ratio':>7}{'p95':>8}{'idle':>7}{'ratio':>7}")
    for kind in ("find", "ask", "cypher", "route", "all"):
        times_ms = busy[kind]
        pairs = zip(np.percentile(times_ms, [50, 95]), np.percentile(idle[kind], [50, 95]), strict=True)
        print(f"{kind:8}{len(times_ms):8}" + "".join(f"{own:8.1f}{calm:7.1f}{own / calm:7.1f}" for own, calm in pairs))
    is_all_there = counts["sent"] == stored + set_aside and [set_aside, counts["refused"]] == due
    return is_all_there and not (waiting or errors or differences or harm)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--robots", type=int, default=8)
    parser.add_argument("--keyframes-per-s", type=float, default=1, help="for each robot")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--queries-per-s", type=float, default=0.5, help="for each client")
    bad_frames.add_option(parser)
    arguments = parser.parse_args()
    with own_service() as served:
        sys.exit(not report(served, *soak(served, arguments)))


if __name__ == "__main__":
    main()
