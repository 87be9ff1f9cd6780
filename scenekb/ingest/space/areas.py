"""Lays people's areas over the cells of a floor. Depth never overrules one."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import shapely

from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import FREE, KEEP_OUT, OPEN, Cells, Tile, blocked
from scenekb.ingest.space.shapes import cells_touching, cells_within, tiles_touching
from scenekb.scene.map_state import MapState

UNDER_FLOOR_M = 0.3  # how far a height that a person or a robot gives may be off


class _Area(NamedTuple):
    action: str
    z: float
    shape_m: shapely.Geometry

    def floor(self, heights: Mapping[str, float]) -> str:
        return floor_at(heights, self.z + UNDER_FLOOR_M)


class Areas:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self._areas = self._read({})

    def refresh(self, heights: Mapping[str, float]) -> set[Tile]:
        """Follows the edits. Returns the tiles under the areas that were made or undone."""
        self._areas = self._read(self._areas)
        laid = self._state.record("edited", "areas", {})
        self._state.put_record("edited", "areas", {key: (a.z, a.shape_m.bounds) for key, a in self._areas.items()})
        made = [area for key, area in self._areas.items() if key not in laid]
        undone = [_Area("", z, shapely.box(*bounds)) for key, (z, bounds) in laid.items() if key not in self._areas]
        return _tiles(made + undone, heights)

    def tiles(self, heights: Mapping[str, float]) -> set[Tile]:
        return _tiles(self._areas.values(), heights)

    def laid_over(self, cells: Cells, tile: Tile, heights: Mapping[str, float]) -> Cells:
        """Later areas lie over earlier ones, but nothing lifts a keep-out."""
        cells, square_m = cells.copy(), tile.square_m
        for area in self._areas.values():
            if area.floor(heights) != tile.floor or not area.shape_m.intersects(square_m):
                continue
            if area.action == "clear":
                inside = cells_within(tile, area.shape_m)
                cells[inside] = cells[inside] & KEEP_OUT | FREE | OPEN
            elif area.action == "block":
                cells = blocked(cells, cells_touching(tile, area.shape_m))
            else:
                cells[cells_touching(tile, area.shape_m)] |= KEEP_OUT
        return cells

    def _read(self, known: Mapping[str, _Area]) -> dict[str, _Area]:
        return {edit["id"]: known.get(edit["id"]) or _area(edit) for edit in self._state.edits("area")}


def _tiles(areas: Iterable[_Area], heights: Mapping[str, float]) -> set[Tile]:
    return {tile for area in areas if heights for tile in tiles_touching(area.floor(heights), area.shape_m)}


def _area(edit: dict[str, Any]) -> _Area:
    shapely.prepare(shape_m := shapely.geometry.shape(edit["outline"]))
    return _Area(edit["action"], edit["z"], shape_m)
