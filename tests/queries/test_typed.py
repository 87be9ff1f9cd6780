from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from scenekb.queries.typed.language import ANCHOR_COUNTS, Query
from scenekb.queries.typed.outcome import outcome_of
from tests.queries.flat import THINGS, box, namer_of

FLAT = namer_of()


def thing(description, *where, **fields):
    return {"description": description, "where": where, **fields}


def condition(kind, *anchors, **fields):
    return {"kind": kind, "to": [thing(one) if isinstance(one, str) else one for one in anchors], **fields}


def run(find, namer=FLAT, **fields):
    return outcome_of(namer, Query.model_validate({"find": find, **fields}))


@pytest.mark.parametrize(
    ("find", "expected"),
    [
        (thing("mug", condition("on", thing("table", room="office"))), {"m3"}),
        (thing("mug", condition("on", thing("table", condition("closest", "sofa")))), {"m1", "m2"}),
        (thing("table", condition("supports", thing(None), negated=True)), {"t3"}),
        (thing(None, condition("contains", "apple")), {"b1"}),
        (thing(None, condition("above", "sofa")), {"p1"}),
        (thing("chair", condition("closest", "refrigerator")), {"c2"}),  # c3 is nearer, behind the wall
        (thing("chair", condition("closest", "trash can", rank=2)), {"c2"}),
        (thing("chair", condition("closest", {"id": "c1"})), {"c2"}),
        (thing("chair", condition("farthest", "trash can")), {"c3"}),
        (thing("chair", condition("between", {"id": "t1"}, "refrigerator")), {"c2"}),
        (thing("chair", condition("tallest")), {"c2"}),
        (thing("table", condition("largest"), room="r2"), {"t2"}),
        (thing("lamp", floor=-1), {"l3"}),
        (thing("lamp", not_room="bedroom"), {"l1", "l2"}),
        (thing("lamp", condition("left", "sofa"), floor=0), {"l1"}),
        (thing("mug", condition("near", {"id": "c1"}, within_m=0.5)), {"m1"}),
        (thing(None, condition("in_corner"), condition("on_floor"), condition("shortest"), room="kitchen"), {"w1"}),
    ],
)
def test_conditions_pick_exactly_the_objects_that_meet_them(find, expected):
    outcome = run(find)
    assert (outcome.status, set(outcome.scores)) == ("found", expected)


@pytest.mark.parametrize(("heading_deg", "left"), [(90, "m1"), (-90, "m2")])
def test_left_depends_on_the_viewpoint(heading_deg, left):
    outcome = run(thing("mug", condition("left", "bowl")), viewpoint={"heading_deg": heading_deg})
    assert list(outcome.scores) == [left]


def test_a_near_miss_is_a_guess_and_is_not_counted():
    namer = namer_of({"t1": THINGS["t1"], "m1": ("mug", box(2, 2, 0.93, 0.1, 0.1, 0.1))}, rooms=[])
    find = thing("mug", condition("on", "table"))
    guess = run(find, namer)
    assert (guess.status, list(guess.scores), guess.unmet) == ("ambiguous", ["m1"], ("on the table",))
    assert run(find, namer, answer="count").count == 0


@pytest.mark.parametrize(
    "find",
    [
        thing("piano"),
        thing("mug", condition("on", "sofa")),
        thing("mug", condition("near", "piano")),
        thing("mug", condition("on", thing("table", condition("near", "piano")))),
        thing("mug", floor=1),
        thing(None, condition("on", {"id": "t3"})),
        thing("chair", condition("tallest", rank=9)),
    ],
)
def test_what_is_not_so_is_not_found_and_says_why(find):
    outcome = run(find)
    assert (outcome.status, outcome.scores) == ("not_found", {})
    assert outcome.unmet or not outcome.exists


def test_best_effort_keeps_a_partial_fit_and_names_the_rest():
    find = thing("mug", condition("on", {"id": "t2"}), condition("near", "piano"))
    assert run(find).status == "not_found"
    guess = run(find, best_effort=True)
    assert (guess.status, next(iter(guess.scores))) == ("ambiguous", "m3")
    assert guess.absent == ("piano",)


def test_a_limit_does_not_cap_a_count():
    outcome = run(thing("mug"), answer="count", limit=1)
    assert (outcome.count, len(outcome.scores)) == (3, 1)


def test_a_colour_that_a_label_lacks_is_unchecked_and_one_that_it_contradicts_is_out():
    assert list(run(thing("white mug")).scores) == ["m1"]
    guess = run(thing("red mug"))
    assert (guess.status, list(guess.scores), guess.unchecked) == ("ambiguous", ["m3"], ("red",))


@pytest.mark.parametrize(("red_logits", "status"), [(5, "found"), (0, "ambiguous"), (-9, "not_found")])
def test_a_colour_is_confirmed_or_denied_by_the_views(red_logits, status):
    def likeness(ids, texts):
        return np.array(
            [[red_logits * (text.split()[0] in ("red", "burgundy", "maroon")) for text in texts]] * len(ids)
        )

    assert run(thing("red mug"), replace(namer_of(seen={"mug": {"m3": 0.9}}), likeness=likeness)).status == status


def test_many_anchors_give_the_same_answer_as_few():
    things = {f"t{i}": ("table", box(3 * i, 0, 0, 1, 1, 0.75)) for i in range(1500)}
    things |= {f"m{i}": ("mug", box(3 * i, 0, 0.75 * (i % 3 == 0), 0.1, 0.1, 0.1)) for i in range(1500)}
    namer = namer_of(things, rooms=[])
    assert run(thing("mug", condition("on", "table")), namer, answer="count").count == 500
    assert list(run(thing("mug", condition("near", {"id": "t700"})), namer).scores) == ["m700"]


@pytest.mark.parametrize("kind", ANCHOR_COUNTS)
@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.filterwarnings("error")
def test_every_condition_copes_with_points_that_coincide(kind, count):
    namer = namer_of({f"o{i}": ("dot", box(0, 0, 0, 0, 0, 0)) for i in range(count)}, rooms=[])
    outcome = run(thing("dot", condition(kind, *["dot"] * ANCHOR_COUNTS[kind])), namer)
    assert all(0 <= score <= 1 for score in outcome.scores.values())


@given(st.sampled_from(sorted(ANCHOR_COUNTS)), st.tuples(*[st.integers(-10_000, 10_000)] * 3))
def test_answers_do_not_depend_on_where_the_origin_is(kind, shift):
    moved = namer_of({key: (label, (np.array(shape) + shift).tolist()) for key, (label, shape) in THINGS.items()})
    find = thing("chair", condition(kind, *["sofa", "trash can"][: ANCHOR_COUNTS[kind]]))
    assert run(find, moved).scores == pytest.approx(run(find).scores, abs=1e-3)


def nest(depth):
    return thing("mug", condition("near", nest(depth - 1))) if depth > 1 else thing("mug")


@pytest.mark.parametrize(
    ("find", "reason"),
    [
        (nest(5), "nested 4 deep"),
        (thing("mug", *[condition("between", "a", "b")] * 8), "16 things"),
        (thing("mug" * 100), "200 characters"),
        (thing("mug", condition("between", "table")), "takes 2 things"),
        (thing("mug", condition("on", "table", rank=2)), "takes no `rank`"),
        (thing("mug", condition("in", thing("kitchen", layer="rooms"))), "only `find` and `to`"),
        (thing("mug", colour="red"), "Extra inputs"),
    ],
)
def test_a_malformed_or_oversized_query_is_refused(find, reason):
    with pytest.raises(ValidationError, match=reason):
        Query.model_validate({"find": find})
