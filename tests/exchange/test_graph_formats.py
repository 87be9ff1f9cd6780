import contextlib
import io
import json

import networkx as nx
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from scenekb.errors import InvalidInput
from scenekb.exchange.graphml import write_graphml
from scenekb.exchange.prism_meshes import write_glb, write_ply
from scenekb.exchange.spark_dsg_export import to_spark_dsg
from scenekb.exchange.spark_dsg_import import from_spark_dsg, read_label_space

ODD_LABEL = 'чашка "<`&`>"'


def thing(id, label, footprint_xy, bottom_z, top_z):
    low, high = [*np.min(footprint_xy, 0).tolist(), bottom_z], [*np.max(footprint_xy, 0).tolist(), top_z]
    prism = {"footprint_xy": footprint_xy, "bottom_z": bottom_z, "top_z": top_z}
    position = np.mean([low, high], 0).tolist()
    return {"id": id, "label": label, "box": {"min": low, "max": high}, "prism": prism, "position": position}


def room(id, label, x, **links):
    outline = {"type": "Polygon", "coordinates": [[[x, 0], [x + 3, 0], [x + 3, 3], [x, 3], [x, 0]]]}
    return {"id": id, "label": label, "position": [x + 1.5, 1.5, 0], "outline": outline, **links}


GRAPH = {
    "map": "home",
    "revision": 3,
    "objects": [
        thing("o1", "desk", [[1, 0], [1, 2], [2, 2], [2, 1], [3, 1], [3, 0]], 0, 0.75),
        thing("o2", ODD_LABEL, [[2.5, 0.5], [3, 0.5], [3, 1]], 0.75, 1) | {"last_seen": "2024-01-01T00:00:00+00:00"},
        thing("o3", "poster", [[6, 1], [6, 1], [6, 2], [6, 2]], 1, 2),
    ],
    "relations": [{"subject": "o2", "type": "ON", "object": "o1"}, {"subject": "o1", "type": "UNDER", "object": "o2"}],
    "places": [
        {"id": "p1", "position": [0.5, 2.5, 0], "clearance_m": 0.5, "connects": ["p2"]},
        {"id": "p2", "position": [3.5, 0.5, 0], "clearance_m": 0.25},
    ],
    "rooms": [
        room("r1", "office", 0, contains=["o1", "o2", "p1"], connects=["r2"]),
        room("r2", "hallway", 3, contains=["o3", "p2"]),
    ],
}


@pytest.fixture(scope="module")
def dsg():
    return pytest.importorskip("spark_dsg", reason="the spark_dsg library has no wheel for this platform")


def test_the_export_opens_in_spark_dsg_and_comes_back(dsg, tmp_path):
    (tmp_path / "ours.json").write_bytes(to_spark_dsg(GRAPH))
    graph = dsg.DynamicSceneGraph.load(tmp_path / "ours.json")
    assert (graph.num_nodes(), graph.num_edges()) == (8, 10)
    cup = graph.get_node(dsg.NodeSymbol("O", 1))
    assert cup.attributes.name == graph.get_labelspace(2, 0).get_node_category(cup) == ODD_LABEL
    assert cup.attributes.bounding_box.max.tolist() == [3, 1, 1]
    assert cup.attributes.last_update_time_ns == 1_704_067_200 * 10**9
    assert graph.get_node(graph.get_node(cup.get_parent()).get_parent()).attributes.name == "office"

    graph.save(tmp_path / "theirs.json")
    back = from_spark_dsg(json.loads((tmp_path / "theirs.json").read_text()))
    kept = ("id", "label", "box", "prism")
    assert json.loads(json.dumps(back.objects)) == [{key: item[key] for key in kept} for item in GRAPH["objects"]]
    assert [(place["clearance_m"], back.places["room_labels"][place["room"]]) for place in back.places["places"]] == [
        (0.5, "office"),
        (0.25, "hallway"),
    ]
    assert back.places["edges"] == [(0, 1)]


