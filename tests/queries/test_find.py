"""`find` on real stores and models. Looks are a picture, or a phrase with the margin by which that phrase matches."""

import uuid

import numpy as np
import pytest
import skimage.data

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore import ledger
from scenekb.ingest.label_vectors import LabelVectorLayer
from scenekb.ingest.site import Site
from scenekb.queries.cypher.similarity import Similar, scored_matches
from scenekb.queries.find import find
from scenekb.queries.matching import match_objects
from scenekb.scene.objects import Appearance, Primitive, SceneObject

pytestmark = pytest.mark.slow

BOX = Box((0, 0, 0), (1, 1, 1))


def thing(key, label, confidence=0.9, looks=None, source="perceived", surroundings=None):
    return SceneObject(key, label, BOX, Prism.of_box(BOX), source, confidence, looks, surroundings)


@pytest.fixture
def change(store, models):
    def commit(name, put=(), drop=(), segments=()):
        row = store.reader(name).row
        with store.postgres.connection() as connection:
            site = Site(ledger.load(connection, row), models, None, [LabelVectorLayer])
            for one in put:
                site.state.put_object(one)
            for segment in segments:
                site.state.put_primitive(segment)
            for key in drop:
                site.state.drop_object(key)
            with connection.transaction():
                ledger.commit(connection, row.id, site.checkpoint(settled=True), models.embedder_name)
        return store.reader(name)

    return commit


@pytest.fixture
def map_of(store, models, change):
    def make(*things):
        store.create_map(name := f"find-{uuid.uuid4().hex[:8]}", models.embedder_name)
        return change(name, things)

    return make


@pytest.fixture
def like(models):
    return lambda phrase, margin: Appearance(models.embedder.embed_texts([phrase])[0], 1 - margin)


@pytest.fixture
def seen(models):
    return lambda image: models.vocabulary.appearance(models.embedder.embed_images([image]))


def test_labels_come_first_and_a_neighbour_in_the_crop_is_left_out(map_of, models, like):
    reader = map_of(
        thing("shelf", "bookshelf", looks=like("bookshelf", 0.02)),
        thing("unsure", "drawer", 0.2, like("bookshelf", 0.04)),
        thing("books", "books", looks=like("bookshelf", 0.04)),
        thing("scrap", "rope", 0.2, like("bookshelf", 0.01)),
    )
    scores = match_objects(reader, models, "bookshelf")
    assert list(scores) == ["shelf", "unsure"]
    assert all(0.5 <= score <= 1 for score in scores.values())


def test_a_guessed_label_is_no_match_but_a_given_one_is(map_of, models, like):
    unlike = like("piano", -0.03)
    reader = map_of(
        thing("guessed", "piano", 0.2, unlike),
        thing("sure", "piano", 0.9, unlike),
        thing("inspected", "piano", 0.2, unlike, "inspected"),
        thing("imported", "piano", 1.0, None, "imported"),
    )
    assert list(match_objects(reader, models, "piano")) == ["imported", "sure", "inspected"]


@pytest.mark.parametrize(
    ("phrase", "label", "margin", "is_found"),
    [
        ("sofa", "chair", 0.005, False),
        ("sofa", "chair", 0.02, True),
        ("mug with stripes", "cup", -0.005, True),
        ("mug with stripes", "cup", -0.02, False),
        ("toilet paper", "toilet", -0.005, False),
    ],
)
def test_a_label_counts_for_or_against_a_likeness(map_of, models, like, phrase, label, margin, is_found):
    assert bool(match_objects(map_of(thing("it", label, looks=like(phrase, margin))), models, phrase)) == is_found


def test_among_plain_likenesses_the_surer_thing_of_that_kind_comes_first(map_of, models, like):
    reader = map_of(
        thing("unsure", "valve", 0.5, like("old valve", 0.08)), thing("sure", "valve", 0.95, like("old valve", 0.05))
    )
    assert list(match_objects(reader, models, "old valve")) == ["sure", "unsure"]


def test_a_piece_that_is_named_like_a_sure_thing_is_no_match(map_of, models, like):
    piece = thing("piece", "desk", 0.4, like("desk", 0.03))
    assert list(match_objects(map_of(piece), models, "desk")) == ["piece"]
    assert list(match_objects(map_of(piece, thing("desk", "desk", 0.95, like("desk", 0.03))), models, "desk")) == [
        "desk"
    ]


def test_a_whole_never_answers_for_its_part(map_of, models, like):
    reader = map_of(thing("chair", "office chair", looks=like("seat of the chair", 0.05)))
    assert find(reader, models, "seat of the chair", 5).status == "not_found"


