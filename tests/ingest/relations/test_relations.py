import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenekb.errors import TooLarge
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.relations.degrees import DEGREES, HOLDS, Pairs
from scenekb.ingest.relations.forms import Form, form_of
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.ingest.relations.relate import relate
from scenekb.ingest.site import Site
from scenekb.perception.models import Models
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject
from scenekb.settings import Settings
from scenekb.sources.simulator import generate_home

LABELS = ["table", "mug", "chair", "cabinet", "drawer", "shelf", "hook", "wall", "thing"]


def thing(label, low, high, key=None):
    box = Box(tuple(low), tuple(high))
    return SceneObject(key or label, label, box, Prism.of_box(box), "imported")


def shaped(label, footprint, bottom_z, top_z):
    ring = np.array(footprint, float)
    boxed = thing(label, (*ring.min(0), bottom_z), (*ring.max(0), top_z))
    return replace(boxed, prism=Prism(ring, bottom_z, top_z))


def relations(*things):
    ordered = sorted(things, key=lambda one: one.id)
    return set(relate(ordered, ordered))


def holders(*things):
    return {edge for edge in relations(*things) if edge.type in ("ON", "IN")}


def random_thing(random, key, extent_m):
    # On a grid, so that contacts and ties are common.
    low = random.integers(0, [extent_m * 10, 10, 8]) / 10
    return thing(str(random.choice(LABELS)), low.tolist(), (low + random.integers(0, 8, 3) / 10).tolist(), key)


TABLE = thing("table", (0, 0, 0), (1.6, 0.9, 0.75))


@pytest.mark.parametrize("label", ["table", "unheard-of"])
@pytest.mark.parametrize("table_z", [(0.72, 0.75), (0, 0.75), (0.4, 0.78), (0, 0.86)])
@pytest.mark.parametrize("mug_z", [(0.75, 0.85), (0.79, 0.86), (0.73, 0.85)])
def test_a_mug_is_on_a_table_however_much_of_each_was_seen(label, table_z, mug_z):
    table = thing(label, (0, 0, table_z[0]), (1.6, 0.9, table_z[1]))
    assert relations(table, thing("mug", (0.5, 0.4, mug_z[0]), (0.6, 0.5, mug_z[1]))) == {("mug", "ON", label)}


@pytest.mark.parametrize("chair_z", [(0, 0.9), (0, 0.7), (0.42, 0.9), (0.55, 0.85)])
def test_a_chair_that_is_pushed_in_is_under_the_table(chair_z):
    chair = thing("chair", (0.5, -0.08, chair_z[0]), (0.95, 0.4, chair_z[1]))
    assert relations(TABLE, chair) == {("chair", "UNDER", "table"), ("table", "ABOVE", "chair")}


@pytest.mark.parametrize("label", ["table", "unheard-of"])
def test_a_bin_on_the_floor_is_under_the_table(label):
    found = relations(replace(TABLE, label=label), thing("bin", (0.2, 0.2, 0), (0.5, 0.5, 0.4)))
    assert found == {("bin", "UNDER", "table"), ("table", "ABOVE", "bin")}


def test_a_mug_at_the_edge_of_a_magazine_is_on_the_table():
    magazine, mug = (
        thing("magazine", (0.2, 0.2, 0.74), (0.56, 0.6, 0.76)),
        thing("mug", (0.5, 0.3, 0.75), (0.65, 0.4, 0.85)),
    )
    assert holders(TABLE, magazine, mug) == {("magazine", "ON", "table"), ("mug", "ON", "table")}


def test_the_holder_is_the_direct_one():
    bowl, apple = (
        thing("bowl", (0.2, 0.2, 0.75), (0.45, 0.45, 0.83)),
        thing("apple", (0.3, 0.3, 0.76), (0.38, 0.38, 0.84)),
    )
    plate, cake = thing("plate", (1, 0.2, 0.75), (1.25, 0.45, 0.77)), thing("cake", (1.1, 0.3, 0.77), (1.2, 0.4, 0.82))
    assert holders(TABLE, bowl, apple, plate, cake) == {
        ("bowl", "ON", "table"),
        ("apple", "IN", "bowl"),
        ("plate", "ON", "table"),
        ("cake", "ON", "plate"),
    }


@pytest.mark.parametrize(("label", "relation"), [("sofa", "ON"), ("bookshelf", "ON"), ("cupboard", "IN")])
def test_the_label_says_what_is_inside_a_box(label, relation):
    found = relations(thing(label, (0, 0, 0), (2, 0.9, 0.9)), thing("book", (1, 0.3, 0.45), (1.2, 0.6, 0.5)))
    assert found == {("book", relation, label)}


def test_a_towel_hangs_on_its_rail():
    rail, towel = thing("rail", (0, 0, 1.2), (0.6, 0.08, 1.24)), thing("towel", (0.1, 0.02, 0.7), (0.5, 0.1, 1.25))
    assert holders(rail, towel) == {("towel", "ON", "rail")}


