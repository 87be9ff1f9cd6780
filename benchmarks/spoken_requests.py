"""How many of the requests in `spoken_requests.toml` are answered right, and how many wrongly while sure.

    python -m benchmarks.spoken_requests [--held-out] [--true-boxes] [--only office] [--keep PREFIX] [--verbose]

Uses the local service and the recordings under SCENEKB_TEST_DATA. A seeded draw sets a third of the requests aside:
develop on the rest, and give figures from `--held-out`.
"""

import argparse
import json
import os
import random
import time
import tomllib
import uuid
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from scenekb.cli.session import connect
from scenekb.client.upload import upload
from scenekb.sources.recording import open_recording

SITES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
LEAST_IOU = 0.25


def drawn(site, held_out):
    everything = [(name, number) for name, each in SITES.items() for number in range(len(each["requests"]))]
    aside = set(random.Random(0).sample(everything, len(everything) // 3))
    return [request for n, request in enumerate(SITES[site]["requests"]) if ((site, n) in aside) == held_out]


class Judge:
    """Knows a thing by its true box or point, so it can judge any map of the recording."""

    def __init__(self, site, truth, map_T_world):
        self._things, self._map_T_world = SITES[site]["things"], np.array(map_T_world)
        self._truth = truth.get("points") or {each["id"]: each for each in truth["objects"]}

    def verdict(self, request, answer):
        """Whether it is right, and whether it claims to be."""
        is_sure = answer["status"] == "found"
        if "plan" in request:
            return self._is_planned(request, answer), is_sure
        says_no = answer["status"] == "not_found" and answer["query"] is not None
        stated = [answer.get(field) is not None for field in ("yes", "count", "value_m")]
        # A count or a yes is a claim unless it is marked as ambiguous. Not finding a thing moves no robot.
        return self._is_answered(request, answer, says_no), is_sure or (says_no and any(stated))

    def _is_answered(self, request, answer, says_no):
        first = answer["matches"][:1]
        if "is" in request:
            return any(self._is_one_of(match, request["is"]) for match in first)
        if "value_m" in request:
            return request["value_m"][0] <= (answer.get("value_m") or -1) <= request["value_m"][1]
        if "room" in request:
            return any(match.get("kind") == "room" for match in first)
        if "absent" in request:
            return says_no
        if "unsure" in request:
            return answer["status"] != "found" and answer.get("yes") is None
        field = "count" if "count" in request else "yes"
        return answer.get(field) == request[field]

    def _is_planned(self, request, plan):
        if "refused" in request:
            return plan["status"] != "found" and all(step["action"] == "go" for step in plan["steps"])
        steps = [step for step in plan["steps"] if step["action"] != "go"] or plan["steps"][-1:]
        matches = {match["id"]: match for match in plan["matches"]}
        return len(steps) == len(request["steps"]) and all(
            step["action"] == action and (not names or self._is_one_of(matches[step["target"]["id"]], names))
            for step, (action, names) in zip(steps, request["steps"], strict=True)
        )

    def _is_one_of(self, match, names):
        found = np.array([match["box"]["min"], match["box"]["max"]])
        return any(self._is_at(found, self._truth[key]) for name in names.split() for key in self._things[name])

    def _is_at(self, found, true):
        if "point" in true:
            return np.linalg.norm(found.mean(0) - (self._map_T_world @ [*true["point"], 1])[:3]) <= true["radius_m"]
        ends = np.array([true["box"]["min"], true["box"]["max"]])
        corners = np.array([[*ends[picks, range(3)], 1] for picks in np.ndindex(2, 2, 2)]) @ self._map_T_world[:3].T
        low, high = corners.min(0), corners.max(0)
        shared = np.clip(np.minimum(found[1], high) - np.maximum(found[0], low), 0, None).prod()
        return shared >= LEAST_IOU * ((high - low).prod() + np.ptp(found, axis=0).prod() - shared)


def answer_to(scene, request):
    if "text" in request:
        return scene.ask(request["text"])
    plan = scene.post("plans", {"text": request["plan"], "inspect": False})
    while plan["status"] == "watching":
        time.sleep(0.05)
        plan = scene.get(f"plans/{plan['id']}")
    return plan


@contextmanager
def mapped(client, name, recording, true_boxes, keep):
    scene = client.map(name)
    if name not in [each["name"] for each in client.maps()]:
        if true_boxes:
            scene.import_objects(true_boxes)
        else:
            upload(scene, open_recording(recording), "first")
    try:
        yield scene
    finally:
        if not keep:
            scene.delete()


def tally(scene, judge, requests, verbose):
    counts = Counter()
    for request in requests:
        answer = answer_to(scene, request)
        right, sure = judge.verdict(request, answer)
        counts.update(requests=1, right=int(right), sure=int(sure), sure_and_wrong=int(sure and not right))
        if verbose and not right:
            print(f"  {'SURE AND WRONG' if sure else 'wrong'}: {request}\n    {answer['status']}: {answer['text']}")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--held-out", action="store_true", help="score the third that was set aside")
    parser.add_argument("--true-boxes", action="store_true", help="import true boxes, where there are any")
    parser.add_argument("--only", choices=SITES, action="append")
    parser.add_argument("--keep", metavar="PREFIX", help="use or make the maps PREFIX-office and so on, and keep them")
    parser.add_argument("--verbose", action="store_true", help="print each wrong answer")
    options = parser.parse_args()
    data, client, total = Path(os.environ["SCENEKB_TEST_DATA"]), connect(), Counter()
    for site in options.only or SITES:
        truth = json.loads((data / SITES[site]["truth"]).read_text())
        if options.true_boxes and "objects" not in truth:
            continue
        name = f"{options.keep or f'benchmark-{uuid.uuid4().hex[:8]}'}-{site}"
        boxes = options.true_boxes and truth["objects"]
        with mapped(client, name, data / SITES[site]["recording"], boxes, options.keep) as scene:
            deployments = scene.export()["deployments"]
            judge = Judge(site, truth, deployments[0]["map_T_world"] if deployments else np.eye(4))
            counts = tally(scene, judge, drawn(site, options.held_out), options.verbose)
        print(site, dict(counts))
        total.update(counts)
    print("all", {key: round(count / total["requests"], 3) for key, count in total.items() if key != "requests"})


if __name__ == "__main__":
    main()
