"""Keeps the graph's places in step with free space, a window at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from scenekb.geometry.arrays import Ints
from scenekb.ingest.space.grid import KEEP_OUT, Grid, Tile, center_m, with_neighbors
from scenekb.ingest.space.places import choose_places, clearance_cm, link_places
from scenekb.ingest.space.tile_store import TileStore
from scenekb.scene.graph import Edge
from scenekb.scene.map_state import MapState


class PlaceGraph:
    """A tile's "places" record lists them as (id, x, y, {linked id: clearance in cm}): all that routing reads."""

    def __init__(self, state: MapState) -> None:
        self._state, self._graph = state, state.graph
        self._clearances = TileStore(state, "clearance")

    def within(self, tiles: Iterable[Tile]) -> dict[str, tuple[int, int]]:
        return {place: (x, y) for tile in tiles for place, x, y, _ in self._state.record("places", tile.key, ())}

    def update(self, cells: Grid, tiles: list[Tile], floor_z: float) -> set[str]:
        """`cells` reaches one tile past `tiles`. Returns the places that were put, dropped or linked anew."""
        clearance = Grid(clearance_cm(cells.values), cells.corner)
        wanted = Grid(np.zeros(cells.values.shape, bool), cells.corner)
        for tile in tiles:
            wanted.part(tile)[:] = True
            self._clearances.put(tile, clearance.part(tile))
        border = sorted(set(with_neighbors(tiles)) - set(tiles))
        for tile in border:
            clearance.part(tile)[:] = self._clearances.get(tile)
        earlier, fixed = self.within(tiles), self.within(border)
        sites = clearance
        if (cells.values & KEEP_OUT).any():
            # A keep-out has places too, with no clearance and no links, so that a room within one is still a room.
            sites = Grid(clearance.values + clearance_cm(cells.values ^ KEEP_OUT), cells.corner)
        chosen, heirs = choose_places(sites, wanted.values, _array(fixed), _array(earlier))
        earlier_ids = list(earlier)
        ids = [earlier_ids[heir] if heir >= 0 else self._state.new_id("p") for heir in heirs]
        places = dict(zip(ids, map(tuple, chosen.tolist()), strict=True))
        before = {place: self._described(place) for place in earlier | fixed}
        for place in sorted(earlier.keys() - places.keys()):
            self._graph.drop_node(place)
        for (place, cell), room_cm in zip(places.items(), clearance.at(chosen).tolist(), strict=True):
            position = [*center_m(cell).round(3).tolist(), floor_z]
            self._graph.put_node("Place", place, {"position": position, "clearance_m": room_cm / 100})
        self._link(clearance, wanted, places, fixed)
        self._store(tiles + border, places | fixed)
        return {place for place in before | places if before.get(place) != self._described(place)}

    def _link(self, clearance: Grid, wanted: Grid, places: dict[str, Any], fixed: dict[str, Any]) -> None:
        everything = dict(sorted((places | fixed).items()))
        ids, cells = list(everything), _array(everything)
        links = {}
        for a, b, width_cm, meeting in link_places(clearance, cells):
            if ids[a] in places or ids[b] in places or wanted.values[meeting]:
                length_m = round(float(np.linalg.norm(center_m(cells[a]) - center_m(cells[b]))), 3)
                links[Edge(ids[a], "CONNECTS", ids[b])] = {"length_m": length_m, "clearance_m": width_cm / 100}
        for edge in sorted({edge for place in places for edge in self._edges(place)} - links.keys()):
            self._graph.drop_edge(edge)
        for edge, properties in links.items():
            self._graph.put_edge(edge, properties)

    def _store(self, tiles: list[Tile], places: dict[str, Any]) -> None:
        listed: dict[Tile, list[Any]] = {tile: [] for tile in tiles}
        for place, cell in sorted(places.items()):
            listed[Tile.at(tiles[0].floor, cell)].append((place, *cell, self._links(place)))
        for tile, rows in listed.items():
            if rows:
                self._state.put_record("places", tile.key, rows)
            else:
                self._state.drop_record("places", tile.key)

    def _edges(self, place: str) -> list[Edge]:
        leaving = [Edge(place, "CONNECTS", other) for other in self._graph.targets(place, "CONNECTS")]
        return leaving + [Edge(other, "CONNECTS", place) for other in self._graph.sources(place, "CONNECTS")]

    def _links(self, place: str) -> dict[str, int]:
        return {
            edge.target if edge.source == place else edge.source: round(100 * self._graph.edges[edge]["clearance_m"])
            for edge in self._edges(place)
        }

    def _described(self, place: str) -> tuple[Any, ...]:
        return self._graph.nodes.get(place), self._edges(place)


def _array(places: dict[str, Any]) -> Ints:
    return np.array(list(places.values()), int).reshape(-1, 2)
