"""Times every command and endpoint, cold and warm: python -m benchmarks.service [--objects 100 10000 100000]

Each map is a simulated kitchen that is ingested, with that many objects imported beside it. Cold is the first call.
Warm is the p95 of the next calls over HTTP, and the next run of a command, which is a whole process. What changes
much of a map runs once, as its command.
"""

import argparse
import json
import re
import shutil
import time
from functools import partial
from itertools import cycle

import numpy as np
import typer

from benchmarks.relations import furnished
from benchmarks.viewer import viewer_steps
from harness.floor_plans import save_ros_map
from harness.serving import Commands, milliseconds, own_service
from harness.writers import plain_folder
from scenekb.cli.main import build_app
from scenekb.client import Similar
from scenekb.client.upload import send_frame
from scenekb.scene.frame_codec import encode_frame
from scenekb.sources.simulator import SimulatedRecording, small_kitchen

ONE_HOP = "MATCH (a:Object {map: $map, id: $id})-[:ON|BESIDE]->(b) RETURN b.label"
FROM_MATCHES = "UNWIND $matches AS m MATCH (:Object {map: $map, id: m.id})-[:ON]->(b) RETURN b.label"
LARGEST_SEEN = """MATCH (o:Object {map: $map, source: 'perceived'})
    RETURN o.id ORDER BY o.box_max.x - o.box_min.x DESC LIMIT 1"""
QUESTION = "which chair is closest to the refrigerator?"
MOST_REPEATS, REPEAT_S = 100, 2.0
MAP, PAGE = "site", 1000


def show(name, cold_ms, warm_ms=None):
    warm = "" if warm_ms is None else f"{warm_ms:10.1f}"
    print(f"  {name:<44}{cold_ms:10.1f}{warm}", flush=True)


def over_http(name, call):
    cold_ms, warm_ms, start = milliseconds(call), [], time.monotonic()
    while len(warm_ms) < MOST_REPEATS and time.monotonic() - start < REPEAT_S:
        warm_ms.append(milliseconds(call))
    show(name, cold_ms, np.percentile(warm_ms, 95))


class TimedCommands(Commands):
    def __init__(self, home):
        super().__init__(home, home / "files", MAP)
        self.used = set()
        self.folder.mkdir()

    def once(self, command, *arguments, note=""):
        """Returns what it printed."""
        outputs = []
        show(f"scenekb {command} {note}", milliseconds(lambda: outputs.append(self._run(command, arguments))))
        return outputs[0]

    def twice(self, command, *arguments, note=""):
        show(f"scenekb {command} {note}", *(milliseconds(partial(self._run, command, arguments)) for _ in range(2)))

    def _run(self, command, arguments):
        self.used.add(command)
        return self.run(*command.split(), *arguments)


def build(commands, frames, count):
    plain_folder(frames, commands.folder / "kitchen")
    things = []
    for number, thing in enumerate(furnished(count)):
        low, high = np.add(thing.box, (20, 0, 0)).tolist()
        things.append({"id": f"t{number}", "label": thing.label, "box": {"min": low, "max": high}})
    (commands.folder / "objects.json").write_text(json.dumps({"objects": things}))
    commands.twice("check", "kitchen")
    commands.twice("ingest", "kitchen", "--deployment", "first", note=f"({len(frames)} frames)")
    commands.once("import", "objects.json")
    plan = save_ros_map(commands.folder, np.pad(np.ones((160, 80), bool), 2), origin=[-12, 0, 0])
    commands.once("import", plan, "--same-frame", note="(a floor plan)")
    commands.once("import", plan, "--same-frame", "--floor-z=3", note="(one upstairs)")


