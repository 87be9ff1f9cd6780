"""What Cypher sees of a map: the page of recipes, history, NEAR, the schema, and the same relations as `ask`."""

import io
import json
import re
import shlex
import time
import uuid
from base64 import b64encode
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from harness.floor_plans import row_of_offices, save_ros_map
from harness.serving import Served
from scenekb.client import Similar
from scenekb.client.upload import upload
from scenekb.errors import InvalidInput
from scenekb.exchange.ros_map import read_ros_map
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore import catalog, queue
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.commands.inspection import Find, RecordLook, RecordLooks
from scenekb.queries.ask import ask
from scenekb.queries.export import Export
from scenekb.queries.find import find
from scenekb.queries.matches import describe
from scenekb.queries.matching import match_among, match_objects
from scenekb.scene.object_records import object_from
from scenekb.scene.packing import pack
from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, small_kitchen
from tests.inventory import thing

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "how-to" / "cypher-recipes.md").read_text()
RECIPES = dict(re.findall(r"### (.+?)\n.*?```cypher\n(.*?)```", PAGE, re.DOTALL))
DAY_NS = 86_400 * 10**9
FURNITURE = [
    thing("table", "table", (1, 1.6, 0), (2.2, 2.4, 0.75)),
    thing("bowl", "bowl", (1.4, 1.9, 0.75), (1.65, 2.15, 0.85)),
    thing("apple", "apple", (1.5, 2, 0.76), (1.57, 2.07, 0.83)),
    thing("mug", "mug", (1.9, 2, 0.75), (2, 2.1, 0.85)),
    thing("kettle", "kettle", (1.05, 1.65, 0.75), (1.2, 1.8, 0.95)),
    thing("fridge", "refrigerator", (3.45, 2, 0), (4.15, 2.7, 1.8)) | {"name": "Frosty", "owner": "Ana"},
    thing("chair1", "chair", (0.2, 3, 0), (0.7, 3.5, 0.9)),
    thing("chair2", "chair", (4.31, 3, 0), (4.8, 3.5, 0.9)),
    thing("desk", "desk", (6, 2, 0), (7.2, 2.8, 0.75)),
]


@pytest.fixture(scope="module")
def flat(client, tmp_path_factory):
    """A kitchen and an office on a corridor. The mug has gone to the office, and the kettle is missing."""
    scene = client.map(f"flat-{uuid.uuid4().hex[:8]}")
    scene.import_objects(FURNITURE)
    scene.report_moved("chair1", (0.45, 2.9, 0), time_ns=time.time_ns() - 30 * DAY_NS)  # before there are rooms
    scene.import_occupancy(read_ros_map(save_ros_map(tmp_path_factory.mktemp("plan"), row_of_offices(2))), True)
    for room in scene.rooms():
        x, y, _ = room["position"]
        scene.rename_room(room["id"], "corridor" if y > 4.2 else "kitchen" if x < 4.2 else "office")
    scene.report_moved("mug", (6.5, 2.4, 0.75))
    scene.report_missing("kettle")
    yield scene
    scene.delete()


@pytest.fixture(scope="module")
def seen(client):
    scene, (home, tour) = client.map(f"seen-{uuid.uuid4().hex[:8]}"), small_kitchen()
    start_ns = time.time_ns() - 2 * DAY_NS
    upload(
        scene, SimulatedRecording(home, tour[:4], masks="labelled", sensor=Sensor(width=240), start_ns=start_ns), "o1"
    )
    yield scene
    scene.delete()


def cook(scene, title, picture=None):
    query, values = RECIPES[title], {}
    words = shlex.split(query.splitlines()[0])[1:] if query.startswith("//") else []
    for option, (name, value) in zip(words[::2], (word.split("=") for word in words[1::2]), strict=True):
        similar = {
            "--find": Similar(text=value),
            "--like": Similar(object=value),
            "--picture": Similar(picture=picture),
        }
        values[name] = similar.get(option) or (value if value.isalpha() else float(value))
    return scene.cypher(query, **values)["rows"]


ON_THE_FLAT = {
    "What is on the table": [["bowl", "bowl"]],
    "What a thing carries, directly or not": [["apple"], ["bowl"]],
    "What each room holds": [["kitchen", 5], ["office", 3]],
    "Within a metre of a point": [["apple"], ["bowl"], ["table"]],
    "Taller than a metre": [["fridge"]],
    "By name or attribute": [["Frosty", "refrigerator"]],
    "What moved in the kitchen this week": [["mug", 4.6]],
    "What has gone, and from where": [["kettle", "kettle", "kitchen"]],
    "The rooms next to a room": [["corridor"]],
    "Whatever matches a phrase, and what holds it": [["mug", "desk"]],
    "Others like this one, and their rooms": [["chair2", "office"]],
}
WAY = "The way from a room to the mug"
ON_FRAMES = ("What has not been seen for a day", "What each deployment saw", "Where the thing in a picture is")


