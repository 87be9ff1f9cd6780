"""Whole-image embeddings, and the ground that each one shows. A place looks like the mean of those that show it."""

from collections.abc import Container, Iterable, Mapping

import numpy as np

from scenekb.geometry.arrays import Bools
from scenekb.geometry.poses import invert
from scenekb.ingest.space.floors import STOREY_M, floor_at
from scenekb.ingest.space.grid import CELL_M, TILE, Cells, Grid, Tile
from scenekb.perception.crops import surroundings_crop
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import Appearance

_PATCH = 4  # cells
_MIN_NEW_M2 = 1.2
_MIN_NEW_SHARE = 0.3


class Views:
    def __init__(self, state: MapState, models: Models) -> None:
        self._state, self._models = state, models

    def add(self, keyframe: Keyframe, camera_z: float, columns: Grid) -> list[tuple[int, int]]:
        """Embeds the image if it shows enough ground that no other does, and then returns the tiles that it shows.

        `columns` are the cells that depth rays crossed, so what a wall hides is not among them.
        """
        masks = _patches(columns)
        new = sum(np.count_nonzero(mask & ~self._shown(tile, camera_z)) for tile, mask in masks.items())
        seen = sum(np.count_nonzero(mask) for mask in masks.values())
        if new < max(_MIN_NEW_M2 / (_PATCH * CELL_M) ** 2, _MIN_NEW_SHARE * seen):
            return []
        self._embed(keyframe)
        return self._cover(keyframe, camera_z, masks)

    def forget_ground(self, remaining: Container[int]) -> None:
        """Keeps only the embeddings, of the keyframes that remain."""
        for key in self._state.record_keys("views"):
            self._state.drop_record("views", key)
        for view in self._state.record_keys("view"):
            if int(view) not in remaining:
                self._state.drop_record("view", view)

    def add_again(self, keyframe: Keyframe, camera_z: float, columns: Grid, new_embedder: bool) -> None:
        if self._state.record("view", str(keyframe.id)) is not None:
            if new_embedder:
                self._embed(keyframe)
            self._cover(keyframe, camera_z, _patches(columns))

    def refresh(self, tile: Tile, places: Mapping[str, Iterable[int]], heights: Mapping[str, float]) -> set[str]:
        """Gives each of a tile's places its appearance. Returns those for which that changed."""
        views = {view: _mask(bits) for view, z, bits in self._over(tile) if floor_at(heights, z) == tile.floor}
        changed = set()
        for place, cell in places.items():
            patch = tuple(index % TILE // _PATCH for index in cell)
            showing = [view for view, mask in views.items() if mask[patch]]
            if showing != self._state.record("place_views", place, []):
                changed.add(place)
                self._put(place, showing)
        return changed

    def forget(self, place: str) -> None:
        if self._state.record("place_views", place):
            self._put(place, [])

    def _embed(self, keyframe: Keyframe) -> None:
        color = keyframe.frame.color
        right, down, _ = (keyframe.frame.color_T_depth @ invert(keyframe.map_T_camera))[:3, 2]
        upright = surroundings_crop(color, (0, 0, color.shape[1], color.shape[0]), np.degrees(np.arctan2(right, -down)))
        embedding = self._models.embedder.embed_images([upright])[0]
        self._state.put_record("view", str(keyframe.id), embedding.astype(np.float16))

    def _cover(self, keyframe: Keyframe, camera_z: float, masks: dict[Tile, Bools]) -> list[tuple[int, int]]:
        for tile, mask in masks.items():
            view = str(keyframe.id), camera_z, np.packbits(mask)
            self._state.put_record("views", _key(tile), [*self._over(tile), view])
        return [(tile.x, tile.y) for tile in masks]

    def _put(self, place: str, views: list[str]) -> None:
        state, look = self._state, self._appearance(views)
        state.put_appearance("place", place, look)
        if look:
            state.put_record("place_views", place, views)
            state.put_record("place_appearance", place, (look.embedding, look.baseline))
        else:
            state.drop_record("place_views", place)
            state.drop_record("place_appearance", place)

    def _appearance(self, views: list[str]) -> Appearance | None:
        embeddings = [self._state.record("view", view) for view in views]
        return self._models.vocabulary.appearance(embeddings) if views else None

    def _over(self, tile: Tile) -> list[tuple[str, float, Cells]]:
        return self._state.record("views", _key(tile), [])

    def _shown(self, tile: Tile, camera_z: float) -> Bools:
        masks = [_mask(bits) for _, z, bits in self._over(tile) if abs(z - camera_z) < 0.75 * STOREY_M]
        return np.any(masks, axis=0)


def _key(tile: Tile) -> str:
    """Without the floor, which may be found only after the view."""
    return f"{tile.x} {tile.y}"


def _mask(bits: Cells) -> Bools:
    return np.unpackbits(bits).reshape(TILE // _PATCH, -1) > 0


def _patches(columns: Grid) -> dict[Tile, Bools]:
    shape = (TILE // _PATCH, _PATCH) * 2
    return {tile: part.reshape(shape).mean((1, 3)) >= 0.5 for tile, part in columns.tiles("")}
