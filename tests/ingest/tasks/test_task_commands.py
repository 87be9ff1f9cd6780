"""Task sets over HTTP and the command line, on a real service."""

import json

import pytest

from scenekb.errors import InvalidInput, Missing, TooLarge

pytestmark = pytest.mark.slow

STACK = "move the stack of books"
THINGS = [
    ("desk", "desk", (0, 0, 0), (2, 1, 0.75)),
    ("book1", "book", (0.1, 0.1, 0.75), (0.3, 0.4, 0.79)),
    ("book2", "Books", (0.1, 0.1, 0.79), (0.3, 0.4, 0.83)),
    ("book3", "book", (0.1, 0.1, 0.83), (0.3, 0.4, 0.87)),
    ("shelf", "bookshelf", (-0.5, 0, 0), (0.09, 1, 2)),
    ("mug1", "mug", (1, 0.1, 0.75), (1.1, 0.2, 0.85)),
    ("mug2", "mug", (1.1, 0.1, 0.75), (1.2, 0.2, 0.85)),
]


def as_json(things):
    return [{"id": key, "label": label, "box": {"min": low, "max": high}} for key, label, low, high in things]


@pytest.fixture
def study(scene):
    scene.import_objects(as_json(THINGS))
    return scene


def groups(scene, name):
    query = """MATCH (t:TaskObject {map: $map, task_set: $name})-[:OVERLAPS]->(o)
        WITH t, o ORDER BY o.id RETURN t.id, collect(o.id)"""
    return {" ".join(objects): key for key, objects in scene.cypher(query, name=name)["rows"]}


def test_imported_objects_take_part_through_their_labels(study):
    study.put("tasks/coarse", {"tasks": [STACK]})
    study.put("tasks/fine", {"tasks": ["fetch a book", "bring me a cup"]})
    assert set(groups(study, "coarse")) - {"shelf"} == {"book1 book2 book3"}
    assert set(groups(study, "fine")) - {"shelf"} == {"book1", "book2", "book3", "mug1", "mug2"}

    [stack] = study.find("book", tasks="coarse")["matches"]
    assert (stack["id"], stack["task"]) == (groups(study, "coarse")["book1 book2 book3"], STACK)
    assert (stack["label"], stack["on"]["id"], stack["box"]["max"][2]) == ("book", "desk", 0.87)
    assert [match["label"] for match in study.find("Bring me a cup", tasks="fine")["matches"]] == ["mug", "mug"]
    assert study.find("mug", tasks="coarse")["status"] == "not_found"

    study.import_objects(as_json([("book4", "book", (0.1, 0.1, 0.87), (0.3, 0.4, 0.9))]))
    assert groups(study, "coarse")["book1 book2 book3 book4"] == stack["id"]


def test_set_replace_list_and_delete_from_the_command_line(study, cli, tmp_path):
    name, where = "Küche `1` 'a'?", ("--map", study.name)
    (tmp_path / "tasks.txt").write_text("wash the mug\n\n  Wash the   MUG\n")
    assert cli("tasks", "set", name, STACK, *where).returncode == 0
    assert cli("tasks", "set", name, "--file", tmp_path / "tasks.txt", *where).returncode == 0
    [listed] = json.loads(cli("tasks", "list", "--json", *where).stdout)
    assert (listed["name"], listed["tasks"], listed["task_objects"]) == (name, ["wash the mug"], 2)
    assert cli("tasks", "delete", name, *where).returncode == 0
    assert study.get("tasks") == [] and groups(study, name) == {}
    assert len(study.export()["objects"]) == len(THINGS)


def test_a_refused_change_leaves_the_set_as_it_was(study):
    before = study.put("tasks/set", {"tasks": [STACK]})
    for tasks, error, message in [
        ([], InvalidInput, "at least one task"),
        ([" ", ""], InvalidInput, "at least one task"),
        (["fetch the " + "very " * 200 + "red mug"], InvalidInput, "longer than the text encoder"),
        (["fetch\0"], InvalidInput, "control character"),
        ([str(number) for number in range(501)], TooLarge, "500"),
    ]:
        with pytest.raises(error, match=message):
            study.put("tasks/set", {"tasks": tasks})
    assert study.get("tasks") == [before]
    for unknown in (lambda: study.delete("tasks/other"), lambda: study.find("mug", tasks="other")):
        with pytest.raises(Missing, match="no task set 'other'"):
            unknown()


def test_200_tasks(study):
    tasks = [f"valve {number}" for number in range(199)] + ["wash the mug"]
    assert study.put("tasks/many", {"tasks": tasks})["tasks"] == tasks
    assert set(groups(study, "many")) == {"mug1", "mug2"}


def test_a_set_that_nothing_matters_to_is_empty(study):
    assert study.put("tasks/none", {"tasks": ["ride the bicycle"]})["task_objects"] == 0
    assert study.find("ride the bicycle", tasks="none")["status"] == "not_found"


def test_evaluate(study, cli, tmp_path):
    (tmp_path / "tasks.yaml").write_text("""
        wash the mug:
          - {center: [1.05, 0.15, 0.8], extents: [0.1, 0.1, 0.1], rotation: {w: 0.7071, x: 0, y: 0, z: 0.7071}}
          - {center: [5, 5, 0.8], extents: [0.1, 0.1, 0.1], rotation: [1, 0, 0, 0]}
        ride the bicycle: []
    """)
    result = json.loads(cli("evaluate", tmp_path / "tasks.yaml", "--map", study.name, "--json").stdout)
    assert result["strict"] == result["relaxed"] == {"osR": 0.5, "osP": 0.5, "F1": 0.5}
    assert (result["IoU"], result["objects"]) == (pytest.approx(0.5), 2)
    assert study.get("tasks") == []
    with pytest.raises(InvalidInput, match="no box"):
        study.post("evaluate", {"truth": {"wash the mug": []}})
