"""Kinds of request beyond "where is it", and what a status promises."""

import pytest

from scenekb.queries.words.interpretation import interpret
from tests.queries.flat import THINGS, box, namer_of

FLAT = namer_of()


def outcome(text, namer=FLAT):
    reading, found = interpret(namer, text)
    assert not reading.unused
    return found


@pytest.mark.parametrize(
    ("text", "yes", "evidence"),
    [
        ("Is there a sofa?", True, {"s1"}),
        ("do we have any bicycles", False, set()),
        ("Could you tell me whether the apple is in the bowl, please?", True, {"a1"}),
        ("is the chair next to the fridge?", True, {"c2"}),
        ("is the sofa next to the washing machine?", False, {"s1"}),
        ("does the office have a bed?", False, set()),
        ("is the bed upstairs?", True, {"e1"}),
        ("is anything on t3?", False, set()),
        ("are all the mugs on a table?", True, {"m1", "m2", "m3"}),
        ("are the mugs all in the kitchen?", False, {"m3"}),
        ("is the fridge taller than the sofa?", True, {"f1"}),
        ("is the bowl bigger than the bed?", False, {"b1"}),
        ("is m1 white?", True, {"m1"}),
        ("is m1 blue?", False, {"m1"}),
        ("is there a bedroom?", True, {"r3"}),
    ],
)
def test_yes_or_no_comes_with_its_evidence(text, yes, evidence):
    found = outcome(text)
    assert (found.yes, set(found.scores), found.status) == (yes, evidence, "found" if evidence else "not_found")


@pytest.mark.parametrize(
    "text",
    [
        "is the fridge shut?",
        "is the washing machine on?",
        "is the washing machine ready?",
        "is the sofa big?",
        "is the sofa by the piano?",
        "is the piano by the sofa?",
        "is there milk in the fridge?",
        "is there a chair in the garage?",
        "are the mugs in the kitchen?",
        "is the mug white?",
    ],
)
def test_what_the_map_cannot_tell_is_neither_yes_nor_no(text):
    found = outcome(text)
    assert found.yes is None and found.status != "found"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("find a stapler or a sofa", {"s1"}),
        ("a piano, a bed or a bowl", {"e1", "b1"}),
        ("the mugs on the bed or the sofa or t2", {"m3"}),
        ("a white or blue mug", {"m1", "m2"}),
        ("bowls and apples", {"b1", "a1"}),
        ("the appliance in the office", {"x1"}),
        ("some food", {"a1"}),
        ("the chairs around the kitchen table", {"c1", "c2"}),
        ("take the apple from the bowl", {"a1"}),
        ("where is the office?", {"r2"}),
        ("what rooms are there", {"r1", "r2", "r3"}),
        ("which room has the bed?", {"r3"}),
        ("which room is the biggest?", {"r1"}),
        ("the room next to the kitchen", {"r2"}),
        ("rooms without a mug", {"r3"}),
        ("which rooms are downstairs?", {"r1", "r2"}),
        ("which floor has a bedroom?", {"f1"}),
    ],
)
def test_alternatives_kinds_and_rooms(text, expected):
    found = interpret(FLAT, text)[1]
    assert (found.status, found.sure) == ("found", expected)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("how many rooms are there?", 3),
        ("how many floors does the house have", 2),
        ("how many chairs does the kitchen have?", 2),
    ],
)
def test_counting(text, count):
    assert (outcome(text).status, outcome(text).count) == ("found", count)


@pytest.mark.parametrize(
    ("text", "answer", "to"),
    [
        ("How wide is the sofa?", "width", None),
        ("do you know how tall the sofa is", "height", None),
        ("what's the sofa's length?", "length", None),
        ("how high is the sofa off the ground", "elevation", None),
        ("what are the dimensions of the sofa", "size", None),
        ("what colour is the sofa", "color", None),
        ("how far is the sofa next to the lamp from the bed?", "distance", "bed"),
        ("how many metres is the sofa from the bed", "distance", "bed"),
        ("how close is the sofa to the bed?", "distance", "bed"),
        ("the distance between the sofa and the kitchen", "distance", "kitchen"),
    ],
)
def test_a_measure_is_read_with_its_ends(text, answer, to):
    reading, _ = interpret(FLAT, text)
    query = reading.query
    assert (query.find.description, query.answer, query.to and query.to.description) == ("sofa", answer, to)
    assert not reading.unused


def test_a_substance_is_found_in_its_package():
    namer = namer_of({"k1": ("milk carton", box(0, 0, 0, 0.1, 0.1, 0.2)), "x2": THINGS["x2"]}, [])
    assert outcome("where can I get some milk?", namer).sure == {"k1"}


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("Bob's sofa", "s1"),
        ("the mug on the left", None),
        ("the mug to the left of the bowl", None),
        ("the chair closest to the lamp in the kitchen", None),
        ("the sofa near the piano", "s1"),
        ("which is bigger, the piano or the sofa?", "s1"),
    ],
)
def test_what_hangs_on_something_unknown_is_a_guess(text, best):
    found = outcome(text)
    assert found.status == "ambiguous" and best in (None, next(iter(found.scores)))


@pytest.mark.parametrize("text", ["the mug in the garage", "the cheese in the fridge", "the lamp on the fourth floor"])
def test_a_place_that_was_not_seen_is_not_said_to_lack_a_thing(text):
    assert outcome(text).status == "ambiguous" and outcome(text).doubts


def test_a_doubtful_object_or_landmark_is_a_guess_and_scores_less():
    namer = namer_of(confidences={"s1": 0.3, "m3": 0.4})
    assert (outcome("the sofa", namer).status, outcome("the sofa", namer).scores) == ("ambiguous", {"s1": 0.65})
    assert outcome("the picture above the sofa", namer).status == "ambiguous"
    assert outcome("is there a sofa?", namer).yes is None
    assert (outcome("how many mugs", namer).status, outcome("how many mugs", namer).count) == ("ambiguous", 3)


def test_looks_alone_make_a_guess_and_widen_a_count():
    namer = namer_of(seen={"backpack": {"w1": 0.99}, "bowl": {"b1": 0.9, "m1": 0.6}})
    assert (outcome("the backpack", namer).status, list(outcome("the backpack", namer).scores)) == ("ambiguous", ["w1"])
    counted = outcome("how many bowls are there", namer)
    assert (counted.status, counted.count, counted.at_most) == ("ambiguous", 1, 2)
