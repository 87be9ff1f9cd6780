"""From a grid to places and rooms."""

import networkx as nx
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from harness.floor_plans import as_grid, nodes_of, office_block, office_center, outlines_of, row_of_offices
from harness.offline import OfflineMap
from scenekb.errors import InvalidInput, Missing, TooLarge
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.edits import UndoEdit
from scenekb.ingest.commands.occupancy import ImportPlaces
from scenekb.ingest.commands.rooms import EditRoom
from scenekb.ingest.space.doorways import find_doorways
from scenekb.ingest.space.grid import CELL_M, FREE, NO_LINTEL, OCCUPIED, Grid, cell_of, center_m
from scenekb.ingest.space.layer import SpaceLayer
from scenekb.ingest.space.painting import from_occupancy
from scenekb.ingest.space.places import choose_places, clearance_cm, link_places
from scenekb.ingest.space.shapes import outline_of
from scenekb.scene.objects import SceneObject

NOWHERE = np.zeros((0, 2), int)


@pytest.fixture
def offline(models):
    return OfflineMap(models, (SpaceLayer,))


def paint(offline, free, corner=(0, 0), floor_z=0.0):
    offline.site.layer(SpaceLayer).paint(as_grid(free, corner), floor_z)
    return offline.checkpoint()


def put(offline, key, label, x, y, z=0.5):
    box = Box((x, y, z), (x, y, z)).grown(0.2)
    offline.site.state.put_object(SceneObject(key, label, box, Prism.of_box(box), "imported"))


def room_at(site, xy):
    [room] = [key for key, outline in outlines_of(site).items() if shapely.contains_xy(outline, *xy)]
    return room


def room_of(site, key):
    [room] = site.state.graph.sources(key, "CONTAINS", "Room")
    return room


def cluttered(seed):
    rng, free = np.random.default_rng(seed), np.ones((90, 90), bool)
    for x, y, width, depth in rng.integers((0, 0, 1, 1), (90, 90, 25, 8), (14, 4)):
        (free if rng.random() < 0.5 else free.T)[x : x + width, y : y + depth] = False
    return np.pad(free, 1)


@given(arrays(bool, (7, 6)))
def test_an_outline_covers_exactly_its_cells(mask):
    squares = [shapely.box(x, y, x + 1, y + 1) for x, y in np.argwhere(mask) + np.array([-3, 40])]
    outline = outline_of(mask, np.array([-3, 40]))
    assert outline.is_valid and outline.symmetric_difference(shapely.union_all(squares)).area == 0


@given(st.integers(0, 10**6))
def test_clearance_is_never_more_than_the_true_distance(seed):
    free = cluttered(seed)
    points = np.random.default_rng(seed).uniform(0, 92, (100, 2))
    blocked = np.argwhere(~free)
    true = np.linalg.norm(np.maximum(np.abs(points[:, None] - blocked - 0.5) - 0.5, 0), axis=-1).min(1) * 5
    stated = clearance_cm(as_grid(free).values)[tuple(points.astype(int).T)]
    assert (stated <= true + 1e-6).all() and (stated >= true - 8.1).all()


@given(st.integers(0, 10**6), st.integers(10, 50))
def test_links_join_exactly_the_places_that_a_robot_can_drive_between(seed, radius_cm):
    clearance = Grid(clearance_cm(as_grid(cluttered(seed)).values), np.zeros(2, int))
    cells, _ = choose_places(clearance, clearance.values > 0, NOWHERE, NOWHERE)
    graph = nx.empty_graph(len(cells))
    graph.add_edges_from(link[:2] for link in link_places(clearance, cells) if link.clearance_cm >= radius_cm)
    parts = ndimage.label(clearance.values >= radius_cm, np.ones((3, 3)))[0][tuple(cells.T)]
    on_the_grid = {frozenset(np.flatnonzero(parts == part).tolist()) for part in set(parts) - {0}}
    assert {frozenset(part) for part in nx.connected_components(graph) if parts[min(part)]} == on_the_grid


