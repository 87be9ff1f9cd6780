from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.offline import KeptRecords
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.ingest.site import Site
from scenekb.ingest.vicinities.description import describe
from scenekb.ingest.vicinities.layer import VicinityLayer
from scenekb.ingest.vicinities.neighbors import gaps_m, near_pairs
from scenekb.perception.models import Models
from scenekb.scene.graph import Edge
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject
from scenekb.scene.working_graph import WorkingGraph
from scenekb.settings import Settings
from scenekb.sources.simulator import generate_home


def thing(key, x, y, size, z=0.0, keyframes=()):
    box = Box((x - size[0] / 2, y - size[1] / 2, z), (x + size[0] / 2, y + size[1] / 2, z + size[2]))
    return SceneObject(key, key.rstrip("0123456789"), box, Prism.of_box(box), "imported", keyframes=keyframes)


def dining(x=0.0, n=1, keyframes=()):
    return [
        thing(f"table{n}", x, 0, (1.4, 0.8, 0.75), keyframes=keyframes),
        thing(f"chair{n}1", x - 0.3, 0.8, (0.45, 0.45, 0.9), keyframes=keyframes),
        thing(f"chair{n}2", x + 0.3, 0.8, (0.45, 0.45, 0.9), keyframes=keyframes),
        thing(f"mug{n}", x + 0.6, 0, (0.1, 0.1, 0.1), z=0.75, keyframes=keyframes),
    ]


def new_site(state=None):
    return Site(state or MapState("none"), Models(Settings()), None, (RelationLayer, VicinityLayer))


def put(site, things):
    for each in things:
        site.state.put_object(each)
    return site.checkpoint(True)


def mapped(things):
    site = new_site()
    put(site, things)
    return site


def groups(site, kind="Vicinity"):
    graph = site.state.graph
    return {key: set(graph.targets(key, "CONTAINS")) for key, node in graph.nodes.items() if node.kind == kind}


def vicinity_of(site, key):
    (vicinity,) = site.state.graph.sources(key, "CONTAINS", "Vicinity")
    return vicinity


def properties_around(site, key):
    return site.state.graph.nodes[vicinity_of(site, key)].properties


def connections(site, kind="Vicinity"):
    graph = site.state.graph
    return {e: p for e, p in graph.edges.items() if e.type == "CONNECTS" and graph.nodes[e.source].kind == kind}


def put_rooms(site, **rooms):
    for room, keys in rooms.items():
        site.state.graph.put_node("Room", room, {})
        site.state.graph.set_targets(room, "CONTAINS", keys, "Object")
    site.checkpoint(True)


def test_a_table_gathers_its_chairs_and_what_it_holds():
    site = mapped(dining() + dining(x=8, n=2))
    assert sorted(map(sorted, groups(site).values())) == [
        ["chair11", "chair12", "mug1", "table1"],
        ["chair21", "chair22", "mug2", "table2"],
    ]
    properties = properties_around(site, "mug1")
    assert (properties["center"], properties["size"]) == ("table1", 4)
    assert properties["description"] == "table; holds: mug; nearby: chair x2"
    assert not connections(site) and len(groups(site, "Zone")) == 2


def test_a_larger_cupboard_does_not_outrank_a_laid_table():
    site = mapped([*dining(), thing("cupboard", 1.4, 0, (0.6, 1.2, 2.0))])
    assert properties_around(site, "mug1")["center"] == "table1"
    assert properties_around(site, "cupboard")["size"] == 1
    assert list(connections(site).values()) == [{"gap_m": 0.4, "covisibility": 0}]
    assert list(groups(site, "Zone").values()) == [set(groups(site))]


def test_a_thin_shelf_keeps_a_bulky_thing_that_stands_on_it():
    site = mapped([thing("shelf", 0, 0, (1, 0.4, 0.02), z=1), thing("box", 0, 0, (0.4, 0.3, 0.3), z=1.02)])
    assert properties_around(site, "box")["description"] == "shelf; holds: box"


def test_things_never_seen_together_are_apart_unless_they_touch():
    table = thing("table", 0, 0, (1.4, 0.8, 0.75), keyframes=(1, 2))
    behind_a_screen = thing("bin", 1.2, 0, (0.3, 0.3, 0.5), keyframes=(7,))
    added_later = thing("mug", 0, 0, (0.1, 0.1, 0.1), z=0.75, keyframes=(9,))
    site = mapped([table, behind_a_screen, added_later])
    assert sorted(map(sorted, groups(site).values())) == [["bin"], ["mug", "table"]]
    assert not connections(site)
    put(site, [replace(behind_a_screen, keyframes=(2, 7))])
    assert len(groups(site)) == 1


def test_a_connection_has_the_most_covisibility_of_any_pair():
    sofa = thing("sofa", 3, 0, (2, 0.9, 0.8), keyframes=(1, 2, 3, 4))
    table, *others = dining(keyframes=(1, 9))
    site = mapped([sofa, replace(table, keyframes=(1, 2, 3, 9)), *others])
    assert list(connections(site).values()) == [{"gap_m": 1.3, "covisibility": 3}]


