"""What blocks and frees the floor besides depth, and what stays the same when it does."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from harness.floor_plans import as_grid, nodes_of, outlines_of, row_of_offices
from harness.offline import OfflineMap
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.commands.areas import EditArea, ReportDriven
from scenekb.ingest.commands.edits import EditObject, UndoEdit
from scenekb.ingest.edits import EditLayer
from scenekb.ingest.relations.layer import RelationLayer, WallLayer
from scenekb.ingest.space.grid import CELL_M, Grid, Tile, cell_of
from scenekb.ingest.space.layer import SpaceLayer
from scenekb.ingest.space.painting import from_occupancy
from scenekb.ingest.space.plan_alignment import align_plan
from scenekb.ingest.space.tile_store import TileStore
from scenekb.scene.objects import SceneObject

pytestmark = pytest.mark.slow


def site_of(models, free):
    offline = OfflineMap(models, (EditLayer, SpaceLayer))
    offline.site.layer(SpaceLayer).paint(as_grid(free))
    offline.checkpoint()
    return offline


def put(offline, key, label, low, high, **more):
    box = Box(low, high)
    offline.site.state.put_object(replace(SceneObject(key, label, box, Prism.of_box(box), "imported"), **more))
    offline.checkpoint()


def run(offline, command):
    made = command.apply(offline.site)
    offline.checkpoint()
    offline.restart()
    return made


def clearance_at(offline, *xy):
    tile = Tile.at("f1", cell_of(xy))
    return TileStore(offline.site.state, "clearance").get(tile)[tuple(cell_of(xy) - tile.corner)]


def area(action, x0, y0, x1, y1):
    return EditArea(edit={"action": action, "outline_xy": shapely.box(x0, y0, x1, y1).exterior.coords[:-1]})


@pytest.mark.parametrize(
    ("label", "bottom_z", "top_z", "blocks"),
    [("shoe", 0, 0.08, True), ("rug", 0, 0.02, False), ("board", 0.74, 0.76, True), ("lamp", 1.9, 2.2, False)],
)
def test_an_object_is_an_obstacle_unless_it_is_flat_or_overhead(models, label, bottom_z, top_z, blocks):
    offline = site_of(models, np.pad(np.ones((60, 60), bool), 2))
    put(offline, "o", label, (1.51, 1.51, bottom_z), (1.52, 1.8, top_z), deployments=("run",) * (label == "shoe"))
    assert (clearance_at(offline, 1.52, 1.6) == 0) == blocks
    run(offline, EditObject(edit={"action": "dismiss", "object": "o"}))
    assert clearance_at(offline, 1.52, 1.6) > 100


@pytest.mark.parametrize(
    ("low", "high"), [((1.52, 1.62, 0.5),) * 2, ((1.52, 1, 0), (1.52, 2, 1)), ((1, 1, 0), (1e6, 1e6, 1))]
)
def test_a_point_a_sheet_and_a_vast_box_are_obstacles_too(models, low, high):
    offline = site_of(models, np.pad(np.ones((60, 60), bool), 2))
    put(offline, "o", "thing", low, high)
    assert clearance_at(offline, 1.52, 1.62) == 0


def test_driving_frees_the_ground_but_not_what_the_robot_fits_under(models):
    free = np.pad(np.ones((100, 40), bool), 2)
    free[40:43] = False
    offline = site_of(models, free)
    put(offline, "phantom", "box", (3, 0.1, 0), (3.2, 2.1, 0.3))
    put(offline, "top", "board", (4, 0.1, 0.7), (4.2, 2.1, 0.75))
    run(offline, ReportDriven(track=[(x, 1, 0) for x in np.arange(0.5, 4.8, 0.2)], radius_m=0.3, height_m=0.4))
    assert [clearance_at(offline, x, 1) >= 20 for x in (2.07, 3.1, 4.1)] == [True, True, False]
    assert clearance_at(offline, 2.07, 1.5) == clearance_at(offline, 3.1, 1.5) == 0
    put(offline, "phantom", "box", (3.05, 0.1, 0), (3.25, 2.1, 0.3))
    assert clearance_at(offline, 3.1, 1) == 0


def test_nothing_lifts_a_keep_out_and_its_room_stays(models):
    offline = site_of(models, row_of_offices(2))
    rooms = outlines_of(offline.site)
    made = run(offline, area("keep_out", 0, 0, 4.2, 4.2))
    run(offline, area("clear", 1, 1, 3, 3))
    run(offline, ReportDriven(track=[(2, 2, 0)], radius_m=0.3, height_m=1))
    assert clearance_at(offline, 2, 2) == 0 and outlines_of(offline.site) == rooms
    run(offline, UndoEdit(id=made["id"]))
    assert clearance_at(offline, 2, 2) > 50
    run(offline, area("block", 1.9, 1.9, 2.1, 2.1))
    assert clearance_at(offline, 2, 2) == 0


@pytest.mark.parametrize("wall", ["cells", "object"])
def test_things_are_not_beside_each_other_through_a_wall(models, wall):
    offline = OfflineMap(models, (RelationLayer, SpaceLayer, WallLayer))
    for key, x in ("a", 3.1), ("b", 3.65), ("c", 4.3):
        put(offline, key, "cabinet", (x, 2, 0), (x + 0.5, 2.5, 0.8))
    assert offline.site.state.graph.targets("b", "BESIDE") == ["a", "c"]
    if wall == "cells":
        offline.site.layer(SpaceLayer).paint(as_grid(row_of_offices(2)))
        offline.checkpoint()
    else:
        put(offline, "w", "wall", (4.15, 0, 0), (4.3, 4, 2.5))
    assert set(offline.site.state.graph.targets("b", "BESIDE")) - {"w"} == {"a"}


def test_one_label_does_not_erase_a_room_and_an_undo_gives_back_its_id(models):
    offline = site_of(models, np.pad(np.ones((200, 100), bool), 2))
    for label, x, y in ("stove", 1, 1), ("television", 6, 2), ("cushion", 6, 3):
        put(offline, label, label, (x, y, 0.5), (x + 0.2, y + 0.2, 0.7))

    def labels():
        return {key: room["label"] for key, room in nodes_of(offline.site, "Room").items()}

    before = labels()
    assert sorted(before.values()) == ["kitchen", "living room"]
    run(offline, EditObject(edit={"action": "relabel", "object": "cushion", "label": "towel"}))
    assert labels() == before
    made = run(offline, EditObject(edit={"action": "dismiss", "object": "stove"}))
    assert len(labels()) == 1
    run(offline, UndoEdit(id=made["id"]))
    graph = offline.site.state.graph
    assert labels() == before and graph.targets(min(before), "CONNECTS") == [max(before)]
    assert before[graph.sources("stove", "CONTAINS", "Room")[0]] == "kitchen"


def test_a_plan_is_aligned_by_its_walls_or_the_reason_is_given():
    free = row_of_offices(3)
    free[100:140, 3:40] = free[170:249, 3:20] = False
    plan = from_occupancy(np.where(free, 0, 100).astype(np.int8), CELL_M, (0, 0, 0))
    pose = (3.2, -7.1, 2.0)

    def seen(part):
        return from_occupancy(np.where(part, 0, 100).astype(np.int8), CELL_M, pose)

    assert align_plan(plan, seen(free)) == pytest.approx(pose, abs=0.03)
    assert not align_plan(plan, Grid(plan.values[:150], plan.corner)).any()
    assert "more than one way" in align_plan(
        as_grid(np.pad(np.ones((90, 60), bool), 3)), seen(np.pad(np.ones((90, 60), bool), 3))
    )
    assert "agrees" in align_plan(plan, seen(np.pad(np.ones((150, 150), bool), 3)))
