"""Kinds of request beyond "where is it", and what a status promises."""

from dataclasses import replace

import pytest

from scenekb.ingest.details.looks import Look
from scenekb.queries.typed.wording import counted, thing_words
from scenekb.queries.words.interpretation import interpret
from tests.queries.flat import THINGS, box, namer_of

FLAT = namer_of()


@pytest.fixture(scope="module")
def embedding(models):
    return replace(FLAT, embed=models.words.embed_texts)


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
@pytest.mark.slow
def test_a_measure_is_read_with_its_ends(embedding, text, answer, to):
    reading, _ = interpret(embedding, text)
    query = reading.query
    assert (query.find.description, query.answer, query.to and query.to.description) == ("sofa", answer, to)
    assert not reading.unused


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "answer", "thing"),
    [
        ("give me the depth of the tall lamp by the sofa", "depth", "tallest lamp near the sofa"),
        ("roughly how long would the bed be", "length", "bed"),
        ("tally up the mugs on the table", "count", "mugs on the table"),
        ("can you verify that the apple is in the bowl", "whether", "apple in the bowl"),
        ("have you come across a piano", "exists", "piano"),
        ("what's the distance between the lamps", "distance", "lamps"),
        ("where is the tape measure", "one", "tape measure"),
        ("gray long table near the wall", "one", "longest gray table near the wall"),
    ],
)
def test_other_ways_of_asking_are_read_by_embedding(embedding, text, answer, thing):
    query = interpret(embedding, text)[0].query
    assert (query.answer, thing_words(query.find)) == (answer, thing)


@pytest.mark.slow
@pytest.mark.parametrize("text", ["how heavy is the sofa", "what is the price of the bed", "the sofa's former width"])
def test_a_question_that_is_only_like_a_known_one_is_not_sure(embedding, text):
    interpreted = interpret(embedding, text)
    assert not interpreted or interpreted[0].unused or interpreted[1].status != "found"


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
    found = outcome("how many bowls are there", namer)
    assert (found.status, found.count, found.at_most) == ("ambiguous", 1, 2)


@pytest.mark.parametrize(
    ("count", "noun", "said"), [(1, "cups", "1 cup"), (2, "cup", "2 cups"), (2, "box of tea", "2 boxes of tea")]
)
def test_a_noun_agrees_with_its_count(count, noun, said):
    assert counted(count, noun) == said


def perceived(things, confidences=(), alike=(), looks=(), wholes=None):
    seen = {label: {key: 0.9 for key in things if things[key][0] == label} for label, _ in things.values()}
    namer = namer_of(things, [], seen | dict(alike), dict(confidences), wholes)
    return replace(namer, looked=dict(looks).get)


DESK = {"d": ("desk", box(0, 0, 0, 1.5, 0.8, 0.75)), "m": ("mug", box(0.5, 0, 0.75, 0.1, 0.1, 0.1))}


def test_a_scrap_is_neither_counted_nor_the_nearest_but_still_carries_things():
    things = DESK | {"door": ("door", box(3, 0, 0, 0.1, 0.9, 2)), "far": ("desk", box(-4, 0, 0, 1.5, 0.8, 0.75))}
    things |= {"end": ("desk", box(1, 0, 0.5, 0.5, 0.8, 0.25)), "top": ("desk", box(-4, 0, 0.75, 1, 0.5, 0.3))}
    namer = perceived(
        things | {"b": ("book", box(1.1, 0, 0.75, 0.2, 0.2, 0.03))}, {"end": 0.65, "top": 0.9, "far": 0.9}
    )
    assert next(iter(outcome("the desk closest to the door", namer).scores)) == "d"
    assert (outcome("how many desks", namer).count, outcome("how many desks", namer).at_most) == (2, 4)
    assert outcome("is the book on the desk?", namer).yes


def test_a_landmark_may_go_by_a_like_name_and_the_thing_wanted_only_as_a_guess():
    namer = perceived(DESK, alike={"table": {"d": 0.6}})
    assert (outcome("the mug on the table", namer).status, outcome("the table", namer).status) == ("found", "ambiguous")


@pytest.mark.parametrize(("confidence", "status", "yes"), [(0.95, "not_found", False), (0.5, "ambiguous", None)])
def test_a_holder_that_the_map_lacks_may_be_a_doubtful_one_that_it_has(confidence, status, yes):
    namer = perceived(DESK, {"d": confidence})
    assert (outcome("the mug on the cart", namer).status, outcome("is there a mug on the cart", namer).yes) == (
        status,
        yes,
    )


PEN = DESK | {"p": ("", box(0.3, 0, 0.75, 0.14, 0.01, 0.01))}


def test_what_a_closer_look_found_is_a_thing_like_any_other_under_that_name_alone():
    namer = perceived(PEN, looks={"pen": Look("", {"p": 0.8}, [])}, wholes={"p": None})
    for text, sure in [
        ("the pen on the desk", {"p"}),
        ("the mug beside the pen", {"m"}),
        ("what is on the desk", {"m"}),
    ]:
        assert (outcome(text, namer).status, outcome(text, namer).sure) == ("found", sure), text
    assert outcome("the pen under the desk", namer).status != "found"
    for text in ("Bob's pen", "how many pen are there"):
        assert (outcome(text, namer).status, list(outcome(text, namer).scores)) == ("ambiguous", ["p"])


@pytest.mark.parametrize(
    ("text", "look", "status", "ids"),
    [
        ("the pen", {"pen": Look("", {"p": 0.3}, [])}, "ambiguous", ["p"]),
        ("the handle of the desk", {}, "ambiguous", ["d"]),
        ("the handle of the desk", {"desk handle": Look("", {"p": 0.8}, [])}, "found", ["p"]),
        ("the desk", {"desk": Look("", {"p": 0.8}, ["d"])}, "found", ["d"]),
        ("the computer desk", {"computer desk": Look("", {"q": 0.9}, [])}, "ambiguous", ["d"]),
        ("the travel mug", {"travel mug": Look("", {"q": 0.6}, [])}, "ambiguous", ["m"]),
        ("the travel mug", {"travel mug": Look("", {"q": 0.9}, [])}, "found", ["q"]),
        ("the vase", {}, "ambiguous", ["m"]),
        ("the vase", {"vase": Look("", {}, ["m"])}, "not_found", []),
        ("the vase", {"vase": Look("", {"m": 0.9}, [])}, "ambiguous", ["m"]),
        ("the white mug", {"white mug": Look("", {"m": 0.9}, [])}, "found", ["m"]),
        ("the chipped mug", {"chipped mug": Look("", {"m": 0.9}, [])}, "ambiguous", ["m"]),
    ],
)
def test_what_a_closer_look_settles(text, look, status, ids):
    things, wholes = PEN | {"q": ("", box(3, 0, 0, 0.1, 0.1, 0.2))}, {"p": "d", "q": None}
    found = outcome(text, perceived(things, alike={"vase": {"m": 0.6}}, looks=look, wholes=wholes))
    assert (found.status, list(found.scores)) == (status, ids)
