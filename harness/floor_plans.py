"""Drawn floor plans, and measures of rooms against the truth."""

import numpy as np
import PIL.Image
import shapely
import yaml

from scenekb.ingest.space.grid import CELL_M, FREE, OCCUPIED, OPEN, WALL, Grid

ROOM, WALL_CELLS = 80, 3  # cells of 5 cm


def row_of_offices(count, door_cells=18, corridor_cells=36):
    """Free cells [x, y] of 4 m offices along a corridor. Office n has its middle at `office_center(n)`."""
    pitch = ROOM + WALL_CELLS
    free = np.zeros((count * pitch + WALL_CELLS, pitch + corridor_cells + 2 * WALL_CELLS), bool)
    free[WALL_CELLS:-WALL_CELLS, pitch + WALL_CELLS : -WALL_CELLS] = True
    for number, width in enumerate(np.broadcast_to(door_cells, count)):
        x = WALL_CELLS + number * pitch
        free[x : x + ROOM, WALL_CELLS:pitch] = True
        free[x + 12 : x + 12 + width, pitch : pitch + WALL_CELLS] = True
        for dx, dy in np.ndindex(2, 2):  # a desk's legs
            free[x + 45 + 24 * dx, 15 + 14 * dy] = False
    return free


def office_center(number):
    return np.array([WALL_CELLS + number * (ROOM + WALL_CELLS) + ROOM / 2, WALL_CELLS + ROOM / 2]) * CELL_M


def office_block(columns, rows):
    """Rows of offices whose corridors one cross corridor joins."""
    row = np.pad(row_of_offices(columns), ((40, 0), (0, 0)))
    row[WALL_CELLS:50, ROOM + 2 * WALL_CELLS : -WALL_CELLS] = True
    free = np.tile(row, (1, rows))
    free[WALL_CELLS:40, WALL_CELLS:-WALL_CELLS] = True
    return free


def as_grid(free, corner=(0, 0)):
    return Grid(np.where(free, FREE | OPEN, OCCUPIED | WALL).astype(np.uint8), np.array(corner))


def save_ros_map(folder, shades, image="map.pgm", **fields):
    """`shades` is indexed [x, y]; True stands for free."""
    shades = np.where(shades, 254, 0) if shades.dtype == bool else shades
    PIL.Image.fromarray(np.rot90(shades).astype(np.uint8)).save(folder / image)
    described = {"image": image, "resolution": CELL_M, "origin": [0, 0, 0], "negate": 0}
    (folder / "map.yaml").write_text(yaml.safe_dump(described | fields))
    return folder / "map.yaml"


def nodes_of(site, kind):
    return {key: node.properties for key, node in site.state.graph.nodes.items() if node.kind == kind}


def outlines_of(site):
    return {key: shapely.from_geojson(room["outline"]) for key, room in nodes_of(site, "Room").items()}


def numbered(outlines, points_xy):
    """For each point the number of the outline that holds it, from 1; 0 for none."""
    numbers = np.zeros(len(points_xy), int)
    for number, outline in enumerate(outlines, 1):
        numbers[shapely.contains_xy(outline, points_xy)] = number
    return numbers


def precision_and_recall(found, true):
    """Bormann et al. 2016: each room's largest overlap with one of the other side, as a share of itself."""
    shared = np.zeros((found.max() + 1, true.max() + 1))
    np.add.at(shared, (found[true > 0], true[true > 0]), 1)
    precision = np.mean([row.max() / row.sum() for row in shared[1:] if row.any()])
    return precision, np.mean([column[1:].max() / column.sum() for column in shared.T if column.any()])


def f1(precision, recall):
    return 2 * precision * recall / (precision + recall)


def room_f1(outlines, home):
    """Over all the floor between a simulated home's walls, that under furniture included."""
    true = [room.outline for room in home.rooms]
    x0, y0, x1, y1 = shapely.total_bounds(true)
    points = np.mgrid[x0:x1:0.07, y0:y1:0.07].reshape(2, -1).T
    return f1(*precision_and_recall(numbered(outlines, points), numbered(true, points)))
