"""Rendered frames, through the real models, to task objects."""

from dataclasses import replace

import numpy as np
import pytest

from harness.offline import keyframes_of, map_frames
from scenekb.ingest.commands.tasks import SetTasks
from scenekb.ingest.objects.layer import ObjectLayer
from scenekb.ingest.site import Site
from scenekb.ingest.tasks.layer import TaskLayer
from scenekb.scene.map_state import MapState
from scenekb.sources.simulator import SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def kitchen(models):
    home, tour = small_kitchen()
    frames = keyframes_of(SimulatedRecording(home, tour, masks="unlabelled"))
    return home, map_frames(frames, models, layers=[ObjectLayer, TaskLayer])


def is_among(point, things):
    corners = np.concatenate([thing.box for thing in things])
    return (corners.min(0) - 0.03 <= point).all() and (point <= corners.max(0) + 0.03).all()


def boxes_at(site, task, things):
    """Of the task objects whose centres are among these things."""
    SetTasks(name=task, tasks=[task]).apply(site)
    return [
        np.array([node["box_min"], node["box_max"]])
        for _, node in site.state.graph.nodes.values()
        if node.get("task_set") == task and is_among(node["position"], things)
    ]


def test_a_stack_is_one_thing_or_several_as_the_task_needs(kitchen, monkeypatch):
    home, site = kitchen
    monkeypatch.setattr(site.models.embedder, "embed_images", lambda _: pytest.fail("an image model ran"))
    objects, books = dict(site.state.objects), home.labelled("book")
    [stack] = boxes_at(site, "move the stack of books", books)
    singles = boxes_at(site, "fetch a book", books)
    assert len(singles) >= 2
    assert all(np.ptp(single[:, 2]) < np.ptp(stack[:, 2]) for single in singles)
    assert site.state.objects == objects


def test_a_fork_and_a_knife_that_touch_stay_two(kitchen):
    home, site = kitchen
    cutlery = [home.thing("fork_1"), home.thing("knife_1")]
    # Rendered cutlery is too plain to be recognised, so the task calls it whatever the model takes it for.
    labels = {thing.label for thing in site.state.objects.values() if is_among(thing.box.center, cutlery)}
    task = "pick up the " + " and the ".join(sorted(labels))
    assert len(boxes_at(site, task, cutlery)) == 2

    unaware = Site(MapState(site.state.model), site.models, None, [TaskLayer])
    for thing in site.state.objects.values():
        unaware.state.put_object(thing)
    for primitive in site.state.primitives.values():
        unaware.state.put_primitive(replace(primitive, apart_from=frozenset()))
    assert len(boxes_at(unaware, task, cutlery)) == 1
