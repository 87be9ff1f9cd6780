"""A row of cabinets and its worktop, which are mapped as one object."""

from dataclasses import replace

import numpy as np
import pytest

from scenekb.client.upload import upload
from scenekb.sources.simulator import SimulatedRecording, small_kitchen
from scenekb.sources.simulator.tour import look_at

pytestmark = pytest.mark.slow

HOME = replace(small_kitchen()[0], things=()).adding("counter", (0, -1.68)).adding("stove", (1.14, -1.68))
HOME = HOME.adding("bottle", (0.4, -1.6), "counter_1").adding("microwave", (-0.45, -1.73), "counter_1")
TOUR = [look_at((x, 0.1, 1.5), (x / 2, -1.6, 0.6)) for x in np.linspace(-0.9, 0.9, 5)]


def test_an_object_answers_to_the_name_of_its_top_until_a_person_names_it(scene):
    upload(scene, SimulatedRecording(HOME, TOUR, "none"), "run", map_T_world=np.eye(4))
    (unit,), (bottle,) = (scene.find(text, look=False)["matches"] for text in ("cabinet", "bottle"))
    assert unit["label"].endswith("cabinet") and unit["second_label"] == "kitchen counter"
    assert bottle["second_label"] is None
    assert [match["id"] for match in scene.find("worktop")["matches"]] == [unit["id"]]
    answer = scene.ask("what is on the counter?")
    assert answer["status"] == "found" and bottle["id"] in [match["id"] for match in answer["matches"]]
    route = scene.route("counter", (0, -0.6, 0), put=bottle["id"])
    assert route["target"]["id"] == unit["id"] and route["spot"][2] == pytest.approx(0.9, abs=0.02)
    scene.relabel(unit["id"], "sideboard")
    assert unit["id"] not in [match["id"] for match in scene.find("counter", look=False)["matches"]]
