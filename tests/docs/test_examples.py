"""The tutorial and the how-to pages, followed word for word on a simulated kitchen. Only the objects' ids differ."""

import json
import math
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from harness import writers
from harness.floor_plans import row_of_offices, save_ros_map
from scenekb.cli.main import build_app
from scenekb.errors import Missing
from scenekb.sources.simulator import SimulatedRecording, small_kitchen
from tests.docs.pages import DOCS, blocks_of
from tests.inventory import thing

HOME, TOUR = small_kitchen()
NAMED = "mug", "chair", "refrigerator"
# In an order in which each finds the map that it speaks of.
PAGES = ["tutorial", "recordings", "finding", "tasks", "revisits", "robots", "viewer", "floor-plans"]


def examples_by_page():
    pages = [DOCS / "tutorial.md", *(DOCS / "how-to").glob("*.md")]
    return {page.stem: [b for b in blocks_of(page) if b.is_run and b.language in ("sh", "python")] for page in pages}


class Reader:
    """Types what the pages say, and keeps what that prints."""

    def __init__(self, url, camera):
        self.app, self.ids, self.printed = build_app(), {}, {}
        self.names = {"url": url, "camera": camera}

    def type(self, words):
        assert words[0] == "scenekb"
        done = CliRunner().invoke(self.app, [self.ids.get(word, word) for word in words[1:]])
        assert done.exit_code == 0, f"{words}: {done.output} {done.exception}"
        self.printed[" ".join(words[1:3])] = done.stdout
        if words[1:3] == ["tokens", "create"]:
            self.names["token"] = done.stdout.strip()


def write_files():
    """Returns a live camera's frames."""
    day_ns, now_ns = 86_400 * 10**9, time.time_ns() // 10**9 * 10**9
    first = SimulatedRecording(HOME, TOUR, start_ns=now_ns - 2 * day_ns)
    later = replace(first, home=HOME.without("trash_can_1"), tour=TOUR[11:], start_ns=now_ns - day_ns)
    for name, recording in ("run1", first), ("run2", later):
        writers.tum(frames := [frame for _, frame in recording.frames()], Path(name))
    Path("poses.txt").write_text(Path("run2/groundtruth.txt").read_text())
    plan = save_ros_map(Path(), row_of_offices(2)).read_text()
    for name in "map.yaml", "upstairs.yaml":
        Path(name).write_text(plan)
    Path("inventory.json").write_text(json.dumps({"objects": [thing("a7", "printer", (3, 3, 0), (3.5, 3.5, 0.9))]}))
    return [replace(frame, timestamp_ns=frame.timestamp_ns + day_ns // 2) for frame in frames[:3]]


@pytest.fixture
def reader(client, service_home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCENEKB_HOME", str(service_home))
    yield Reader(client.url, write_files())
    for name in "lab", "lab-copy", "depot":
        with suppress(Missing):
            client.map(name).delete()


def test_no_page_with_examples_is_left_out():
    assert {name for name, examples in examples_by_page().items() if examples} == set(PAGES)


@pytest.mark.slow
def test_the_examples_lead_from_a_recording_to_a_goal_and_on(reader, client):
    lab, examples = client.map("lab"), examples_by_page()
    for block in (block for page in PAGES for block in examples[page]):
        if block.language == "python":
            exec(block.code, reader.names)
        for words in block.commands() if block.language == "sh" else ():
            reader.type(words)
            if words[1] == "ingest" and not reader.ids:
                mug, chair, shown = (lab.find(text, look=False)["matches"][0]["id"] for text in NAMED)
                reader.ids = {"o12": mug, "o31": chair}
                Path("photo.jpg").write_bytes(lab.crop(shown))

    goal, refrigerator = reader.names["route"]["goal"], HOME.thing("refrigerator_1").box
    assert math.dist(goal["position"][:2], refrigerator.center[:2]) < 1.5
    assert "removed" in reader.printed["changes --since"]
    assert f" {shown} " in reader.printed["find --image"]
    assert reader.ids["o12"] in reader.printed["objects --where"]
    assert HOME.thing("table_1").box.grown(0.05).holds(reader.names["back"]["spot"])
    assert "Then face" in reader.printed["route printer"]
    assert Path("nav2_keepout.yaml").exists()
