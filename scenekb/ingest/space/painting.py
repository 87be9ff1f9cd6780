"""Free space that another program found, as cells of the map's own grid."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from scenekb.errors import InvalidInput, TooLarge
from scenekb.geometry.arrays import Bools, Floats
from scenekb.ingest.space.floors import STOREY_M
from scenekb.ingest.space.grid import CELL_M, FREE, OCCUPIED, OPEN, WALL, Grid, cell_of
from scenekb.ingest.space.plan_alignment import moved
from scenekb.ingest.space.shapes import outline_of

MAX_SIDE_M = 500
MAX_FREE_M2 = 100_000
_OCCUPIED = 65
_MAX_EDGE_PIXELS = 2_000_000
_SECTION_M = 0.3
_RESTING_M = 0.15
_WALL_M = 0.5  # how much of what surrounds free space is kept


def from_occupancy(occupancy: NDArray[np.int8], resolution_m: float, origin: Sequence[float]) -> Grid:
    """`occupancy` is indexed [x, y] from the corner at `origin` (x, y, yaw). No obstacle is lost in resampling."""
    free, occupied = (occupancy >= 0) & (occupancy < 20), occupancy > _OCCUPIED
    if not free.any():
        raise InvalidInput("The occupancy map has no free cell. Check its negate and free_thresh.")
    x, y, yaw = origin
    rotation = np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]])
    top, left, height, width = cv2.boundingRect(np.ascontiguousarray(free).view(np.uint8))
    corners = np.array([(left + dx, top + dy) for dx in (0, width) for dy in (0, height)])
    grid = _blank(corners * resolution_m @ rotation.T + (x, y), np.count_nonzero(free) * resolution_m**2)
    # From the centres of the grid's cells to those of the occupancy's, in OpenCV's order of axes.
    offset = rotation.T @ ((grid.corner + 0.5) * CELL_M - (x, y)) / resolution_m - 0.5
    warp = np.c_[rotation.T * CELL_M / resolution_m, offset][::-1][:, [1, 0, 2]]
    spread = np.ones((2 * int(0.71 * CELL_M / resolution_m) + 1,) * 2, np.uint8)

    def share(mask: Bools, outside: int) -> Floats:
        source = cv2.dilate(np.ascontiguousarray(mask * np.uint8(100)), spread)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, warp, grid.values.shape[::-1], flags=flags, borderValue=outside)

    enough = 45 if resolution_m > 1.5 * CELL_M else 20
    grid.values[share(~free, 100) <= enough] = FREE | OPEN
    grid.values[share(occupied, 0) > enough] = OCCUPIED | WALL
    return grid


def occupied_shape(occupancy: NDArray[np.int8], resolution_m: float, origin: Sequence[float]) -> shapely.Geometry:
    mask = np.ascontiguousarray(occupancy > _OCCUPIED)
    if not mask.any():
        raise InvalidInput("The mask has no occupied cell. Check its negate and occupied_thresh.")
    if np.count_nonzero(np.diff(mask, axis=0)) + np.count_nonzero(np.diff(mask, axis=1)) > _MAX_EDGE_PIXELS:
        raise TooLarge(f"The mask's areas have over {_MAX_EDGE_PIXELS:,} pixels of edge. Give it in parts.")
    return shapely.transform(outline_of(mask, np.zeros(2, int)), lambda xy: moved(xy * resolution_m, np.array(origin)))


def from_spheres(centers_m: Floats, radii_m: Floats, links: Sequence[Sequence[int]], floor_z: float) -> Grid:
    """All under a sphere of free space is inside a room, but only its section just above the floor can be driven on."""
    xy = centers_m[:, :2]
    grid = _blank(np.vstack([xy - radii_m[:, None], xy + radii_m[:, None]]), 0)
    cells = (cell_of(xy) - grid.corner)[:, ::-1].tolist()
    sections_m = np.sqrt(np.maximum(radii_m**2 - (centers_m[:, 2] - floor_z - _SECTION_M) ** 2, 0))
    for value, discs_m in (OPEN, radii_m), (FREE | OPEN, sections_m):
        radii = np.rint(discs_m / CELL_M).astype(int).tolist()
        for row in np.flatnonzero(radii):
            cv2.circle(grid.values, cells[row], radii[row], value, cv2.FILLED)
        for a, b in links:
            if width := 2 * min(radii[a], radii[b]):
                cv2.line(grid.values, cells[a], cells[b], value, width)
    _check_area(np.count_nonzero(grid.values) * CELL_M**2)
    return grid


def floors_under(heights_m: Floats, radii_m: Floats) -> list[float]:
    """The heights that spheres of free space rest on. Above the first, more must rest on one than pass through it."""
    undersides, tops = np.sort(heights_m - radii_m), np.sort(heights_m + radii_m)
    floors = [float(np.percentile(undersides[undersides < undersides[0] + STOREY_M], 20))]
    below = np.searchsorted(undersides, undersides - _RESTING_M)
    resting = np.searchsorted(undersides, undersides + _RESTING_M) - below
    through = below - np.searchsorted(tops, undersides + _RESTING_M)
    for z in undersides[resting > np.maximum(through, 2)].tolist():
        if z >= floors[-1] + STOREY_M:
            floors.append(z)
    return [round(z, 2) for z in floors]


def _blank(points_m: Floats, free_m2: float) -> Grid:
    low, high = points_m.min(0), points_m.max(0)
    if (side_m := (high - low).max()) > MAX_SIDE_M:
        raise TooLarge(
            f"The free space is {side_m:,.0f} m across, over the limit of {MAX_SIDE_M} m. "
            "Check that its lengths are in metres, or import it in parts."
        )
    _check_area(free_m2)
    corner = cell_of(low - _WALL_M)
    return Grid(np.zeros(cell_of(high + _WALL_M) - corner + 1, np.uint8), corner)


def _check_area(free_m2: float) -> None:
    if free_m2 > MAX_FREE_M2:
        raise TooLarge(f"The free space is {free_m2:,.0f} m2, over the limit of {MAX_FREE_M2:,}. Import it in parts.")
