"""The layer on made-up embeddings, in which each task is one axis."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.offline import KeptRecords
from scenekb.errors import Missing
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.edits import EditObject, UndoEdit
from scenekb.ingest.edits import EditLayer
from scenekb.ingest.layer import Context, Remap
from scenekb.ingest.site import Site
from scenekb.ingest.tasks.layer import TaskLayer
from scenekb.ingest.tasks.quantity import SEVERAL, plurality
from scenekb.ingest.tasks.task_set import TaskSet
from scenekb.ingest.tasks.wording import phrases_of, subject_of
from scenekb.scene.graph import Edge
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import Appearance, Primitive, SceneObject
from scenekb.scene.working_graph import WorkingGraph

AXES = ["set the table", "move the stack of books", "fetch the brown textbook"]
TABLE, STACK, TEXTBOOK = AXES
seeds = st.integers(0, 2**32 - 1)


def look(*margins):
    """An appearance whose cosine to each task is this far above its baseline."""
    cosines = 0.1 + np.array(margins)
    return Appearance(np.array([*cosines, np.sqrt(1 - cosines @ cosines)], np.float32), 0.1)


CUTLERY, BOOK, BROWN_BOOK, NOTHING = (
    look(0.03, -0.1, -0.1),
    look(-0.1, 0.03, -0.1),
    look(-0.1, 0.02, 0.04),
    look(-0.1, -0.1, -0.1),
)


class World:
    def __init__(self, models, state=None):
        self.models, self.state, self.stored = models, state or MapState(models.embedder_name), {}
        self.layer = TaskLayer(Context(self.state, models, None))

    def tasks(self, name, *tasks):
        vectors = np.eye(4, dtype=np.float32)[[AXES.index(task) for task in tasks]]
        self.layer.put(TaskSet(name, list(tasks), vectors, [1] * len(tasks), vectors))
        return self.commit()

    def put(self, key, x, appearance, width=1.0, apart=(), structure=False):
        box = Box((x, 0.0, 0.0), (x + width, 1.0, 1.0))
        if not structure:
            self.state.put_object(
                SceneObject(f"o-{key}", "thing", box, Prism.of_box(box), "perceived", 1.0, appearance)
            )
        self.state.put_primitive(Primitive(key, box, appearance, None if structure else f"o-{key}", frozenset(apart)))

    def place(self, key, appearance, *neighbours):
        self.state.graph.put_node("Place", key, {"position": [float(key), 0.0, 0.0]})
        self.state.put_record("place_appearance", key, [appearance.embedding, appearance.baseline])
        for other in neighbours:
            self.state.graph.put_edge(Edge(key, "CONNECTS", other))
        return {key, *neighbours}

    def commit(self, places=()):
        changes = self.state.take_changes()
        changes.places |= set(places)
        self.layer.update(changes, settled=True)
        delta = self.state.take_delta()
        self.stored |= delta.records
        return delta

    def reopened(self):
        records = KeptRecords({key: body for key, body in self.stored.items() if body is not None})
        graph = WorkingGraph(self.state.graph.nodes, self.state.graph.edges)
        return World(self.models, MapState(self.state.model, graph, records))

    def groups(self, name, kind="TaskObject"):
        """Ids by their members, as text such as "a b"."""
        graph, edge_type = self.state.graph, "OVERLAPS" if kind == "TaskObject" else "CONTAINS"
        return {
            " ".join(member.removeprefix("o-") for member in graph.targets(key, edge_type)): key
            for key, node in graph.nodes.items()
            if node.kind == kind and node.properties["task_set"] == name
        }

    def contents(self, name, kind="TaskObject"):
        """All but the ids and the set's name."""
        graph, groups = self.state.graph, self.groups(name, kind)
        named = {key: members for members, key in groups.items()}
        links = {frozenset((named[a], named[b])) for a, _, b in graph.edges if a in named and b in named}
        return {members: graph.nodes[key].properties | {"task_set": ""} for members, key in groups.items()}, links


@pytest.fixture
def world(models):
    return World(models)


def random_look(random):
    return look(*random.choice([-0.1, -0.1, 0.005, 0.01, 0.04], 3))


def change_primitives(world, random, count):
    for key in map(str, random.integers(0, 80, count)):
        if key in world.state.primitives and random.random() < 0.4:
            world.state.drop_primitive(key)
        elif f"o-{key}" in world.state.objects and random.random() < 0.3:
            world.state.hide_object(f"o-{key}")
        else:
            apart = map(str, random.integers(0, 80, 15))
            world.put(key, random.uniform(0, 25), random_look(random), apart=apart, structure=random.random() < 0.1)
    return world.commit()