def test_a_narrowing_is_a_doorway_only_between_walls():
    free = np.pad(np.ones((160, 80), bool), 2)
    free[80:83, :25] = free[80:83, 60:] = False
    cells = as_grid(free).values
    assert len(find_doorways(cells)) == 1
    assert len(find_doorways(cells * free)) == 0  # merely unexplored
    assert len(find_doorways(cells | np.uint8(NO_LINTEL) * free)) == 0  # wide, and open up to the ceiling


@pytest.mark.parametrize("angle_deg", [0, 27, 45])
def test_offices_along_a_corridor(offline, angle_deg):
    occupancy = np.where(row_of_offices(3), 0, 100).astype(np.int8)
    offline.site.layer(SpaceLayer).paint(from_occupancy(occupancy, CELL_M, (-7.03, 2.0, np.radians(angle_deg))))
    offline.checkpoint()
    site, graph = offline.site, offline.site.state.graph
    rooms = nodes_of(site, "Room")
    [corridor] = [key for key, room in rooms.items() if room["label"] == "hallway"]
    assert [rooms[key]["area_m2"] for key in rooms if key != corridor] == pytest.approx([16] * 3, rel=0.04)
    doors = {edge: door for edge, door in graph.edges.items() if edge.type == "CONNECTS" and edge.source in rooms}
    assert len(doors) == 3 and all(corridor in edge for edge in doors)
    assert [door["width_m"] for door in doors.values()] == pytest.approx([0.9] * 3, abs=0.1)
    assert graph.targets(*nodes_of(site, "Floor"), "CONTAINS") == sorted(rooms)
    assert all(room_of(site, place) for place in nodes_of(site, "Place"))


def test_a_plan_that_comes_in_strips_gives_the_same_rooms_and_keeps_their_ids(offline, models):
    free, whole = row_of_offices(4), OfflineMap(models, (SpaceLayer,))
    paint(whole, free)
    first_office = set()
    for x in range(0, len(free), 70):
        paint(offline, free[x : x + 70], (x, 0))
        first_office.add(room_at(offline.site, office_center(0)))
        offline.restart()
    assert len(first_office) == 1 and len(outlines_of(offline.site)) == 5
    for outline in outlines_of(whole.site).values():
        assert min(outline.symmetric_difference(other).area for other in outlines_of(offline.site).values()) < 0.2


def test_a_change_two_tiles_from_a_gap_makes_it_a_doorway_and_unmakes_it(offline):
    def doorways():
        return [jambs for found in offline.site.state.records("doorways").values() for jambs in found]

    hall = np.pad(np.ones((130, 120), bool), 2)
    hall[36:96, 60:63] = False  # a free-standing screen of 3 m, 1.7 m from the wall at its near end
    paint(offline, hall, (40, 0))
    assert not doorways()
    paint(offline, np.zeros((36, 3), bool), (136, 60))  # now it reaches the far wall
    [jambs] = doorways()
    assert np.mean(jambs, 0)[0] // 64 == 0 and len(outlines_of(offline.site)) == 2
    paint(offline, np.ones((36, 3), bool), (136, 60))
    assert not doorways() and len(outlines_of(offline.site)) == 1


def test_a_change_writes_only_what_is_near_it(offline):
    paint(offline, office_block(8, 1))
    assert not paint(offline, office_block(8, 1)).records
    places = nodes_of(offline.site, "Place")
    delta = paint(offline, np.zeros((8, 8), bool), cell_of(office_center(0) + np.array([2, 0])))
    touched = [places[key]["position"] for key in delta.graph.nodes if key in places]
    assert touched and np.max(touched, axis=0)[0] < 8 and len(touched) < len(places) / 8


