import pytest

from scenekb.errors import InvalidInput, TooLarge
from scenekb.sources.task_files import read_tasks, read_truth

TRUTH = """
get the mug:
  - center: [1, 2, 3e-1]
    extents: [0.1, 0.1, 0.2]
    rotation: {w: 0, x: 0, y: 0, z: 1}
  - {center: [0, 0, 0], extents: [1, 1, 1], rotation: [1, 0, 0, 0]}
tidy up:
"""


def saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tasks.txt", "\ufeff# chores\r\nget the mug\r\ntidy up\r\n"),
        ("tasks.YAML", TRUTH),
        ("tasks.yml", "- get the mug\n- tidy up\n"),
        ("tasks.json", '[\n\t"get the mug",\n\t"tidy up"\n]'),
    ],
)
def test_tasks_in_each_form(tmp_path, name, text):
    assert read_tasks(saved(tmp_path, name, text)) == ["get the mug", "tidy up"]


def test_truth_in_clios_form(tmp_path):
    truth = read_truth(saved(tmp_path, "tasks.yaml", TRUTH))
    assert [box.rotation for box in truth["get the mug"]] == [(0, 0, 0, 1), (1, 0, 0, 0)]
    assert (truth["get the mug"][0].center, truth["tidy up"]) == ((1, 2, 0.3), [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("just words", "must be a list"),
        ("- note: a colon", "Put quotes"),
        ("tasks:\n  - get the mug", "top level"),
        ("- off", "Put quotes"),
        ("- " * 5000, "not valid YAML"),
        ("a: [", "not valid YAML"),
    ],
    ids=range(7),
)
def test_unusable_task_files(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        read_tasks(saved(tmp_path, "tasks.yaml", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [{center: [0, 0], extents: [1, 1, 1]}]", "a.0.center"),
        ("a: [{center: [0, 0, nan], extents: [1, 1, 1]}]", "a.0.center"),
        ("a: [{center: [0, 0, 0], extents: [1, -1, 1]}]", "a.0.extents"),
        ("a: [{center: [0, 0, 0], extents: [1, 1, 1], rotation: [0, 0, 0, 0]}]", "unit quaternion"),
        ("a: []\nb: []\na: []", "'a' 2 times"),
        ("a: &a [" + "x," * 100 + "]\n" + "".join(f"t{n}: *a\n" for n in range(100)), "more than 5000"),
    ],
    ids=range(6),
)
def test_unusable_truth(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        read_truth(saved(tmp_path, "tasks.yaml", text))


def test_a_huge_file_is_refused(tmp_path):
    with pytest.raises(TooLarge):
        read_tasks(saved(tmp_path, "tasks.yaml", "- x\n" * 2_000_000))
