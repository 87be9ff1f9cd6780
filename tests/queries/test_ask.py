import json
import uuid

import pytest

from scenekb.errors import InvalidInput
from tests.inventory import MUG, TABLE, thing
from tests.queries.flat import THINGS, box

pytestmark = pytest.mark.slow


def objects(things):
    return [
        {"id": key, "label": label, "box": {"min": low, "max": high}} for key, (label, (low, high)) in things.items()
    ]


def ids(answer):
    return [match["id"] for match in answer["matches"]]


@pytest.fixture(scope="module")
def flat(client):
    scene = client.map(f"test-{uuid.uuid4().hex[:8]}")
    scene.import_objects(objects(THINGS | {"z1": ("automobile", box(20, 0, 0, 4, 2, 1.5))}))
    yield scene
    scene.delete()


def test_an_answer_has_text_matches_and_a_query_that_can_be_run_again(flat):
    answer = flat.ask("which mug is closest to the trash can?")
    assert (answer["status"], ids(answer), answer["matches"][0]["on"]["id"]) == ("found", ["m1"], "t1")
    assert answer["text"] == "The white mug (m1) is on the table."
    assert flat.post("query", answer["query"]) == answer


def test_a_synonym_outside_the_table_matches_by_embedding(flat):
    assert ids(flat.ask("where is the car?")) == ids(flat.find("car")) == ["z1"]


@pytest.mark.parametrize("absent", ["bicycle", "guitar", "toilet", "stool", "oven", "window"])
def test_an_absent_thing_is_not_found(flat, absent):
    for answer in (flat.ask(f"where is the {absent}?"), flat.find(absent)):
        assert (answer["status"], answer["matches"]) == ("not_found", [])


@pytest.mark.parametrize(
    ("need", "expected"),
    [
        ("something to have tea from", {"m1", "m2", "m3"}),
        ("I bought cheese, where should it go?", {"f1"}),
        ("I need to throw away this wrapper", {"w1"}),
        ("where can I take a nap?", {"e1"}),
        ("I want to go skiing", set()),
    ],
)
def test_a_need_finds_things_by_their_use(flat, need, expected):
    assert set(ids(flat.ask(need))) == expected


def test_what_was_left_out_makes_the_answer_ambiguous(flat):
    answer = flat.ask("the sofa that moved")
    assert (answer["status"], ids(answer), answer["unused"]) == ("ambiguous", ["s1"], ["moved"])


def test_answers_stay_within_their_map_and_follow_its_changes(flat, scene):
    scene.import_objects(objects({"m9": THINGS["m1"]}))
    assert [one.ask("how many mugs are there?")["count"] for one in (scene, flat)] == [1, 3]
    scene.import_objects(objects({"m8": THINGS["m2"]}))
    assert scene.ask("how many mugs are there?")["count"] == 2


def test_a_bad_query_is_refused_with_its_cause(flat):
    with pytest.raises(InvalidInput, match="takes 1 things"):
        flat.post("query", {"find": {"where": [{"kind": "on"}]}})


def test_the_command_answers_every_line_in_order(flat, cli):
    done = cli("ask", "-", "--map", flat.name, "--json", stdin="the fridge\nhello\nhow many lamps\n")
    fridge, hello, lamps = map(json.loads, done.stdout.splitlines())
    assert (ids(fridge), hello["query"], hello["count"], lamps["count"]) == (["f1"], None, None, 3)


def test_an_answer_follows_a_holder_that_moves_while_its_load_stays(scene):
    shelf = thing("shelf", "shelf", (5, 0, 0), (6.2, 0.8, 0.75))
    scene.import_objects([TABLE, MUG, shelf])
    assert [match["id"] for match in scene.ask("what is the mug on?")["matches"]] == ["table"]
    scene.import_objects([TABLE | {"box": shelf["box"]}, shelf | {"box": TABLE["box"]}])
    assert [match["id"] for match in scene.ask("what is the mug on?")["matches"]] == ["shelf"]
    scene.post("edits/objects", {"action": "dismiss", "object": "mug"})
    assert scene.ask("what is the mug on?")["status"] == "not_found"


@pytest.mark.parametrize(
    ("text", "value_m"),
    [
        ("how wide is the sofa?", 2),
        ("how wide is the bed?", 1.6),
        ("how tall is the picture", 0.6),
        ("how high is the picture", 1.9),
        ("how far is the picture from the sofa?", 0.5),
        ("how far apart are the fridge and t1?", 1.45),
    ],
)
def test_sizes_and_distances(flat, text, value_m):
    answer = flat.ask(text)
    assert (answer["status"], answer["value_m"]) == ("found", pytest.approx(value_m, abs=0.01))
    assert f"{value_m:.2f} m" in answer["text"] and flat.post("query", answer["query"]) == answer


@pytest.mark.parametrize("text", ["hello", "tell me a joke", "how far is the sofa?", "I want to go skiing"])
def test_what_was_not_understood_is_neither_found_nor_not_found(flat, text):
    assert flat.ask(text)["status"] == "ambiguous"


def test_where_a_missing_thing_is_kept_is_a_hint_or_a_guess(flat):
    hinted, guessed = flat.ask("where is the cream?"), flat.ask("where can I get some cream?")
    assert (hinted["status"], [each["id"] for each in hinted["near"]]) == ("not_found", ["f1"])
    assert (guessed["status"], ids(guessed)) == ("ambiguous", ["f1"])


def test_names_and_attributes_can_be_asked_for_and_what_has_gone_is_told(scene):
    noted = {"name": "Herman", "attributes": {"owner": "Bob Smith", "state": "full", "chipped": False}}
    other = thing("other", "mug", (0.6, 0.2, 0.75), (0.7, 0.3, 0.85)) | {"attributes": {"owner": "Ann"}}
    scene.import_objects([TABLE, MUG | noted, other])
    for text in ("where is Herman?", "Bob's mug", "the mug named Herman"):
        assert (scene.ask(text)["status"], ids(scene.ask(text))[0]) == ("found", "mug"), text
    assert [scene.ask(f"is Herman {state}?")["yes"] for state in ("full", "empty", "chipped", "hot")] == [
        True,
        False,
        False,
        None,
    ]
    scene.report_missing("table")
    answer = scene.ask("where is the table?")
    assert (answer["status"], answer["gone"][0]["id"]) == ("not_found", "table") and "had gone by" in answer["text"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("my mug", "where is my mug?"), ("my tea mug", "the tea mug on the table"), ("Big Bertha", "find Big Bertha")],
)
def test_a_given_name_may_hold_the_words_of_a_question(scene, name, text):
    scene.import_objects([TABLE, MUG | {"name": name}, thing("other", "mug", (0.6, 0.2, 0.75), (0.7, 0.3, 0.85))])
    assert (scene.ask(text)["status"], ids(scene.ask(text))) == ("found", ["mug"])
    assert scene.ask("how many mugs are there?")["count"] == 2