def query(scene, commands, start):
    mug = scene.find("mug", limit=1)["matches"][0]["id"]
    [[seen]] = scene.cypher(LARGEST_SEEN)["rows"]
    typed = {"find": {"description": "mug", "where": [{"kind": "on", "to": [{"description": "table"}]}]}}
    over_http("find", partial(scene.find, "chair"))
    over_http("find, of nothing", partial(scene.find, "piano"))
    over_http("find, by a picture", partial(scene.find_image, scene.crop(seen)))
    over_http("ask", partial(scene.ask, QUESTION))
    over_http("query", partial(scene.post, "query", typed))
    over_http("cypher, one hop", partial(scene.cypher, ONE_HOP, id=mug))
    over_http("cypher, from a phrase", partial(scene.cypher, FROM_MATCHES, matches=Similar(text="mug")))
    over_http("cypher, from an object", partial(scene.cypher, FROM_MATCHES, matches=Similar(object=seen)))
    over_http("cypher, from a picture", partial(scene.cypher, FROM_MATCHES, matches=Similar(picture=scene.crop(seen))))
    over_http("route", partial(scene.route, seen, start))
    over_http("route, to put a thing down", partial(scene.route, seen, start, put=mug))
    over_http("points of an object", partial(scene.points_of, seen))
    for path, parameters in {
        "": {},
        "rooms": {},
        "schema": {},
        "edits": {},
        "tasks": {},
        "plans": {},
        "points": {},
        "deployments/first": {},
        "object": {"id": seen},
        "crop": {"id": seen},
        "shape": {"id": seen},
        "view": {"id": seen},
        "parts": {"id": seen},
        "lessons": {},
        "timeline": {"id": mug},
        "changes": {"since": "first", "limit": PAGE},
        "past": {"at": "first", "limit": PAGE},
        "feed": {"after": scene.get()["revision"]},
    }.items():
        over_http(f"GET {path or 'the map'}", partial(scene.get, path, **parameters))
    for path in ("/status", "/health", "/ready", "/metrics", "/maps", "/tokens"):
        over_http(f"GET {path}", partial(scene.client.request, "GET", path))
    where = "--from={},{}".format(*start)
    for command in (
        ["status"],
        ["find", "sofa"],
        ["ask", "how many mugs are on a table?"],
        ["cypher", "MATCH (o:Object {map: $map}) RETURN count(o)"],
        ["route", seen, where],
        ["shape", seen],
        ["history", mug],
        ["changes", "--since", "first"],
        ["past", "first"],
        ["plan", "put the mug in the sink", where, "--no-inspect"],
        ["inspect", "--at", seen],
        ["mcp"],
        ["schema"],
        ["view"],
        ["objects", "--name", "Herman"],
        *([f"{group} list"] for group in ("maps", "rooms", "edit", "tasks", "plans", "tokens", "deployments")),
    ):
        commands.twice(*command)
    commands.once("teach", "Herman", "--object", seen, "--one")
    commands.once("teach", "Herman", "--forget", note="--forget")
    for suffix in ("json", "png", "graphml", "glb"):
        commands.once("export", "-o", f"map.{suffix}", note=f"({suffix})")