@pytest.mark.slow
@given(seeds)
def test_incremental_task_objects_equal_batch(models, seed):
    random, world = np.random.default_rng(seed), World(models)
    world.tasks("live", *AXES)
    for count in (100, 1, 3, 1, 2, 4, 1):
        change_primitives(world, random, count)
        world.tasks("batch", *AXES)
        assert world.contents("live") == world.contents("batch")
        world.layer.delete("batch")


@pytest.mark.slow
@given(seeds)
def test_incremental_regions_equal_batch(models, seed):
    random, world = np.random.default_rng(seed), World(models)
    graph = world.state.graph
    world.tasks("live", *AXES)
    for count in (50, 1, 3, 1, 2):
        changed = set()
        for number in random.integers(0, 40, count):
            key = str(number)
            if key in graph.nodes and random.random() < 0.3:
                changed |= {key, *graph.targets(key, "CONNECTS"), *graph.sources(key, "CONNECTS")}
                graph.drop_node(key)
            else:
                near = [str(other) for other in number + random.choice([-2, -1, 1, 2], 2) if str(other) in graph.nodes]
                changed |= world.place(key, random_look(random), *near)
        world.commit(changed)
        world.tasks("batch", *AXES)
        assert world.contents("live", "Region") == world.contents("batch", "Region")
        world.layer.delete("batch")


def test_a_reopened_map_goes_on_alike(world):
    world.tasks("live", *AXES)
    for step in range(6):
        change_primitives(world, np.random.default_rng(step), 5 if step else 100)
    reopened = world.reopened()
    for step in range(6, 12):
        ours, theirs = (change_primitives(one, np.random.default_rng(step), 3) for one in (world, reopened))
        assert (ours.graph, ours.records, ours.vectors.keys()) == (theirs.graph, theirs.records, theirs.vectors.keys())


def test_a_set_can_be_deleted_or_emptied_straight_after_reopening(world):
    world.put("fork", 0, CUTLERY)
    world.tasks("set", TABLE)
    deleted, emptied = world.reopened(), world.reopened()
    deleted.layer.delete("set")
    emptied.tasks("set", STACK)
    assert world.groups("set") and deleted.groups("set") == emptied.groups("set") == {}


@pytest.mark.slow
def test_edits_and_their_undoing_reach_task_objects(models):
    site = Site(MapState(models.embedder_name), models, None, [EditLayer, TaskLayer])
    world = World(models, site.state)
    world.layer = site.layer(TaskLayer)
    for number in range(30):
        world.put(str(number), 10 + 2 * number, NOTHING)
    for x, key in enumerate("abc"):
        world.put(key, x, CUTLERY)
    world.tasks("set", TABLE)

    def after(command):
        result = command.apply(site)
        site.checkpoint(settled=True)
        return result, set(world.groups("set"))

    for action, expected in (({"action": "dismiss"}, {"a", "c"}), ({"action": "merge", "others": ["o-c"]}, {"a", "b"})):
        edit, groups = after(EditObject(edit={"object": "o-b", **action}))
        assert groups == expected
        assert after(UndoEdit(id=edit["id"]))[1] == {"a b c"}


@pytest.mark.parametrize(
    ("task", "things"),
    [
        ("Put the red mug in the sink, please", ["red mug", "sink"]),
        ("move the stack of books", ["stack of books"]),
        ("push all the chairs in", ["chairs"]),
        ("fetch my mug with flowers that I left", ["mug with flowers"]),
        ("get an on-board charger", ["on-board charger"]),
        ("backpack", []),
    ],
)
def test_a_task_is_also_read_as_the_things_that_it_names(task, things):
    assert phrases_of(task) == [task, *things]


@pytest.mark.slow
@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "is_several"),
    [
        ("move the book pile", True),
        ("take one book from the pile of books", False),
        ("bring both boots", True),
        ("carry a heap of laundry upstairs", True),
        ("put the glasses case away", False),
        ("lift the handset", False),
    ],
)
def test_a_task_asks_for_one_thing_or_several(models, task, is_several):
    assert (plurality(models.words, [subject_of(task)[0]])[0] >= SEVERAL) == is_several