def test_recipes_on_a_flat(flat):
    assert RECIPES.keys() == {*ON_THE_FLAT, WAY, *ON_FRAMES}
    assert {title: cook(flat, title) for title in ON_THE_FLAT} == ON_THE_FLAT
    [[waypoints, metres]] = cook(flat, WAY)
    way = np.array([[point["x"], point["y"]] for point in waypoints])
    assert way[0, 0] < 4.2 and way[:, 1].max() > 4.2 and np.linalg.norm(way[-1] - (6.5, 2.4)) < 1.8
    assert metres == pytest.approx(sum(np.linalg.norm(a - b) for a, b in pairwise(way)), abs=0.05)


def test_recipes_on_frames(seen):
    objects = seen.export()["objects"]
    assert cook(seen, ON_FRAMES[0]) == [[len(objects)]]
    [[name, count, events, lasted]] = cook(seen, ON_FRAMES[1])
    assert (name, count, events) == ("o1", len(objects), 0) and lasted.startswith("PT")
    table = next(each for each in objects if each["label"] == "table")
    assert cook(seen, ON_FRAMES[2], seen.crop(table["id"]))[0][0] == table["id"]
    times = seen.cypher("MATCH (o:Object {map: $map, id: $id}) RETURN o.last_seen", id=table["id"])["rows"]
    assert times == [[table["last_seen"]]]
    [[alike]] = seen.cypher("RETURN $alike", alike=Similar(object=table["id"], limit=2))["rows"]
    assert len(alike) == 2 and table["id"] not in [match["id"] for match in alike]
    assert 1 > alike[0]["score"] >= alike[1]["score"] > 0
    assert seen.audit()["differences"] == []


@pytest.fixture(scope="module")
def service_store(client, service_home):
    with Served(client, service_home).store() as opened:
        yield opened


def copy(source, target):
    source.backup(file := io.BytesIO())
    file.seek(0)
    target.restore(file)


def note_a_part(store, name, whole_id, phrase):
    """As a closer look does. The part looks just like its object."""
    reader = store.reader(name)
    whole = object_from(reader.record("object", whole_id))
    box = Box(corner := (*whole.box.center[:2], whole.box.min[2] + 0.1), corner).grown(0.02)
    found = Find(
        **{"label": phrase, "confidence": 0.9, "box": box, "footprint_xy": Prism.of_box(box).footprint_xy.tolist()},
        **{"embedding": whole.appearance.embedding.tolist(), "views": whole.views, "deployments": whole.deployments},
        **{"seen_ns": [whole.last_seen_ns], "crop": b64encode(reader.crop(whole_id)), "trace": b64encode(pack(None))},
    )
    command = RecordLooks(looks=[RecordLook(phrase=phrase, views="", finds=[found], refuted=[])])
    with store.postgres.connection() as connection:
        queue.add_command(connection, reader.row.id, "RecordLooks", command.model_dump_json().encode())


def test_parts_segments_and_lessons_are_queried_copied_and_deleted(seen, scene, client, service_store):
    copy(seen, first := client.map(f"{scene.name}-first"))
    table = first.find("table")["matches"][0]["id"]
    note_a_part(service_store, first.name, table, "sticker")
    first.teach("Herman", objects=[table], one=True)
    copy(first, scene)
    scene.rebuild()
    old, new = service_store.reader(first.name), service_store.reader(scene.name)
    assert new.vectors("segment").keys() == old.vectors("segment").keys() == set(old.record_keys("primitive"))
    assert new.vector_count("segment") and scene.lessons() == first.lessons() != []

    first.delete()
    for name in catalog.STATE_TABLES:
        assert service_store.postgres.rows(f"SELECT 1 FROM {name} WHERE map_id = %s", old.row.id) == []
    service_store.projector.forget_deleted()
    assert service_store.driver.execute_query("MATCH (n {map: $map}) RETURN n", map=first.name).records == []

    query = """UNWIND $found AS m MATCH (p:Part {map: $map, id: m.id})-[:PART_OF]->(o:Object {id: m.part_of})
        RETURN p.id, o.id, o.name, p.last_seen < datetime(), p.box_max.z > p.box_min.z"""
    [[part, *rest]] = scene.cypher(query, found=Similar(text="the sticker"))["rows"]
    assert rest == [table, "Herman", True, True]
    firsts = {"a": Similar(object=part), "b": Similar(text="Herman"), "c": Similar(picture=scene.crop(table))}
    assert scene.cypher("RETURN $a[0].id, $b[0].id, $c[0].id", **firsts)["rows"] == [[table] * 3]
    schema = scene.get("schema")
    [parts] = [node for node in schema["nodes"] if node["label"] == "Part"]
    assert (parts["count"], parts["properties"]["last_seen"]) == (1, "ZONED DATETIME")
    assert ("Part", "PART_OF", "Object", 1) in [tuple(edge.values())[:4] for edge in schema["edges"]]
    assert scene.audit()["differences"] == []


