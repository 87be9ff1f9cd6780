import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenekb.queries.labels import Labels
from scenekb.queries.words.interpretation import interpret
from tests.queries.flat import THINGS, box, namer_of

FLAT = namer_of()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where's the FRIDGE?", {"f1"}),
        ("the refridgerator", {"f1"}),
        ("where is the mug on the office table?", {"m3"}),
        ("what is in the bowl", {"a1"}),
        ("what is the white mug standing on?", {"t1"}),
        ("on which table is the blue mug?", {"t1"}),
        ("what is m3 on?", {"t2"}),
        ("which room is the bed in?", {"e1"}),
        ("which mug is closest to the trash can?", {"m1"}),
        ("the closest chair to the trash can", {"c1"}),
        ("the second closest chair to the trash can", {"c2"}),
        ("the table with a bowl on it", {"t1"}),
        ("the table with nothing on it", {"t3"}),
        ("tables without a mug", {"t3"}),
        ("A blue mug sits on this table.", {"t1"}),
        ("chairs that are not in the kitchen", {"c3"}),
        ("the lamp upstairs", {"l3"}),
        ("Facing the couch, pick the lamp on the right of it.", {"l2"}),
        ("standing at the sofa and looking at the bowl, the mug left of the bowl", {"m2"}),
        ("Of the chairs, I want the tallest one", {"c2"}),
        ("mugs within 50 cm of c1", {"m1"}),
        ("the mugs on the table that is closest to the sofa", {"m1", "m2"}),
    ],
)
def test_common_questions_are_understood_in_full(text, expected):
    reading, outcome = interpret(FLAT, text)
    assert (outcome.status, reading.unused) == ("found", ())
    assert set(list(outcome.scores)[: outcome.count]) == expected


@pytest.mark.parametrize(
    ("text", "count"),
    [("how many mugs are there?", 3), ("count the chairs in the kitchen", 2), ("how many bicycles do we have", 0)],
)
def test_counting(text, count):
    reading, outcome = interpret(FLAT, text)
    assert (reading.query.answer, outcome.count) == ("count", count)


@pytest.mark.parametrize(
    "text", ["the cable", "where is the toilet", "the coffee machine", "the piano next to the sofa", "a mug on the bed"]
)
def test_an_absent_thing_is_not_its_nearest_word(text):
    assert interpret(FLAT, text)[1].status == "not_found"


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("the sofa that moved yesterday", "yesterday"),
        ("mugs on the table or in the bowl", "or"),
        ("the velvet sofa", "velvet"),
        ("the table with five mugs on it", "five"),
        ("the sofa against the wall", "wall"),
        ("the lamp at the sofa, by the piano", "piano"),
        ("the sofa. A dog is under the bed", "dog under the bed"),
        ("don't bring the sofa", "not"),
        ("the chair closest to the edge of the sofa", "edge"),
    ],
)
def test_nothing_is_dropped_silently(text, left_out):
    reading, outcome = interpret(FLAT, text)
    assert outcome.scores
    assert left_out in " ".join([*reading.unused, *outcome.unchecked, *outcome.unmet])


@pytest.mark.parametrize(
    ("text", "use", "room"),
    [
        ("something to sit on in the office", "sit on", "office"),
        ("I want to watch a film", "watch a film", None),
        ("I bought ice cream, where should it go?", "store ice cream", None),
        ("fry an egg", "fry an egg", None),
    ],
)
def test_a_need_becomes_a_use(text, use, room):
    find = interpret(FLAT, text)[0].query.find
    assert (find.use, find.room, find.description) == (use, room, None)


@pytest.mark.parametrize("text", ["hello", "???", "what is the wifi password?", "the mug " + "near the chair " * 100])
def test_what_names_nothing_or_too_much_is_not_understood(text):
    assert interpret(FLAT, text) is None


def test_a_label_may_hold_the_words_of_a_question():
    namer = namer_of({"k1": ("Small parts on top", box(0, 0, 0, 1, 1, 1)), "k2": ("冰箱", box(5, 0, 0, 1, 1, 1))}, [])
    assert list(interpret(namer, "where are the small parts on top?")[1].scores) == ["k1"]
    assert list(interpret(namer, "冰箱")[1].scores) == ["k2"]


def test_a_pattern_on_a_thing_is_part_of_its_looks():
    seen = {"mug": {"m1": 0.9, "m2": 0.9}, "flower": {"m2": 0.8}, "mug with flower": {"m2": 0.9}}
    assert list(interpret(namer_of(seen=seen), "the mug with flowers")[1].scores) == ["m2"]


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("tables", {"table", "Coffee Table"}),
        ("coffee table", {"Coffee Table"}),
        ("white board", {"whiteboard"}),
        ("couch", {"sofa"}),
        ("bottle", {"case of water bottles"}),
        ("toilet", set()),
    ],
)
def test_which_labels_a_phrase_names(phrase, expected):
    labels = Labels(
        ["table", "Coffee Table", "table lamp", "whiteboard", "sofa", "toilet paper", "case of water bottles"]
    )
    assert set(labels.named_by(phrase, lambda _: {"toilet paper": 0.8})) == expected


WORDS = """
    the a this that which what it one nothing not no and or of to from with without on in under between near closest
    facing looking at standing left right top middle corner second largest red two mug table chairs sofa kitchen
    upstairs how many something I want is where should go , . ? within 0 2 m has t1 piano
    are there all than taller tall far room rooms floors open off does have some
"""


@settings(max_examples=120)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=14).map(" ".join) | st.text(max_size=30))
def test_any_text_gets_an_answer_of_real_objects(text):
    interpreted = interpret(FLAT, text)
    assert interpreted is None or set(interpreted[1].scores) <= {*THINGS, "r1", "r2", "r3", "f0", "f1"}
