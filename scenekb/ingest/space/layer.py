"""Free space, floors, places and rooms, brought up to date around whatever has changed."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, groupby

import numpy as np
import shapely

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.ingest.layer import Context, Layer, Remap
from scenekb.ingest.space.areas import UNDER_FLOOR_M, Areas
from scenekb.ingest.space.carving import integrate, mark_levels
from scenekb.ingest.space.depth_view import DepthView
from scenekb.ingest.space.enclosures import Enclosures
from scenekb.ingest.space.flattening import SEEN_ABOVE_M, flatten
from scenekb.ingest.space.flooding import widest_ways
from scenekb.ingest.space.floors import STOREY_M, Floors, floor_at
from scenekb.ingest.space.grid import CELL_M, FREE, OCCUPIED, TILE, Grid, Tile, cell_of, in_batches, with_neighbors
from scenekb.ingest.space.naming import Landmark, RoomNamer
from scenekb.ingest.space.obstacles import Obstacles
from scenekb.ingest.space.open_plan import Anchor
from scenekb.ingest.space.place_graph import PlaceGraph
from scenekb.ingest.space.room_ids import RoomIds
from scenekb.ingest.space.rooms import Rooms
from scenekb.ingest.space.shapes import cells_within, tiles_touching
from scenekb.ingest.space.tile_store import TileStore
from scenekb.ingest.space.views import Views
from scenekb.ingest.space.voxels import Sight, Voxels
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import SceneChanges

_MAX_STEP_M = 1.0  # a longer step between two keyframes may have been a jump, or gone round a corner
_KEYFRAMES_IN_MEMORY = 16
_WORTH_KEEPING_M3 = 0.25


class SpaceLayer(Layer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._state = state = context.state
        self._floors, self._voxels, self._views = Floors(state), Voxels(state), Views(state, context.models)
        self._cells, self._painted = TileStore(state, "cells"), TileStore(state, "painted")
        self._places, self._enclosures = PlaceGraph(state), Enclosures(state)
        self._obstacles, self._marked = Obstacles(state), Areas(state)
        self._namer = RoomNamer(context.models, lambda position: self._room_ids.label_at(position))
        self._rooms = Rooms(state, self._enclosures, self._namer)
        self._room_ids: RoomIds = RoomIds(state, self._rooms.outlines)
        self._stale: set[Tile] = set()  # whose cells must be worked out again
        self._shown: set[Tile] = set()  # whose places have a new view
        self._forgotten: set[str] = set()  # places whose appearance a remap took away
        self._areas: defaultdict[str, list[shapely.Geometry]] = defaultdict(list)  # by floor: to divide again

    @classmethod
    def warm(cls) -> None:
        voxel, cell = np.zeros((1, 1, 1), np.uint8), np.zeros((1, 3), int)
        integrate(voxel, np.zeros((2, 3), int), np.zeros((3, 4)), np.zeros((1, 1), np.float32), cell)
        mark_levels(voxel, cell)
        widest_ways(np.ones((1, 1), np.uint8), np.zeros((1, 2), int), 1)

    def observe(self, keyframe: Keyframe) -> bool:
        camera_z, sight = self._integrate(keyframe)
        with self.context.stopwatch("embed views"):
            shown = self._views.add(keyframe, camera_z, sight.columns)
        if heights := self._floors.heights:
            self._shown |= {Tile(floor_at(heights, camera_z), x, y) for x, y in shown}
        return bool(shown) or sight.changed_m3 >= _WORTH_KEEPING_M3

    def remap(self, remap: Remap) -> None:
        """The derived tiles stay until the update, so that the places and rooms in them can hand on their ids."""
        self._voxels.forget()
        self._floors.forget_measurements()
        self._views.forget_ground(remap.new_T_old)
        for number, keyframe in enumerate(remap.keyframes(), 1):
            camera_z, sight = self._integrate(keyframe)
            self._views.add_again(keyframe, camera_z, sight.columns, remap.new_embedder)
            if number % _KEYFRAMES_IN_MEMORY == 0:
                self._voxels.flush()
        tiles = self._cells.tiles()
        self._stale |= self._voxels.tiles_of(self._voxels.stored(), self._floors.heights).union(tiles)
        self._shown.update(tiles)
        self._forgotten = set(self._places.within(tiles))
        for place in sorted(self._forgotten):
            self._views.forget(place)

    def paint(self, cells: Grid, floor_z: float = 0.0) -> str:
        """Lays known cells over earlier ones on the floor at this height, which it returns. Depth overrules them."""
        floor = self._floors.declare(floor_z)
        for tile, part in cells.tiles(floor):
            self._painted.put(tile, np.where(part, part, self._painted.get(tile)))
            self._stale.add(tile)
        return floor

    def seen(self, floor_z: float) -> Grid | None:
        """What depth alone shows of the floor at about this height."""
        heights = {floor: z for floor, z in self._floors.heights.items() if abs(z - floor_z) < STOREY_M}
        heights = dict(sorted(heights.items(), key=lambda item: abs(item[1] - floor_z))[:1])
        if not (tiles := self._voxels.tiles_of(self._voxels.stored(), heights)):
            return None
        grid = Grid.gather(tiles, lambda tile: flatten(self._state.record, tile, heights[tile.floor]))
        return grid if (grid.values & FREE).any() else None

    def drive(self, track: Floats, radius_m: float, height_m: float) -> None:
        """Frees the ground along one unbroken track. On stairs or in a lift, it is on no floor."""
        heights = self._floors.heights
        floor = floor_at(heights, track[0, 2] + UNDER_FLOOR_M) if heights else None
        if floor is None or np.abs(track[:, 2] - heights[floor]).max() > UNDER_FLOOR_M:
            return
        swept_m = shapely.LineString(track[[0, *range(len(track))], :2]).buffer(radius_m)
        self._obstacles.drive_through(swept_m, heights[floor], height_m)
        for tile in tiles_touching(floor, swept_m):
            self._voxels.sweep(tile, cells_within(tile, swept_m), heights[floor], (SEEN_ABOVE_M - CELL_M, height_m))
            self._stale.add(tile)

    def anchor(self, floor: str, anchors: list[Anchor]) -> None:
        """Fixes which room these points lie in. An earlier anchor in the same cell is replaced."""
        earlier = [Anchor(*anchor) for anchor in self._state.record("anchors", floor, ())]
        by_cell = {tuple(cell_of(anchor[:2])): anchor for anchor in earlier + anchors}
        self._state.put_record("anchors", floor, list(by_cell.values()))
        self._areas[floor] += [shapely.Point(anchor[:2]) for anchor in anchors]

    def update(self, changes: SceneChanges, settled: bool) -> None:
        # When the last floor goes, what stood on it is cleared away at its old height.
        heights = self._floors.heights or self._state.record("floors", "heights", {})
        moved = self._floors.store()
        changes.places |= self._forgotten
        self._forgotten = set()
        self._stale |= self._obstacles.follow(changes, self._floors.heights)
        if "area" in changes.edits:
            self._stale |= self._marked.refresh(self._floors.heights)
        changed = self._update_cells(moved)
        if not heights:
            return
        redone = with_neighbors(changed)
        for batch in in_batches(redone):
            cells = Grid.gather(with_neighbors(batch), self._cells.get)
            changes.places |= self._places.update(cells, batch, heights.get(batch[0].floor, 0.0))
        recut = self._enclosures.renew_doorways(changed)
        areas, self._areas = self._areas, defaultdict(list)
        for floor, tiles in _by_floor(with_neighbors(changed | recut)):
            areas[floor].append(self._enclosures.update(floor, tiles))
            areas[floor] += [tile.square_m for tile in tiles if floor in moved]
        altered = self._altered(changes)
        landmarks = [landmark for both in altered.values() for landmark in both]
        for *_, (x, y, z) in compress(landmarks, self._namer.votes(landmarks).sum(1) > 0):
            areas[floor_at(heights, z)].append(shapely.Point(x, y))
        if "room" in changes.edits:
            points = [[*xy, edit["z"]] for edit in self._state.edits("room") for xy in edit["points_xy"]]
            # The earlier points are those of an edit that has been undone.
            for x, y, z in points + self._state.record("edited", "room points", []):
                areas[floor_at(heights, z)].append(shapely.Point(x, y))
            self._state.put_record("edited", "room points", points)
        self._update_appearances(redone, heights, changes)
        self._put_floors(changed)
        objects = self._state.objects if moved else {*altered, *self._objects_near(changed)}
        areas_m = {floor: shapely.union_all(parts) for floor, parts in areas.items()}
        self._rooms.update(areas_m, heights, changes.places.union(objects))
        self._room_ids.restore()
        for floor in sorted(moved - self._floors.heights.keys()):
            self._state.graph.drop_node(floor)

    def _integrate(self, keyframe: Keyframe) -> tuple[float, Sight]:
        """Also returns the camera's height without drift."""
        view, came_from = self._floors.without_drift(keyframe.deployment, DepthView.of(keyframe))
        is_step = np.linalg.norm(view.position - came_from) <= _MAX_STEP_M
        sight, camera_z = self._voxels.add(view, came_from if is_step else view.position), float(view.position[2])
        self._floors.add(sight.new_levels_m, camera_z)
        return camera_z, sight

    def _update_cells(self, moved: set[str]) -> set[Tile]:
        """Returns the tiles that changed. That is all of a floor that has come, gone or moved."""
        heights = self._floors.heights
        stale, self._stale = self._stale, set()
        stale |= self._voxels.tiles_of(self._voxels.flush(), heights)
        forced = set()
        if moved:
            forced = self._voxels.tiles_of(self._voxels.stored(), heights).union(self._cells.tiles())
            forced |= self._marked.tiles(heights)
            forced = {tile for tile in forced if tile.floor in moved}
        changed = set()
        for tile in sorted(stale | forced):
            cells = np.zeros((TILE, TILE), np.uint8)
            if tile.floor in heights:
                seen, painted = flatten(self._state.record, tile, heights[tile.floor]), self._painted.get(tile)
                cells = np.where(seen & (FREE | OCCUPIED), seen, np.where(painted, painted, seen))
                cells = self._marked.laid_over(self._obstacles.laid_over(cells, tile, heights), tile, heights)
            if self._cells.put(tile, cells) or (tile in forced and cells.any()):
                changed.add(tile)
        return changed

    def _update_appearances(self, redone: list[Tile], heights: dict[str, float], changes: SceneChanges) -> None:
        tiles, self._shown = self._shown.union(redone), set()
        for place in sorted(key for key in changes.places if key not in self._state.graph.nodes):
            self._views.forget(place)
        for tile in sorted(tiles):
            changes.places |= self._views.refresh(tile, self._places.within([tile]), heights)

    def _put_floors(self, changed: set[Tile]) -> None:
        graph, heights = self._state.graph, self._floors.heights
        corners: defaultdict[str, list[list[float]]] = defaultdict(list)
        for tile in changed:
            corners[tile.floor] += np.reshape(tile.square_m.bounds, (2, 2)).tolist()
        for number, floor in enumerate(sorted(heights, key=heights.__getitem__), 1):
            if floor in graph.nodes:
                corners[floor] += np.reshape(graph.nodes[floor].properties["bounds_xy"], (2, 2)).tolist()
            bounds = np.round([np.min(corners[floor] or [[0.0, 0.0]], 0), np.max(corners[floor] or [[0.0, 0.0]], 0)], 3)
            position = [*bounds.mean(0).tolist(), heights[floor]]
            properties = {"label": f"floor {number}", "position": position, "bounds_xy": bounds.ravel().tolist()}
            graph.put_node("Floor", floor, properties)

    def _altered(self, changes: SceneChanges) -> dict[str, list[Landmark]]:
        """Changed objects as they were and as they are, without those that were only seen again."""
        altered = {}
        for key, old in changes.objects.items():
            things = (old, self._state.objects.get(key))
            before, after = (thing and Landmark(thing.label, thing.confidence, thing.box.center) for thing in things)
            if before != after or not self._state.graph.sources(key, "CONTAINS", "Room"):
                altered[key] = [landmark for landmark in (before, after) if landmark]
        return altered

    def _objects_near(self, tiles: set[Tile]) -> set[str]:
        found = set()
        for tile in tiles:
            (x0, y0, x1, y1), z = tile.square_m.bounds, self._floors.heights.get(tile.floor)
            if z is not None:
                found.update(self._state.object_index.overlapping(Box((x0, y0, z), (x1, y1, z + STOREY_M)).grown(1.0)))
        return found


def _by_floor(tiles: Iterable[Tile]) -> list[tuple[str, list[Tile]]]:
    return [(floor, list(group)) for floor, group in groupby(sorted(tiles), key=lambda tile: tile.floor)]