def test_a_few_objects_among_many_imported_ones_are_scored_as_in_the_whole_map(seen, scene, service_store, models):
    copy(seen, scene)
    own = service_store.reader(scene.name).object_columns().ids
    scene.import_objects([thing(f"c{x}", "chair", (x, 9, 0), (x + 0.5, 9.5, 0.9)) for x in range(3)])
    reader = service_store.reader(scene.name)
    for text in ("chair", "wooden table", "piano"):
        whole, few = match_objects(reader, models, text), match_among(reader, models, text, own)
        assert {key: few.get(key) for key in own} == pytest.approx({key: whole.get(key) for key in own})
        assert bool(few) == bool(whole) and "c2" not in few


def test_answers_with_rooms_and_goals_need_no_neo4j(flat, service_store, models, monkeypatch):
    query = """MATCH (:Room {map: $map, label: 'kitchen'})-[:CONTAINS]->(p:Place)
        RETURN p.position.x, p.position.y ORDER BY p.clearance_m DESC, p.id LIMIT 1"""
    [middle] = flat.cypher(query)["rows"]
    monkeypatch.setattr(MapReader, "driver", property(lambda _: pytest.fail("Neo4j was asked")))
    reader = service_store.reader(flat.name)
    assert find(reader, models, "mug", 1).matches[0].goal
    [room] = ask(reader, models, "which room is the refrigerator in?").matches[:1]
    [kitchen] = describe(reader, {(room.room or room).id: 1})
    assert (kitchen.label, list(kitchen.goal.position[:2])) == ("kitchen", middle)


def test_near_never_leads_through_a_wall_and_follows_the_object(flat):
    query = """MATCH (room:Room {map: $map})-[:CONTAINS]->(o:Object)
        RETURN o.id, [(o)-[:NEAR]->(:Place)<-[:CONTAINS]-(other:Room) | other = room]"""
    assert dict(flat.cypher(query)["rows"]) == {each["id"]: [True] for each in FURNITURE if each["id"] != "kettle"}
    edit = flat.report_holding("apple", "robot")
    assert flat.cypher("MATCH (:Object {map: $map, id: 'apple'})-[:NEAR]->(p) RETURN p")["rows"] == []
    flat.undo(edit["id"])
    assert dict(flat.cypher(query)["rows"])["apple"] == [True]


def test_events_follow_merges_undoing_and_new_rooms(flat):
    query = """MATCH (e:Event {map: $map})-[:OF]->(o)
        RETURN e.kind, o.id, labels(o)[0], [(e)-[:FROM]->(r) | r.label], [(e)-[:AT]->(r) | r.label] ORDER BY e.time"""
    before = flat.cypher(query)["rows"]
    assert before == [
        ["moved", "chair1", "Object", ["kitchen"], ["kitchen"]],
        ["moved", "mug", "Object", ["kitchen"], ["office"]],
        ["removed", "kettle", "FormerObject", [], ["kitchen"]],
    ]
    for change, now in (
        (lambda: flat.merge("desk", ["mug"]), ["desk", "Object"]),
        (lambda: flat.report_missing("mug"), ["mug", "FormerObject"]),
    ):
        edit = change()
        assert flat.cypher(query)["rows"][1][1:3] == now
        flat.undo(edit["id"])
        assert flat.cypher(query)["rows"] == before
    assert flat.cypher("MATCH (o:FormerObject {map: $map}) RETURN o.id")["rows"] == [["kettle"]]
    assert "Event" not in {*flat.summary()["nodes"], *(node["node_kind"] for node in flat.feed()["nodes"])}
    assert flat.audit()["differences"] == []


def test_discovery(flat, cli):
    assert {"Object", "Event"} <= {label for (label,) in flat.cypher("CALL db.labels()")["rows"]}
    assert ["NEAR"] in flat.cypher("CALL db.relationshipTypes()")["rows"]
    assert ["attr_owner"] in flat.cypher("CALL db.propertyKeys() YIELD propertyKey RETURN propertyKey")["rows"]
    [[nodes, edges]] = flat.cypher("CALL db.schema.visualization()")["rows"]
    assert ["Room"] in [node["labels"] for node in nodes] and "OF" in [edge["type"] for edge in edges]
    plan = flat.cypher("explain MATCH (o:Object {map: $map, id: 'mug'}) RETURN 1 / o.zero")
    assert plan["rows"][0][:2] == [0, "ProduceResults"] and "Seek" in plan["rows"][-1][1]
    with pytest.raises(InvalidInput, match="read-only"):
        flat.cypher("EXPLAIN MATCH (o) DELETE o")

    schema = json.loads(cli("schema", "--map", flat.name, "--json").stdout)
    for node in schema["nodes"]:
        query = f"""MATCH (n:{node["label"]} {{map: $map}}) UNWIND keys(n) AS key
            RETURN DISTINCT key, split(split(valueType(n[key]), ' NOT')[0], '<')[0]"""
        assert not node["count"] or dict(flat.cypher(query)["rows"]) == node["properties"]
    counted = flat.cypher("MATCH (a {map: $map})-[e]->(b) RETURN labels(a)[0], type(e), labels(b)[0], count(*)")["rows"]
    assert sorted(counted) == [[e["source"], e["type"], e["target"], e["count"]] for e in schema["edges"]]


