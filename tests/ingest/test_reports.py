"""Names, attributes and a robot's reports, against what perception says next."""

import time
from dataclasses import replace

import numpy as np
import pytest

from harness.offline import OfflineMap
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.edits import EditObject, UndoEdit
from scenekb.ingest.edits import EditLayer
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.scene.events import Event
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import SceneObject
from scenekb.sources.simulator import Sensor, SimulatedRecording, look_at, small_kitchen

BEFORE, LATER = time.time_ns() - 10**12, time.time_ns() + 10**13


def mug(key, x, seen_ns):
    box = Box((x - 0.05, -0.05, 0.75), (x + 0.05, 0.05, 0.85))
    times = {"first_seen_ns": seen_ns, "last_seen_ns": seen_ns, "deployments": ("run",)}
    return SceneObject(key, "mug", box, Prism.of_box(box), "perceived", **times)


class Site(OfflineMap):
    """Starts again from its records after every step."""

    def step(self):
        self.checkpoint()
        self.restart()

    def edit(self, action, **details):
        made = EditObject(edit={"action": action, "object": "o1", **details}).apply(self.site)
        self.step()
        return made

    def perceive(self, *things, gone=None, heir=None, event=None):
        state = self.site.state
        for thing in things:
            state.put_object(thing)
        if event:
            state.note_event(Event.of(event, things[0] if things else state.unedited[gone], LATER, "run"))
        if gone:
            state.drop_object(gone, heir)
        self.step()

    @property
    def places(self):
        return {key: round(thing.box.center[0], 2) for key, thing in self.site.state.objects.items()}

    @property
    def events(self):
        return [event["kind"] for event in self.site.state.records("event").values()]


@pytest.fixture
def site(models):
    made = Site(models, (EditLayer, RelationLayer))
    made.perceive(mug("o1", 0, BEFORE))
    return made


def test_a_moved_thing_keeps_its_id_and_name_however_perception_finds_it_again(site):
    site.edit("name", name="Herman")
    site.edit("holding", by="robot7")
    site.perceive(gone="o1", event="removed")
    assert site.site.state.objects["o1"].carried_by == "robot7"
    site.edit("moved", position=(3, 0, 0.75))
    assert site.places == {"o1": 3}
    site.perceive(mug("o2", 3.1, LATER), mug("o3", 5, LATER), event="added")
    thing = site.site.state.objects["o1"]
    assert site.places == {"o1": 3.1, "o3": 5} and (thing.name, thing.carried_by, thing.reported_ns) == (
        "Herman",
        None,
        None,
    )
    assert site.events == ["picked_up", "moved"]
    site.perceive(gone="o2", event="removed")
    assert site.places == {"o3": 5} and site.events[2:] == ["removed"]


def test_a_report_ends_when_perception_has_followed_the_thing_itself(site):
    site.edit("moved", position=(3, 0, 0.75))
    site.perceive(mug("o2", 3.05, LATER))
    site.perceive(replace(mug("o1", 3.05, LATER), first_seen_ns=BEFORE), gone="o2", heir="o1", event="moved")
    assert site.places == {"o1": 3.05} and site.events == ["moved"] and not site.site.state.edits("object")


@pytest.mark.parametrize(
    ("action", "details", "events"),
    [
        ("moved", {"position": (3, 0, 0.75)}, ["moved", "moved"]),
        ("holding", {"by": "robot7"}, ["picked_up", "moved"]),
        ("missing", {}, ["removed", "added"]),
    ],
)
def test_a_thing_that_is_seen_where_it_was_overrules_a_report(site, action, details, events):
    site.edit(action, **details)
    site.perceive(mug("o1", 0.01, BEFORE + 1))  # a frame that was still in the spool
    assert site.events == events[:1] and site.site.state.edits("object")
    site.perceive(mug("o1", 0, LATER))
    assert site.places == {"o1": 0} and site.events == events and not site.site.state.edits("object")


def test_a_report_replaces_the_one_before_until_it_is_undone(site):
    site.edit("missing")
    made = site.edit("moved", position=(3, 0, 0.75))
    assert site.places == {"o1": 3} and len(site.site.state.edits("object")) == 1
    UndoEdit(id=made["id"]).apply(site.site)
    site.step()
    assert site.places == {} and site.events == ["removed"]


@pytest.mark.parametrize("truth", ["there", "not there", "hidden"])
def test_views_of_an_empty_spot_refute_a_move(site, truth):
    home, _ = small_kitchen()
    home = home.adding("mug", on="table_1")
    there = home.things[-1]
    x, y, z = there.position
    site.edit("moved", position=(x, y, z))
    # From below the table's top, the spot cannot be seen.
    eyes = [(x + step, y - 1.0, 0.5 if truth == "hidden" else 1.4) for step in (-0.2, 0, 0.2)]
    seen = home if truth == "there" else home.without(there.id)
    recording = SimulatedRecording(seen, [look_at(eye, (x, y, z)) for eye in eyes], sensor=Sensor(160, depth_noise=1))
    for number, frame in recording.frames():
        site.site.observe(Keyframe(number, "run", LATER, np.array(frame.world_T_camera), frame))
    site.step()
    assert (list(site.places), site.events) == (
        ([], ["moved", "removed"]) if truth == "not there" else (["o1"], ["moved"])
    )
