"""Names, attributes and reports, as users meet them."""

import pytest

from scenekb.errors import InvalidInput
from tests.inventory import DRILL, MUG, TABLE

pytestmark = pytest.mark.slow


def ids(things):
    return [thing["id"] for thing in things]


def test_names_and_attributes_come_in_go_out_and_are_found(scene, cli):
    scene.import_objects([TABLE, MUG | {"confidence": 0.8}, DRILL | {"asset": "A-17", "volts": 18, "tags": ["red"]}])
    scene.set_name("mug", "Herman")
    assert cli("edit", "set", "mug", "owner=Ana María", "label=chipped", "--map", scene.name).returncode == 0
    assert ids(scene.find("herman")["matches"]) == ids(scene.find("mug")["matches"]) == ["mug"]
    assert ids(scene.find("a-17")["matches"]) == ids(scene.objects(where={"volts": 18})) == ["drill"]
    assert ids(scene.objects("HERMAN", {"Owner": "ana maría"})) == ["mug"] and not scene.objects(where={"owner": "Bo"})
    assert scene.ask("how many mugs are there?")["count"] == 1
    query = "MATCH (o:Object {map: $map}) WHERE o.attr_volts > 12 OR o.name = 'Herman' RETURN o.label ORDER BY o.label"
    assert scene.cypher(query)["rows"] == [["drill"], ["mug"]]
    scene.set_attributes("drill", {"volts": None})
    exported = scene.export()
    assert scene.object("drill")["attributes"] == {"asset": "A-17", "tags": '["red"]'}
    scene.delete()
    scene.post("objects", exported)
    assert scene.export()["objects"] == exported["objects"]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"objects": [MUG], "units": "mm"}, "'units' has no place"),
        ({"objects": [MUG | {"box": MUG["box"] | {"yaw": 1}}]}, "box.yaw"),
        ({"objects": [MUG | {"owner": "Ana", "attributes": {"owner": "Bo"}}]}, "both"),
        ({"objects": [MUG | {"serial": 2**70}]}, "serial"),
    ],
)
def test_what_an_import_cannot_keep_is_refused(scene, document, cause):
    with pytest.raises(InvalidInput, match=cause):
        scene.post("objects", document)


def test_a_carried_thing_leaves_its_holder_and_arrives_on_another(scene):
    shelf = TABLE | {"id": "shelf", "label": "shelf", "box": {"min": [5, 0, 0], "max": [6, 0.4, 1]}}
    scene.import_objects([TABLE, MUG, shelf])
    scene.open_deployment("run", {"map_T_world": [[1, 0, 0, 5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]})
    scene.report_holding("mug", "robot7")
    assert scene.find("mug")["matches"][0]["on"] is None and scene.object("mug")["carried_by"] == "robot7"
    scene.report_moved("mug", (0.5, 0.2, 1), deployment="run")
    assert scene.find("mug")["matches"][0]["on"]["id"] == "shelf"
    assert [change["kind"] for change in scene.timeline("mug")["changes"]] == ["picked_up", "moved"]
    assert scene.audit()["differences"] == []


@pytest.mark.parametrize("query", ["points?colour=red", "export?limit=1", "crop?id=mug&id=table"])
def test_a_parameter_that_would_be_ignored_is_refused(scene, query):
    scene.import_objects([MUG])
    with pytest.raises(InvalidInput, match="parameter"):
        scene.request("GET", query)
    assert scene.request("GET", "objects?where=a=1&where=b=2") == []