def test_a_wall_found_later_splits_a_vicinity_and_the_table_keeps_its_id():
    site = mapped(dining())
    before = vicinity_of(site, "table1")
    put_rooms(site, r1=["table1", "mug1"], r2=["chair11", "chair12"])
    assert groups(site)[before] == {"table1", "mug1"}
    assert site.state.graph.targets("r2", "CONTAINS", "Vicinity") == [vicinity_of(site, "chair11")]
    assert len(groups(site, "Zone")) == 2 and len(connections(site, "Zone")) == 1
    site.state.graph.drop_node("r2")
    put_rooms(site, r1=site.state.objects)
    assert list(groups(site)) == [before] and len(groups(site, "Zone")) == 1


def test_a_moved_mug_changes_two_vicinities_and_nothing_else():
    site = mapped([each for n in range(1, 9) for each in dining(x=3.0 * n, n=n)])
    left, joined = vicinity_of(site, "table1"), vicinity_of(site, "table5")
    delta = put(site, [thing("mug1", 15, 0, (0.1, 0.1, 0.1), z=0.75)]).graph
    assert set(delta.nodes) == {"mug1", left, joined}
    assert delta.edges[Edge(left, "CONTAINS", "mug1")] is None
    assert delta.nodes[joined].properties["description"] == "table; holds: mug x2; nearby: chair x2"
    assert not put(site, [site.state.objects["mug3"]]).graph.nodes


def test_a_floor_and_a_row_of_shelves_do_not_swallow_everything():
    shelves = [thing(f"shelf{n:02}", n, 5, (1, 0.4, 2)) for n in range(30)]
    site = mapped([thing("floor", 0, 0, (8, 8, 0.1), z=-0.1), *dining(), *shelves])
    assert properties_around(site, "floor")["size"] == 1
    assert max(map(len, groups(site).values())) == 4


def test_a_description_stays_short():
    text = describe("x" * 200, [f"kind {n}" for n in range(500)], ["chair"] * 300)
    assert len(text) < 200 and text.endswith("and 492 more; nearby: chair x300")


def test_a_mug_among_hundreds_finds_the_table_and_a_pile_has_few_pairs():
    mugs = [thing("mug", x, y, (0.04, 0.04, 0.1), z=0.75).box for x, y in np.mgrid[-1:1:30j, -1:1:30j].reshape(2, -1).T]
    boxes = np.array([thing("table", 0, 0, (2.1, 2.1, 0.75)).box, *mugs, *[mugs[0]] * 500])
    pairs = near_pairs(boxes, [()] * len(boxes), 2.0)
    assert (pairs.first == 0).sum() == len(boxes) - 1
    assert len(pairs.first) < 12 * len(boxes)


scattered = st.builds(
    lambda number, x, y, z, size, keyframes: thing(f"thing{number}", x, y, size, z, tuple(keyframes)),
    st.integers(0, 14),
    st.floats(0, 9),
    st.floats(0, 2),
    st.sampled_from([0, 0, 0.75]),
    st.sampled_from([(0, 0, 0), (0.1, 0.1, 0.1), (0.5, 0.5, 0.75), (1.5, 1, 0.75), (12, 1, 1)]),
    st.sets(st.integers(0, 3)),
)


@given(st.lists(scattered, max_size=9))
def test_among_few_things_every_near_pair_is_found(things):
    things = list({each.box.center: each for each in things}.values())
    boxes = np.array([each.box for each in things]).reshape(-1, 2, 3)
    first, second = np.triu_indices(len(things), 1)
    near = gaps_m(boxes[first], boxes[second]) <= 1.0
    expected = [(a, b, len({*things[a].keyframes} & {*things[b].keyframes})) for a, b in np.c_[first, second][near]]
    pairs = near_pairs(boxes, [each.keyframes for each in things], 1.0)
    assert list(zip(pairs.first, pairs.second, pairs.covisibility, strict=True)) == expected


@pytest.mark.slow
@given(st.lists(st.tuples(st.lists(scattered, max_size=8), st.sets(st.integers(0, 14))), min_size=1, max_size=3))
def test_any_edits_leave_a_partition_and_a_restart_changes_nothing(rounds):
    site, records = new_site(), {}
    for things, dropped in rounds:
        graph = site.state.graph
        stored = KeptRecords({key: body for key, body in records.items() if body})
        restarted = new_site(MapState("none", WorkingGraph(graph.nodes, graph.edges), stored))
        for each in site, restarted:
            for key in sorted({f"thing{number}" for number in dropped} & set(each.state.objects)):
                each.state.drop_object(key)
        delta = put(site, things)
        assert put(restarted, things).graph == delta.graph
        records |= delta.records
        vicinities, zones = groups(site), groups(site, "Zone")
        assert sorted(key for members in vicinities.values() for key in members) == sorted(site.state.objects)
        assert sorted(key for members in zones.values() for key in members) == sorted(vicinities)
        for key, members in (vicinities | zones).items():
            assert graph.nodes[key].properties["center"] in members
            assert graph.nodes[key].properties["size"] == len(members)


@pytest.mark.slow
def test_a_home_mapped_a_few_things_at_a_time_equals_one_mapped_at_once():
    things = [
        SceneObject(each.id, each.label, each.box, Prism.of_box(each.box), "imported")
        for each in generate_home(7, rooms=6).things
    ]
    at_once, gradual = mapped(things), new_site()
    for batch in np.array_split(np.random.default_rng(0).permutation(len(things)), 15):
        put(gradual, [things[index] for index in batch])
    assert sorted(map(sorted, groups(gradual).values())) == sorted(map(sorted, groups(at_once).values()))
    assert properties_around(gradual, "fork_1")["center"] == properties_around(gradual, "chair_1")["center"]