def test_a_wall_that_goes_merges_two_rooms_and_their_objects(offline):
    put(offline, "early", "bed", *office_center(0))
    offline.checkpoint()
    paint(offline, row_of_offices(2))
    put(offline, "late", "pillow", *office_center(1))
    put(offline, "outside", "pillow", 500, -40)
    offline.checkpoint()
    site = offline.site
    assert room_of(site, "early") != room_of(site, "late") == room_of(site, "outside")
    assert nodes_of(site, "Room")[room_of(site, "early")]["label"] == "bedroom"
    paint(offline, np.ones((10, 80), bool), (80, 3))
    assert room_of(site, "early") == room_of(site, "late") == room_of(site, "outside")
    assert len(outlines_of(site)) == 2


def test_objects_go_to_the_room_on_their_own_floor(offline):
    paint(offline, row_of_offices(1))
    put(offline, "toilet", "toilet", *office_center(0), z=3.4)
    put(offline, "bed", "bed", *office_center(0))
    paint(offline, row_of_offices(1), floor_z=3.0)
    rooms = [nodes_of(offline.site, "Room")[room_of(offline.site, key)] for key in ("bed", "toilet")]
    assert [(room["label"], room["position"][2]) for room in rooms] == [("bedroom", 0), ("bathroom", 3)]


def test_an_open_plan_is_divided_by_what_stands_in_it(offline):
    paint(offline, np.pad(np.ones((200, 100), bool), 2))
    for label, x, y in ("stove", 1, 1), ("refrigerator", 1, 3), ("sofa", 9, 1), ("television", 9, 3):
        put(offline, label, label, x, y)
    offline.checkpoint()
    site, rooms = offline.site, nodes_of(offline.site, "Room")
    assert [rooms[room_of(site, key)]["label"] for key in ("stove", "sofa")] == ["kitchen", "living room"]
    assert site.state.graph.targets(min(rooms), "CONNECTS") == [max(rooms)]
    site.state.drop_object("sofa")
    site.state.drop_object("television")
    offline.checkpoint()
    assert [room["label"] for room in nodes_of(site, "Room").values()] == ["kitchen"]


@pytest.mark.slow
def test_a_label_that_the_table_lacks_counts_as_its_synonym(offline):
    paint(offline, row_of_offices(2))
    put(offline, "a", "Fridge", *office_center(0))
    put(offline, "b", "giraffe", *office_center(1))
    offline.checkpoint()
    assert [nodes_of(offline.site, "Room")[room_of(offline.site, key)]["label"] for key in "ab"] == ["kitchen", "room"]


def test_what_stands_far_outside_a_room_does_not_name_it(offline):
    paint(offline, np.pad(np.ones((100, 100), bool), 2))
    put(offline, "bed", "bed", 2, 2)
    for number, label in enumerate(["stove", "refrigerator", "microwave", "dishwasher", "toaster"]):
        put(offline, label, label, 30 + number, 2)
    offline.checkpoint()
    assert nodes_of(offline.site, "Room")[room_of(offline.site, "stove")]["label"] == "bedroom"


def edit(offline, action, room, **details):
    made = EditRoom(edit={"action": action, "room": room, **details}).apply(offline.site)
    offline.checkpoint()
    return made


def undo(offline, made):
    UndoEdit(id=made["id"]).apply(offline.site)
    offline.checkpoint()


def test_a_split_and_a_name_outlast_changes_until_undone(offline):
    paint(offline, np.pad(np.ones((200, 100), bool), 2))
    split = edit(offline, "split", room_at(offline.site, (1, 2)), points_xy=[(1, 2), (9, 2)])
    named = edit(offline, "rename", room_at(offline.site, (1, 2)), label="dock")
    offline.restart()
    put(offline, "bed", "bed", 2, 2)
    paint(offline, np.ones((60, 100), bool), (200, 2))
    assert room_at(offline.site, (2, 2)) != room_at(offline.site, (12, 2))
    assert nodes_of(offline.site, "Room")[room_of(offline.site, "bed")]["label"] == "dock"
    with pytest.raises(InvalidInput, match="inside room"):
        edit(offline, "split", room_at(offline.site, (1, 2)), points_xy=[(1, 2), (-5, 0)])
    with pytest.raises(Missing, match="no room 'bed'"):
        edit(offline, "rename", "bed", label="garden")
    undo(offline, named)
    undo(offline, split)
    assert [room["label"] for room in nodes_of(offline.site, "Room").values()] == ["bedroom"]


