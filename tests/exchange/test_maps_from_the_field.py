"""Floor plans and graphs as other tools really save them give the rooms that a person would count."""

import cv2
import numpy as np
import pytest
import shapely

from harness.floor_plans import nodes_of, outlines_of, row_of_offices, save_ros_map
from harness.offline import OfflineMap
from scenekb.exchange.ros_map import read_ros_map
from scenekb.exchange.spark_dsg_import import from_spark_dsg
from scenekb.ingest.commands.occupancy import ImportOccupancy, ImportPlaces
from scenekb.ingest.space.layer import SpaceLayer

pytestmark = pytest.mark.slow


@pytest.fixture
def offline(models):
    return OfflineMap(models, (SpaceLayer,))


def room_areas_m2(offline, path):
    ImportOccupancy(**read_ros_map(path)).apply(offline.site)
    offline.checkpoint()
    return sorted(room["area_m2"] for room in nodes_of(offline.site, "Room").values())


def offices(wall, unknown):
    return np.pad(np.where(row_of_offices(3), 254, wall), 20, constant_values=unknown).astype(np.uint8)


@pytest.mark.parametrize(
    ("wall", "unknown", "fields"),
    [(130, 205, {}), (197, 205, {"free_thresh": 0.25}), (205, 205, {}), (100, 128, {}), (160, 128, {})],
)
def test_grey_walls_bound_rooms(wall, unknown, fields, offline, tmp_path):
    areas_m2 = room_areas_m2(offline, save_ros_map(tmp_path, offices(wall, unknown), **fields))
    assert areas_m2 == pytest.approx([16, 16, 16, 22], rel=0.06)


def test_a_map_that_was_shrunk_keeps_its_rooms(offline, tmp_path):
    large = np.kron(offices(0, 205), np.ones((2, 2), np.uint8))
    thin = cv2.dilate(large, np.ones((5, 5), np.uint8))  # walls of 5 cm
    small = cv2.resize(thin, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    assert len(room_areas_m2(offline, save_ros_map(tmp_path, small, resolution=0.1))) == 4


@pytest.mark.parametrize(("room", "bars"), [((100, 120), 18), ((130, 140), 52), ((120, 90), 24)])
def test_a_free_standing_desk_divides_no_room(room, bars, offline, tmp_path):
    free = np.pad(np.ones(room, bool), 2)
    x, y = np.array(free.shape) // 2
    free[x - 1 : x + 1, y - 25 : y + 25] = False
    for along in (-25, -1, 23):
        free[x - bars // 2 : x + bars // 2, y + along : y + along + 2] = False
    assert room_areas_m2(offline, save_ros_map(tmp_path, free)) == pytest.approx([np.prod(room) / 400], rel=0.04)


def test_the_wall_between_two_doors_still_divides(offline, tmp_path):
    free = np.pad(np.ones((160, 100), bool), 2)
    free[80:83] = False
    free[80:83, 10:28] = free[80:83, 76:94] = True
    assert len(room_areas_m2(offline, save_ros_map(tmp_path, free))) == 2


def test_a_yaw_that_is_not_a_number_is_taken_as_zero_and_named(tmp_path, caplog):
    path = save_ros_map(tmp_path, row_of_offices(1), origin=[1, 2, 77])
    path.write_text(path.read_text().replace("77", "-nan"))
    assert read_ros_map(path)["origin"] == (1, 2, 0)
    assert "taken as 0" in caplog.text


def test_a_field_that_map_server_lacks_is_named(tmp_path, caplog):
    read_ros_map(save_ros_map(tmp_path, row_of_offices(1), occupied_threshold=0.5))
    assert "not used: 'occupied_threshold'" in caplog.text


def surface_graph(layer, partition, with_boundaries):
    def node(letter, number, layer, kind, position, partition=0, **more):
        said = {"type": kind, "position": position, **more}
        return {"id": (ord(letter) << 56) + number, "layer": layer, "partition": partition, "attributes": said}

    names = ("lounge", "hallway", "loft")
    rooms = [node("R", n, 4, "RoomNodeAttributes", [4 * n, 1, 0], name=name) for n, name in enumerate(names)]
    square = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
    places = {}
    for x, y in np.ndindex(8, 3):
        boundary = np.add(square, (x, y, 2)).tolist() if with_boundaries else []
        places[x, y] = node("P", 3 * x + y, layer, "Place2dNodeAttributes", [x, y, 2], partition, boundary=boundary)
    pairs = [(a, places[to]) for (x, y), a in places.items() for to in ((x + 1, y), (x, y + 1)) if to in places]
    pairs += [(rooms[x // 4], place) for (x, _), place in places.items()]
    return {"nodes": [*rooms, *places.values()], "edges": [{"source": a["id"], "target": b["id"]} for a, b in pairs]}


@pytest.mark.parametrize("form", [(3, 1, False), (20, 0, True)])
def test_rooms_made_of_places_on_the_ground(form, offline):
    converted = from_spark_dsg(surface_graph(*form))
    assert converted.notes == ["Left out: 1 RoomNodeAttributes."]
    ImportPlaces(**converted.places).apply(offline.site)
    offline.checkpoint()
    rooms, outlines = nodes_of(offline.site, "Room"), outlines_of(offline.site)
    assert {room["position"][2] for room in rooms.values()} == {2}
    for label, x in (("lounge", 1), ("hallway", 6)):
        [key] = [key for key, room in rooms.items() if room["label"] == label]
        assert shapely.contains_xy(outlines[key], x, 1) and rooms[key]["area_m2"] == pytest.approx(12, rel=0.15)