def test_a_turned_box_and_class_names_from_the_library(dsg, tmp_path):
    graph = dsg.DynamicSceneGraph()
    turn = np.array([[1, -1, 0], [1, 1, 0], [0, 0, 2**0.5]], "f") / 2**0.5
    for index, (make, number) in enumerate([(dsg.ObjectNodeAttributes, 3), (dsg.KhronosObjectAttributes, 7)]):
        said = make()
        said.semantic_label, said.name = number, f"O({index})"
        said.bounding_box = dsg.BoundingBox(dsg.BoundingBoxType.RAABB, np.ones(3, "f"), np.array([5, 0, 1], "f"), turn)
        graph.add_node(dsg.DsgLayers.OBJECTS, dsg.NodeSymbol("O", index), said)
    graph.set_labelspace(dsg.Labelspace({3: "chair"}), 2, 0)
    graph.save(tmp_path / "graph.json")
    document = json.loads((tmp_path / "graph.json").read_text())
    converted = from_spark_dsg(document)
    assert [(item["id"], item["label"]) for item in converted.objects] == [("O0", "chair"), ("O1", "class 7")]
    assert "--labels" in converted.notes[0]
    assert converted.objects[0]["box"]["max"] == pytest.approx((5 + 0.5**0.5, 0.5**0.5, 1.5))
    named = from_spark_dsg(document, read_label_space("label_names:\r\n  - {label: 7, name: couch}\r\n"))
    assert (named.objects[1]["label"], named.notes) == ("couch", [])


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.just([]) | st.just({})


@given(st.data())
def test_a_damaged_spark_dsg_converts_or_is_a_clear_error(draws):
    document = json.loads(to_spark_dsg(GRAPH))
    holder, key = document, draws.draw(st.sampled_from(["nodes", "nodes", "nodes", "edges", "metadata"]))
    while isinstance(inner := holder[key], dict | list) and inner and draws.draw(st.integers(0, 5)):
        holder, key = inner, draws.draw(st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner))))
    holder[key] = draws.draw(VALUES)
    with contextlib.suppress(InvalidInput):
        assert all(np.isfinite(list(item["box"].values())).all() for item in from_spark_dsg(document).objects)


def written(write, *parts):
    write(parts, file := io.BytesIO())
    file.seek(0)
    return file


def test_graphml_has_every_node_and_typed_edge():
    bell = GRAPH["objects"][0] | {"id": 'o"4\n', "label": "bell\a", "size": 2}
    network = nx.read_graphml(written(write_graphml, GRAPH, {"objects": [bell]}))
    assert (len(network), network.number_of_edges()) == (8, 9)
    assert {"label": ODD_LABEL, "kind": "Object", "x": 2.75}.items() <= network.nodes["o2"].items()
    assert {"label": "bell\\u0007", "size": 2}.items() <= network.nodes['o"4\n'].items()
    assert json.loads(network.nodes["o1"]["box"]) == GRAPH["objects"][0]["box"]
    assert {("o2", "o1", "ON"), ("r1", "p1", "CONTAINS"), ("r1", "r2", "CONNECTS")} <= set(network.edges(data="type"))


def test_prisms_are_closed_solids_in_each_formats_own_axes():
    scene = trimesh.load_scene(written(write_glb, GRAPH), "glb")
    assert f"{ODD_LABEL} (o2)" in scene.graph.nodes_geometry
    assert scene.geometry["desk (o1)"].is_watertight and scene.geometry["desk (o1)"].volume == pytest.approx(2.25)
    assert np.allclose(scene.bounds, [[1, 0, -2], [6, 2, 0]], atol=0.002)
    mesh = trimesh.load_mesh(written(write_ply, GRAPH), "ply", process=False)
    assert mesh.is_watertight and np.allclose(mesh.bounds, [[1, 0, 0], [6, 2, 2]], atol=0.002)


def test_a_prism_has_its_volume_whichever_corner_and_way_round_its_footprint_is_given():
    ell = np.array([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]], float)
    rings = [np.roll(ell, shift, 0)[::way] + 5 * shift for shift in range(6) for way in (1, -1)]
    objects = [thing(f"o{number}", "desk", ring.tolist(), 1, 3) for number, ring in enumerate(rings)]
    scene = trimesh.load_scene(written(write_glb, {"objects": objects[:5]}, {"objects": objects[5:]}), "glb")
    assert [mesh.volume for mesh in scene.geometry.values()] == pytest.approx([6] * 12)
    assert trimesh.load_mesh(written(write_ply, {"objects": objects}), "ply", process=False).volume == pytest.approx(72)