def test_rooms_merged_across_a_wall_stay_one_until_undone(offline):
    paint(offline, row_of_offices(4))
    before = sorted(room["area_m2"] for room in nodes_of(offline.site, "Room").values())
    first, last = (room_at(offline.site, office_center(number)) for number in (0, 3))
    merged = edit(offline, "merge", first, others=[last])
    offline.restart()
    put(offline, "fridge", "fridge", *office_center(3))
    offline.checkpoint()
    assert room_of(offline.site, "fridge") == room_at(offline.site, office_center(0))
    assert len(nodes_of(offline.site, "Room")) == len(before) - 1
    undo(offline, merged)
    assert sorted(room["area_m2"] for room in nodes_of(offline.site, "Room").values()) == before
    assert room_of(offline.site, "fridge") == room_at(offline.site, office_center(3))


def test_spheres_under_a_high_ceiling_make_no_floor_and_no_free_ground(offline):
    places = [{"position": (x, 0, z), "clearance_m": r} for x in range(5) for z, r in ((2, 2), (3.2, 0.6))]
    ImportPlaces(places=[*places, {"position": (6.5, 0, 2), "clearance_m": 1}]).apply(offline.site)
    offline.checkpoint()
    assert len(nodes_of(offline.site, "Floor")) == 1 and room_at(offline.site, (7, 0))
    assert max(place["position"][0] + place["clearance_m"] for place in nodes_of(offline.site, "Place").values()) < 5.2


def test_another_graphs_places_keep_their_rooms_and_floors(offline):
    places = [{"position": (x, 0, z), "clearance_m": 1, "room": f"R{z}{x // 4}"} for z in (1, 4) for x in range(8)]
    ImportPlaces(places=places, edges=[(0, 1), (7, 8)], room_labels={"R11": "lab"}).apply(offline.site)
    offline.checkpoint()
    rooms = nodes_of(offline.site, "Room").values()
    assert sorted(room["position"][2] for room in rooms) == [0, 0, 3, 3]
    assert [room["position"][0] for room in rooms if room["label"] == "lab"] == pytest.approx([5.7], abs=0.2)


@pytest.mark.parametrize("resolution_m", [0.01, 0.03, 0.05, 0.2])
@pytest.mark.parametrize("yaw", [0, 0.6, -np.pi / 2])
def test_resampling_keeps_a_wall_one_pixel_thick(resolution_m, yaw):
    occupancy = np.zeros((round(4 / resolution_m), round(2 / resolution_m)), np.int8)
    occupancy[round(1 / resolution_m)] = 100
    grid = from_occupancy(occupancy, resolution_m, (10.01, -3.02, yaw))
    parts, count = ndimage.label(grid.values & FREE, np.ones((3, 3)))
    assert count == 2 and (grid.values & OCCUPIED).any()
    larger = center_m(np.argwhere(parts == np.bincount(parts[parts > 0]).argmax()) + grid.corner).mean(0)
    expected = (10.01 - 3.02j) + np.exp(1j * yaw) * (2.5 + resolution_m / 2 + 1j)
    assert larger == pytest.approx([expected.real, expected.imag], abs=0.03)


def test_grids_that_cannot_be_used_are_refused():
    with pytest.raises(InvalidInput, match="no free cell"):
        from_occupancy(np.full((9, 9), -1, np.int8), 0.05, (0, 0, 0))
    with pytest.raises(TooLarge, match="metres"):
        from_occupancy(np.zeros((900, 9), np.int8), 1.0, (0, 0, 0))