def test_an_article_changes_nothing(map_of, models):
    reader = map_of(thing("p", "printer", source="imported"), thing("f", "A frame", source="imported"))
    assert [list(match_objects(reader, models, text)) for text in ("The printer", "a frame")] == [["p"], ["f"]]


def test_the_colour_has_to_be_right(map_of, models, seen):
    red = skimage.data.stereo_motorcycle()[0]
    reader = map_of(thing("red", "scooter", 0.3, seen(red)), thing("blue", "scooter", 0.3, seen(red[..., ::-1])))
    found = [set(match_objects(reader, models, f"{color} motorcycle")) for color in ("red", "blue", "green", "")]
    assert found == [{"red"}, {"blue"}, set(), {"red", "blue"}]


def test_what_shows_only_in_the_surroundings_is_near_and_not_a_match(map_of, models, seen):
    cup, cat = seen(skimage.data.coffee()), seen(skimage.data.chelsea())
    reader = map_of(thing("cup", "cup", looks=cup, surroundings=cat))
    answers = [find(reader, models, text, 5) for text in ("cat", "cup", "bicycle")]
    assert [(answer.status, len(answer.matches), len(answer.near)) for answer in answers] == [
        ("not_found", 0, 1),
        ("found", 1, 0),
        ("not_found", 0, 0),
    ]
    assert "near the cup" in answers[0].text


def test_a_need_finds_what_serves_it(map_of, models):
    reader = map_of(thing("mug", "mug", source="imported"), thing("table", "coffee table", source="imported"))
    assert [match.id for match in find(reader, models, "something to drink coffee from", 5).matches] == ["mug"]
    assert find(reader, models, "somewhere to sleep", 5).status == "not_found"


def test_a_phrase_asked_before_follows_every_kind_of_change(map_of, change, models, like):
    """Each step is compared with a new map of the same objects, of which nothing is remembered."""
    valve, unlike = like("valve", 0.03), like("valve", -0.05)
    things = {"a": thing("a", "pipe", 0.3, valve), "b": thing("b", "pipe", 0.3, unlike, surroundings=unlike)}
    reader, answers = map_of(*things.values()), []
    steps = [
        ([], []),
        ([thing("b", "pipe", 0.3, valve, surroundings=unlike)], []),  # only its vector changes
        ([thing("c", "valve", 1.0, source="imported")], ["a"]),
        ([thing("c", "hose", source="imported"), thing("b", "pipe", 0.3, unlike, surroundings=unlike)], []),
        ([thing("b", "pipe", 0.3, unlike, surroundings=valve)], []),
        ([thing("b", "pipe", 0.3, unlike)], []),
    ]
    for put, drop in steps:
        things = {key: one for key, one in things.items() if key not in drop} | {one.id: one for one in put}
        followed = find(change(reader.name, put, drop), models, "valve", 5)
        afresh = find(map_of(*things.values()), models, "valve", 5)
        assert (followed.matches, followed.near) == (afresh.matches, afresh.near)
        answers.append(([match.id for match in followed.matches], [match.id for match in followed.near]))
    assert answers == [(["a"], []), (["a", "b"], []), (["c", "b"], []), ([], []), ([], ["b"]), ([], [])]
    assert list(reader.records("label")) == ["hose", "pipe"]


def test_a_phrase_asked_before_follows_the_segments_and_binds_them_for_cypher(map_of, change, models, like):
    reader, answers = map_of(thing("a", "pipe", looks=like("valve", -0.05))), []
    for margin in (-0.05, 0.01, 0.06):
        reader = change(reader.name, segments=[Primitive("s1", BOX, like("valve", margin), "a")])
        answer, bound = find(reader, models, "valve", 5), scored_matches(reader, models, Similar(text="valve"))
        assert bound == [{"id": match.id, "score": match.score, "part_of": "a"} for match in answer.matches]
        answers.append(([match.id for match in answer.matches], [match.id for match in answer.near]))
    assert answers == [([], []), ([], ["a"]), (["s1"], [])]


def test_no_match_is_lost_among_many(map_of, models, like):
    valve = like("valve", 0.02)
    faint = Appearance(valve.embedding * np.float32(0.5), 0.48)
    matches = [thing(f"match {number}", "pipe", looks=faint) for number in range(30)]
    others = [thing(f"other {number}", "pipe", looks=like("valve", -0.05)) for number in range(30)]
    assert set(match_objects(map_of(*matches, *others), models, "valve")) == {one.id for one in matches}