def change(scene, commands):
    edits = ({"action": "relabel", "object": "t0", "label": label} for label in cycle(["box", "crate"]))
    over_http("an edit, through to Neo4j", lambda: scene.post("edits/objects", next(edits)))
    show("find, just after it", milliseconds(partial(scene.find, "chair")))
    show("ask, just after it", milliseconds(partial(scene.ask, QUESTION)))
    for command, *arguments in (
        ["relabel", "t1", "crate"],
        ["merge", "t2", "t3"],
        ["split", "t4"],
        ["dismiss", "t5"],
        ["name", "t7", "Herman"],
        ["set", "t7", "owner=Ana"],
        ["holding", "t8", "--by", "robot"],
        ["moved", "t8", "--to=20,0,0"],
        *([action, "--at=-11.5,0.5", "--at=-11,1"] for action in ("keep-out", "block", "clear")),
        ["join", "lift", "--at=-6,1,0", "--at=-6,1,3"],
        ["missing", "t6"],
    ):
        commands.once(f"edit {command}", *arguments)
    over_http("POST driven", partial(scene.report_driven, [(-10, 3, 0), (-6, 3, 0)], 0.25, 1))
    commands.once("edit undo", scene.get("edits")[-1]["id"])
    downstairs = [room for room in scene.get("rooms") if room["position"][2] < 2]
    hall = min(downstairs, key=lambda room: room["position"][0])["id"]
    commands.once("rooms rename", hall, "hall")
    commands.once("rooms split", hall, "--at=-11,2", "--at=-5,2")
    commands.once(
        "rooms merge", *[r["id"] for r in scene.get("rooms") if r["position"][0] < -3 and r["position"][2] < 2]
    )
    commands.once("tasks set", "chores", "wash the mug", "take out the trash")
    truth = {"wash the mug": [{"center": [0, 0, 0.8], "extents": [0.1, 0.1, 0.1]}]}
    (commands.folder / "truth.json").write_text(json.dumps(truth))
    commands.once("evaluate", "truth.json", "--tasks", "chores")
    commands.once("tasks delete", "chores")
    plan = scene.post("plans", {"text": "find the piano", "watch_s": 60, "inspect": False})["id"]
    commands.once("plans show", plan)
    commands.once("plans cancel", plan)
    over_http("GET a plan's events", partial(scene.get, f"plans/{plan}/events"))
    commands.once("tokens create", "robot", "--all-maps")
    commands.once("tokens revoke", "robot")
    places = {"places": [{"position": [-8, 8, 1], "clearance_m": 1}]}
    over_http("POST places", partial(scene.post, "places", places))


def keep(scene, commands, frames):
    commands.once("maps verify", MAP)
    commands.once("maps backup", MAP, "site.zip")
    scene.client.request("DELETE", scene.path)
    commands.once("maps restore", MAP, "site.zip")
    (commands.folder / "site.zip").unlink()
    show("opening it for more ingest", milliseconds(partial(scene.put, "deployments/later", {"same_frame": True})))
    bodies = enumerate(map(encode_frame, frames * MOST_REPEATS))
    show("a first keyframe, until it can be queried", milliseconds(partial(send_and_settle, scene, bodies)))
    over_http("one more", partial(send_and_settle, scene, bodies))
    np.savetxt(commands.folder / "pose.txt", np.eye(4))
    commands.once("deployments correct", "later", "--map-from-world", "pose.txt")
    commands.once("deployments undo", "later")
    commands.once("deployments retry", "later")
    commands.once("deployments remove", "later", "--yes")
    commands.once("maps reembed", MAP, note="(same model)")
    commands.once("maps rederive", MAP)
    commands.once("maps rebuild", MAP)
    commands.once("maps delete", MAP, "--yes")


def send_and_settle(scene, bodies):
    key, body = next(bodies)
    send_frame(scene, "later", str(key), body)
    scene.post("deployments/later/settle")


def untimed(client, commands):
    """So that a new command or route cannot go unmeasured unnoticed."""
    names = set()
    for name, command in typer.main.get_command(build_app()).commands.items():
        names |= {f"{name} {inner}" for inner in getattr(command, "commands", ())} or {name}
    answered = re.findall(r'route="([^"]+)",status="2', client.request("GET", "/metrics").decode())
    routes = client.request("GET", "/openapi.json")["paths"].keys() - set(answered)
    return sorted(names - commands.used - {"up", "down"}) + sorted(routes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[100, 10_000, 100_000])
    home, tour = small_kitchen()
    frames = [frame for _, frame in SimulatedRecording(home, tour, start_ns=time.time_ns()).frames()]
    counts = parser.parse_args().objects
    with own_service() as (client, folder):
        commands, scene = TimedCommands(folder), client.map(MAP)
        for count in counts:
            print(f"{f'{count:,} objects':<46}{'cold ms':>10}{'warm ms':>10}")
            build(commands, frames, count)
            query(scene, commands, [*tour[5][:2, 3].tolist(), 0.0])
            if shutil.which("chromium"):
                for step in viewer_steps(scene):
                    show(*step)
            change(scene, commands)
            keep(scene, commands, frames)
        print("Not timed:", ", ".join(untimed(client, commands)))
        commands.once("down")
        commands.once("up")


if __name__ == "__main__":
    main()