def test_a_new_embedder_reads_the_tasks_again(world, models):
    world.put("a", 0, CUTLERY)
    world.put("b", 5, BOOK)
    world.tasks("set", TABLE)
    world.layer.remap(Remap(lambda: iter(()), {}, new_embedder=True))
    for key, x, text in (("a", 0, "giraffe"), ("b", 5, TABLE)):
        world.put(key, x, Appearance(models.embedder.embed_texts([text])[0], 0.95))
    world.commit()
    assert set(world.groups("set")) == {"b"}
    assert len(world.state.record("task_set", "set")["image_vectors"][0]) > 4


def test_two_sets_give_two_granularities(world):
    for x, (key, appearance) in enumerate({"a": BOOK, "b": BOOK, "c": BROWN_BOOK}.items()):
        world.put(key, x, appearance)
    world.tasks("coarse", STACK)
    world.tasks("fine", TEXTBOOK)
    world.tasks("both", STACK, TEXTBOOK)
    assert [set(world.groups(name)) for name in ("coarse", "fine", "both")] == [{"a b c"}, {"c"}, {"a b", "c"}]
    node = world.state.graph.nodes[world.groups("coarse")["a b c"]].properties
    assert (node["task"], node["box_min"], node["box_max"]) == (STACK, [0, 0, 0], [3, 1, 1])


def test_things_seen_apart_stay_apart_unless_the_task_asks_for_a_group(world):
    world.put("fork", 0, CUTLERY, apart=["knife"])
    world.put("knife", 1, CUTLERY)
    world.put("tine", -1, CUTLERY)
    world.put("a", 10, BOOK, apart=["b"])
    world.put("b", 11, BOOK, apart=["a"])
    world.tasks("set", TABLE, STACK)
    assert set(world.groups("set")) == {"fork tine", "knife", "a b"}


@pytest.mark.parametrize("floor", [{"appearance": NOTHING}, {"appearance": CUTLERY, "structure": True}])
def test_an_update_looks_at_its_own_component_only(world, floor, monkeypatch):
    world.put("floor", 0, width=200, **floor)
    for number in range(100):
        world.put(str(number), 2 * number, CUTLERY)
    world.tasks("set", TABLE)
    scored, scores = [], TaskSet.appearance_scores
    monkeypatch.setattr(TaskSet, "appearance_scores", lambda self, some: scored.extend(some) or scores(self, some))
    world.put("50", 100.1, CUTLERY)
    delta = world.commit()
    assert len(world.groups("set")) == 100
    assert len(scored) <= 4  # two pieces, each with its object
    assert set(delta.graph.nodes) == {"o-50", world.groups("set")["50"]}


def test_ids_follow_most_of_the_members_through_a_split_and_a_join(world):
    for x, key in enumerate("abcde"):
        world.put(key, x, CUTLERY)
    world.tasks("set", TABLE)
    [first] = world.groups("set").values()
    world.state.drop_primitive("b")
    world.commit()
    assert world.groups("set")["c d e"] == first != world.groups("set")["a"]
    world.put("b", 1, CUTLERY)
    world.commit()
    world.tasks("set", TABLE, STACK)
    assert world.groups("set") == {"a b c d e": first}


def test_a_set_changes_nothing_else_and_leaves_nothing_behind(world):
    world.put("fork", 0, CUTLERY)
    world.put("book", 5, BOOK)
    world.commit(world.place("1", BOOK))
    world.tasks("one", TABLE)
    nodes, edges = dict(world.state.graph.nodes), dict(world.state.graph.edges)
    made = world.tasks("two", TABLE, STACK)
    assert len(made.graph.nodes) == 3 and not made.graph.nodes.keys() & nodes.keys()
    world.layer.delete("two")
    removed = world.commit()
    assert (world.state.graph.nodes, world.state.graph.edges) == (nodes, edges)
    assert {key for key in made.records if key[0] != "counter"} == {k for k, v in removed.records.items() if v is None}
    assert made.vectors and made.vectors.keys() <= {key for key, vector in removed.vectors.items() if vector is None}
    with pytest.raises(Missing, match="'two'"):
        world.layer.delete("two")


def test_regions_absorb_a_stray_place_and_end_where_the_task_does(world):
    looks = [CUTLERY] * 2 + [look(0.01, 0.02, -0.1)] + [CUTLERY] * 3 + [BOOK] * 4 + [NOTHING]
    for number, appearance in enumerate(looks, 10):
        world.place(str(number), appearance, *([str(number - 1)] if number > 10 else []))
    world.tasks("set", TABLE, STACK)
    regions, links = world.contents("set", "Region")
    assert {places: node["task"] for places, node in regions.items()} == {
        "10 11 12 13 14 15": TABLE,
        "16 17 18 19": STACK,
    }
    assert links == {frozenset(regions)}
