import pytest

pytestmark = pytest.mark.slow


def test_the_demo_answers_and_a_second_run_changes_nothing(cli, scene):
    first = cli("demo", "--rooms", 1, "--map", scene.name)
    assert first.returncode == 0, first.stderr
    introduction, trash_can, piano, mugs, ice_cream, on_what, route = first.stdout.split("\n$ scenekb ")
    assert "The scene is generated." in introduction
    assert "trash can  score" in trash_can and "score" not in piano
    assert mugs.count(", on ") == 2 and "refrigerator  score" in ice_cream
    assert "table" in on_what and "Then face" in route

    before = scene.export()["objects"]
    second = cli("demo", "--rooms", 1, "--map", scene.name)
    assert second.returncode == 0 and "from an earlier run" in second.stdout
    assert scene.export()["objects"] == before


def test_the_demo_leaves_a_map_of_something_else_alone(cli, scene):
    scene.import_objects([{"id": "a", "label": "lathe", "box": {"min": [0, 0, 0], "max": [1, 1, 1]}}])
    before = scene.get()
    refused = cli("demo", "--map", scene.name)
    assert refused.returncode == 1 and "holds another scene" in refused.stderr
    assert scene.get() == before
