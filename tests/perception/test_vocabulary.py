import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenekb.errors import InvalidInput
from scenekb.perception.calibration import baseline
from scenekb.perception.label_lists import built_in_labels, extended, read_labels
from scenekb.perception.vocabulary import Vocabulary

NAMES = built_in_labels()


def vocabulary_of(names):
    return Vocabulary(names, np.eye(len(names), 500, dtype=np.float32))


def looking(vocabulary, **cosines):
    embedding = np.zeros(500, np.float32)
    for name, cosine in cosines.items():
        embedding[vocabulary.names.index(name.replace("_", " "))] = cosine
    embedding[-1] = np.sqrt(1 - embedding @ embedding)
    return vocabulary.appearance([embedding])


@pytest.mark.parametrize(
    "saved",
    [
        "ball valve\nDüse\n",
        "\ufeffball valve\r\n\r\n  Düse  \r\n",
        "# our parts\nball  valve\nDu\u0308se",
        'Label;\n"ball valve";\n;\nDüse;\n',
        'ball valve, "Düse"',
        "ball valve\tDüse\r",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "labels").write_bytes(saved.encode())
    assert read_labels(tmp_path / "labels") == ["ball valve", "Düse"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"# nothing\n", "0 labels"),
        ("valve".encode("utf-16"), "UTF-8"),
        ("valve".encode("utf-16-le"), "UTF-8"),
        (b"1,valve\n2,pump", "other columns"),
        (b'["valve", "pump"]', "one name a line"),
        (b"a" * 81, "80 characters"),
        (b"a" * 200_000, "not a list"),
        (b"valve\n" * 5001, "5001 labels"),
        (b"valve\n" * 200_000, "over 1 MB"),
    ],
    ids=range(9),
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, saved, cause):
    (tmp_path / "labels").write_bytes(saved)
    with pytest.raises(InvalidInput, match=cause):
        read_labels(tmp_path / "labels")


def test_a_missing_list_names_the_setting(tmp_path):
    with pytest.raises(InvalidInput, match="SCENEKB_VOCABULARY"):
        read_labels(tmp_path / "labels")


def test_no_label_is_listed_twice():
    assert extended(NAMES, ["Mug", "valve", "VALVE"]) == [*NAMES, "valve"]


def test_walls_are_structure_and_doors_are_not():
    vocabulary = vocabulary_of(NAMES)
    assert vocabulary.label(looking(vocabulary, wall=0.1)).is_structure
    assert not vocabulary.label(looking(vocabulary, door=0.1)).is_structure


def test_a_hint_settles_a_close_call_for_its_kinds_and_no_more():
    vocabulary = vocabulary_of(NAMES)
    close, clear = looking(vocabulary, office_chair=0.09, desk=0.1), looking(vocabulary, office_chair=0.05, desk=0.1)
    assert vocabulary.label(close).name == vocabulary.label(clear, {"chair": 1.0}).name == "desk"
    assert vocabulary.label(close, {"chair": 1.0}).name == "office chair"
    assert vocabulary.label(clear, prior=-10.0 * (np.array(NAMES) == "desk")).name == "office chair"


def test_added_labels_name_things_but_do_not_move_the_baseline():
    ours, theirs = vocabulary_of(NAMES), vocabulary_of([*NAMES, "valve"])
    valve = looking(theirs, valve=0.2, faucet=0.1)
    assert theirs.label(valve).name == "valve"
    assert valve.baseline == ours.appearance([valve.embedding]).baseline


@given(st.floats(0.2, 5), st.floats(-0.3, 0.3))
def test_the_baseline_follows_a_models_range_of_cosines(scale, offset):
    cosines = np.random.default_rng(0).normal(0, 0.02, len(NAMES))
    assert baseline(cosines * scale + offset) == pytest.approx(baseline(cosines) * scale + offset, abs=1e-9)


def test_the_best_label_matches_only_if_it_stands_out():
    flat = np.linspace(0, 0.1, len(NAMES))
    assert flat.max() < baseline(flat)
    assert 0.1 < baseline(np.append(flat, 0.2)) < 0.2
