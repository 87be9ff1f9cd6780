from datetime import UTC, datetime

import pytest

from scenekb.errors import InvalidInput, Missing
from tests.inventory import DRILL, MUG, WORKBENCH, thing

pytestmark = pytest.mark.slow


@pytest.fixture
def bench(scene):
    scene.import_objects(WORKBENCH)
    return scene


def objects(scene):
    return {found["id"]: found for found in scene.export()["objects"]}


def edit(scene, action, object_id, **details):
    return scene.post("edits/objects", {"action": action, "object": object_id, **details})


@pytest.mark.parametrize(
    ("action", "details", "labels"),
    [
        ("relabel", {"label": "vase"}, ["drill", "table", "vase"]),
        ("dismiss", {}, ["drill", "table"]),
        ("missing", {}, ["drill", "table"]),
        ("merge", {"others": ["drill"]}, ["mug", "table"]),
        ("split", {}, ["drill", "mug", "mug", "table"]),
    ],
)
def test_an_edit_outlasts_new_data_and_can_be_undone(bench, action, details, labels):
    made = edit(bench, action, "mug", **details)
    moved = thing("mug", "mug", (0.2, 0.4, 0.75), (0.3, 0.5, 0.85))
    bench.import_objects([moved, DRILL])
    assert sorted(found["label"] for found in objects(bench).values()) == labels
    assert [listed["id"] for listed in bench.get("edits")] == [made["id"]]
    bench.delete(f"edits/{made['id']}")
    assert {key: (o["label"], o["box"], o["source"]) for key, o in objects(bench).items()} == {
        o["id"]: (o["label"], o["box"], "imported") for o in [*WORKBENCH, moved]
    }
    assert bench.get("changes")["changes"] == []
    assert bench.get("audit")["differences"] == []


def test_a_relabelled_object_is_found_by_its_new_label_only(cli, bench):
    assert cli("edit", "relabel", "mug", "vase", "--map", bench.name).returncode == 0
    assert [match["id"] for match in bench.find("vase")["matches"]] == ["mug"]
    assert bench.find("mug")["status"] == "not_found"


def test_edits_build_on_each_other(bench):
    part = edit(bench, "split", "table", axis="x", share=0.25)["part"]
    edit(bench, "relabel", part, label="desk")
    assert (objects(bench)[part]["label"], objects(bench)[part]["box"]["min"]) == ("desk", [0.3, 0, 0])
    assert bench.find("drill")["matches"][0]["on"]["id"] == part


def test_a_merged_id_leads_to_its_heir(bench):
    edit(bench, "merge", "drill", others=["mug"])
    assert objects(bench)["drill"]["box"] == {"min": MUG["box"]["min"], "max": DRILL["box"]["max"]}
    assert bench.get("timeline", id="mug")["id"] == "drill"


def test_a_refused_edit_changes_nothing(bench):
    revision = bench.get()["revision"]
    with pytest.raises(Missing, match="no object 'kettle'"):
        edit(bench, "merge", "mug", others=["kettle"])
    with pytest.raises(InvalidInput, match="itself"):
        edit(bench, "merge", "mug", others=["mug"])
    assert bench.get()["revision"] == revision


def test_a_report_that_a_thing_is_missing_enters_its_history(cli, bench):
    before = datetime.now(UTC).isoformat()
    edit(bench, "missing", "drill")
    assert bench.find("drill")["status"] == "not_found"
    assert bench.get("timeline", id="drill")["status"] == "removed"
    assert "drill" in [found["id"] for found in bench.get("past", at=before)["objects"]]
    assert "drill" not in [found["id"] for found in bench.get("past", at="now")["objects"]]
    assert "drill  removed" in cli("changes", "--since", "yesterday", "--map", bench.name).stdout
    assert [match["id"] for match in bench.ask("What changed since yesterday?")["matches"]] == ["drill"]
    assert bench.ask("what has moved since yesterday")["status"] == "not_found"
    assert bench.ask("Where was the drill yesterday?")["matches"][0]["box"] == DRILL["box"]
    with pytest.raises(InvalidInput, match="day first or month first"):
        bench.get("changes", since="03/04/2026")