@pytest.mark.parametrize(
    ("similar", "reason"),
    [
        (Similar(), "exactly one"),
        (Similar(picture=b"no picture"), "cannot be read"),
        (Similar("mug", limit=0), "limit"),
    ],
)
def test_what_cannot_be_matched_is_refused(flat, similar, reason):
    with pytest.raises(InvalidInput, match=reason):
        flat.cypher("RETURN $a", a=similar)


def test_the_command_binds_matches(flat, cli):
    query = "RETURN [m IN $a | m.id], [m IN $b | m.id], $c"
    done = cli(
        "cypher", query, "-m", flat.name, "--json", "--find", "a=desk", "--like", "b=chair2", "--find", "c=piano"
    )
    assert json.loads(done.stdout)["rows"] == [[["desk"], ["chair1"], []]]


EDGES_BY_KIND = {
    "on": "(a)-[:ON]->(b)",
    "in": "(a)-[:IN]->(b)",
    "supports": "(a)<-[:ON]-(b)",
    "beside": "(a)-[:BESIDE]-(b)",
    "above": "(a)-[:ABOVE]->(b) OR (a)<-[:UNDER]-(b)",
    "under": "(a)-[:UNDER]->(b) OR (a)<-[:ABOVE|ON]-(b)",
}


def test_ask_and_cypher_agree_on_every_relation(scene):
    """With noisy boxes, so that many pairs are borderline; and again after changes, which `ask` patches in."""
    random, things = np.random.default_rng(0), generate_home(1, rooms=2).things
    boxes = [np.sort(each.box + random.normal(0, 0.02, (2, 3)), 0) for each in things]
    objects = [thing(f"t{n}", each.label, *box) for n, (each, box) in enumerate(zip(things, boxes, strict=True))]
    scene.import_objects(objects[5:])
    for change in (lambda: None, lambda: (scene.import_objects(objects[:5]), scene.dismiss("t9"))):
        change()
        for kind, pattern in EDGES_BY_KIND.items():
            query = f"""MATCH (b:Object {{map: $map}}) OPTIONAL MATCH (a:Object {{map: $map}}) WHERE {pattern}
                RETURN b.id, collect(a.id) AS ids ORDER BY size(ids) DESC, b.id"""
            rows = scene.cypher(query)["rows"]
            assert rows[0][1], kind
            for anchor, ids in rows[:3] + rows[3::20]:
                where = [{"kind": kind, "to": [{"id": anchor}]}]
                answer = scene.query({"find": {"where": where}, "answer": "count", "limit": 100})
                assert sorted(match["id"] for match in answer["matches"][: answer["count"]]) == sorted(ids), where
    assert scene.ask("what is beside t6?")["query"]["find"]["where"][0]["kind"] == "beside"


def test_pages_add_up_to_the_whole(flat, seen):
    for whole_or_page, lists in (
        (partial(flat.past, "1 hour ago"), ["objects"]),
        (partial(flat.changes, "2020-01-01"), ["changes", "unchecked"]),
        (seen.changes, ["changes"]),
    ):
        whole, pages = whole_or_page(), [whole_or_page(limit=2)]
        while pages[-1]["next"]:
            pages.append(whole_or_page(limit=2, after=pages[-1]["next"]))
        assert whole["next"] is None and max(sum(len(page[name]) for name in lists) for page in pages) == 2 < len(pages)
        for name in lists:
            assert [item for page in pages for item in page[name]] == whole[name] != []


def test_an_export_in_parts_adds_up_to_the_whole(scene):
    scene.import_objects([thing(f"o{x}", "a\u2028b", (x, 0, 0), (x + 0.9, 1, 1)) for x in range(2100)])
    whole, parts = scene.export(), list(scene.export_parts())
    assert len(whole["objects"]) == 2100 > max(len(part.get("objects", ())) for part in parts)
    for name in whole.keys() - {"map", "revision"}:
        assert [item for part in parts for item in part.get(name, ())] == whole[name]
    assert whole.keys() == Export.model_fields.keys()