def test_a_picture_is_above_the_sofa_and_a_lamp_beside_it():
    sofa = thing("sofa", (0, 0.1, 0), (2, 1, 0.8))
    picture = thing("picture", (0.6, 0, 1.3), (1.4, 0.03, 1.8))
    assert relations(sofa, picture) == {("picture", "ABOVE", "sofa"), ("sofa", "UNDER", "picture")}
    lamp, far = thing("lamp", (2.2, 0.3, 0), (2.5, 0.6, 1.5)), thing("plant", (4, 0, 0), (4.4, 0.4, 1))
    assert relations(sofa, lamp, far) == {("lamp", "BESIDE", "sofa"), ("sofa", "BESIDE", "lamp")}


def test_footprints_count_where_boxes_mislead():
    desk = shaped("desk", [(0, 0), (2, 0), (2, 0.6), (0.6, 0.6), (0.6, 2), (0, 2)], 0, 0.75)
    in_the_bay = thing("vase", (1.4, 1.4, 0.75), (1.5, 1.5, 0.95))
    assert holders(desk, in_the_bay) == set()
    hidden_behind_the_mug = [(0, 0), (1.6, 0), (1.6, 0.9), (0.62, 0.9), (0.62, 0.6), (0.48, 0.6), (0.48, 0.9), (0, 0.9)]
    mug = thing("mug", (0.5, 0.62, 0.75), (0.6, 0.72, 0.85))
    assert holders(shaped("table", hidden_behind_the_mug, 0.72, 0.75), mug) == {("mug", "ON", "table")}


def test_points_and_lines_are_related_too():
    point = thing("tag", (0.5, 0.5, 0.75), (0.5, 0.5, 0.75))
    line = shaped("pen", [(1, 0.2), (1.05, 0.25), (1.1, 0.3)], 0.75, 0.76)
    assert holders(TABLE, point, line) == {("tag", "ON", "table"), ("pen", "ON", "table")}


@pytest.mark.parametrize(
    ("label", "form"),
    [
        ("Kitchen Cabinets", Form.CONTAINER),
        ("box of tea", Form.CONTAINER),
        ("DiningTable", Form.TABLE),
        ("counter_top", Form.SURFACE),
        ("table lamp", Form.UNKNOWN),
        ("vegetable", Form.UNKNOWN),
        ("стол", Form.UNKNOWN),
    ],
)
def test_forms_follow_the_head_noun(label, form):
    assert form_of(label) == form


def test_degrees_broadcast_and_fall_with_distance():
    mugs = [[(x, 0.4, 0.75), (x + 0.1, 0.5, 0.85)] for x in (0.5, 1.58, 2.5)]
    degrees = DEGREES["ON"](Pairs.of_boxes(np.array(mugs)[:, None], [TABLE.box]))[:, 0]
    assert degrees[0] > HOLDS > degrees[1] > degrees[2] > 0


@given(st.integers(0, 2**32 - 1))
def test_edges_are_bounded_and_never_contradict(seed):
    random = np.random.default_rng(seed)
    edges = relations(*(random_thing(random, str(number), 1) for number in range(60)))
    pairs = [(source, target) for source, _, target in edges]
    held = {(source, target) for source, kind, target in edges if kind in ("ON", "IN")}
    assert len(set(pairs)) == len(pairs)
    assert len(dict(held)) == len(held)
    assert not held & {(target, source) for source, target in held}
    assert max(np.unique([source for source, _ in pairs], return_counts=True)[1]) <= 9


@pytest.mark.slow
@given(st.integers(0, 2**32 - 1))
def test_incremental_equals_batch(seed):
    random = np.random.default_rng(seed)
    site = Site(MapState("none"), Models(Settings()), None, [RelationLayer])
    for count in (150, 1, 2, 1, 3):
        for key in map(str, random.integers(0, 150, count)):
            if key in site.state.objects and random.random() < 0.4:
                site.state.drop_object(key)
            else:
                site.state.put_object(random_thing(random, key, 40))
        site.checkpoint(settled=True)
        assert set(site.state.graph.edges) == relations(*site.state.objects.values())


@pytest.mark.slow
def test_a_heap_of_coinciding_boxes_is_refused():
    with pytest.raises(TooLarge, match="in metres"):
        relations(*(thing("bolt", (0, 0, 0), (0.1, 0.1, 0.1), str(number)) for number in range(20_000)))


@pytest.mark.slow
@pytest.mark.parametrize(("noise_m", "least"), [(0, 0.99), (0.01, 0.9)])
def test_holders_in_generated_homes(noise_m, least):
    random, right, said, true = np.random.default_rng(0), 0, 0, 0
    for home in (generate_home(seed, rooms=6) for seed in range(4)):
        boxes = [np.sort(one.box + random.normal(0, noise_m, (2, 3)), 0) for one in home.things]
        found = holders(*(thing(one.label, *box, one.id) for one, box in zip(home.things, boxes, strict=True)))
        right, said, true = right + len(found & set(home.relations)), said + len(found), true + len(home.relations)
    assert 2 * right / (said + true) >= least


@pytest.mark.slow
def test_holders_in_furnished_rooms(data):
    right = said = true = 0
    for path in (data / "relations").glob("*.json"):
        room = json.loads(path.read_text())
        found = holders(*(thing(o["label"], o["box"]["min"], o["box"]["max"], o["id"]) for o in room["objects"]))
        judged = [edge.target in room["parents"][edge.source] for edge in found if edge.source in room["parents"]]
        right, said, true = right + sum(judged), said + len(judged), true + len(room["parents"])
    assert 2 * right / (said + true) >= 0.92
