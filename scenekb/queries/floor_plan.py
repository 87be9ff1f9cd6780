"""A map as a picture: each floor's free space, rooms, places and objects."""

import colorsys
import io
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from scenekb.errors import Missing
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import CELL_M, FREE, KEEP_OUT, OCCUPIED, TILE, WALL, Tile, center_m
from scenekb.ingest.space.shapes import polygons_in
from scenekb.ingest.space.tile_store import tile_from
from scenekb.scene.graph import Properties

_SIDE_PX = 1500
_TOTAL_WIDTH_PX = 6000
_MAX_PX_PER_M = 140
_MARGIN_PX = 40
_SURE_ENOUGH = 0.2  # to write an object's label
_UNKNOWN, _PLACE, _OBJECT, _INK = (226, 226, 226), (30, 90, 200), (150, 60, 20), (20, 20, 20)

Nodes = Mapping[str, Properties]


def floor_plan_png(reader: MapReader) -> bytes:
    """The floors side by side, lowest first, at one scale, with x to the right and y up."""
    with reader.snapshot() as reader:
        floors, rooms, objects = reader.nodes("Floor"), reader.nodes("Room"), reader.nodes("Object")
        cells, places = reader.records("cells"), reader.records("places")
    if not cells and not objects:
        raise Missing(f"Map {reader.name!r} has nothing to draw. Ingest a recording, or import an occupancy map.")
    floors = floors or {"": {"label": "objects", "position": [0, 0, 0]}}
    heights = {key: floor["position"][2] for key, floor in sorted(floors.items(), key=lambda f: f[1]["position"][2])}
    tiles = {Tile.from_key(key): tile_from(body) for key, body in cells.items()}
    corners = [tile.corner + np.argwhere(values) for tile, values in tiles.items()]
    points_m = [center_m(extreme(known, axis=0)) for known in corners for extreme in (np.min, np.max)]
    points_m += [thing[corner][:2] for thing in objects.values() for corner in ("box_min", "box_max")]
    sheets = []
    for floor, z in heights.items():
        sheet = _Sheet(np.array(points_m), min(_SIDE_PX, _TOTAL_WIDTH_PX // len(heights)))
        own_rooms, own_objects = (
            {key: node for key, node in nodes.items() if floor_at(heights, node["position"][2]) == floor}
            for nodes in (rooms, objects)
        )
        sheet.draw_rooms(own_rooms)
        sheet.draw_cells({tile: values for tile, values in tiles.items() if tile.floor == floor})
        sheet.draw_places([row for key, rows in places.items() if Tile.from_key(key).floor == floor for row in rows])
        sheet.draw_objects(own_objects)
        sheet.draw_labels(f"{floors[floor]['label']}, z = {z:.2f} m", own_rooms, own_objects)
        sheets.append(np.asarray(sheet.image))
    png = io.BytesIO()
    Image.fromarray(np.hstack(sheets)).save(png, "PNG")
    return png.getvalue()


class _Sheet:
    def __init__(self, points_m: Any, side_px: int) -> None:
        low, high = points_m.min(0), points_m.max(0)
        self._px_per_m = min(_MAX_PX_PER_M, side_px / max(*(high - low), 1.0))
        self._top_left_m = np.array([low[0], high[1]])
        width, height = np.maximum((high - low) * self._px_per_m, 200).astype(int) + 2 * _MARGIN_PX
        self.image = Image.new("RGB", (int(width), int(height)), _UNKNOWN)
        self._pen = ImageDraw.Draw(self.image)
        self._taken = np.zeros((height, width), bool)

    def draw_rooms(self, rooms: Nodes) -> None:
        """Largest extent first, so that a room inside another's hole is drawn over it."""
        outlines = [shapely.from_geojson(room["outline"]) for room in rooms.values()]
        parts = [(number, part) for number, outline in enumerate(outlines) for part in polygons_in(outline)]
        for number, part in sorted(parts, key=lambda item: -item[1].envelope.area):
            tint = tuple(round(255 * value) for value in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.28, 0.95))
            self._pen.polygon(self._pixels(part.exterior.coords), tint)
            for hole in part.interiors:
                self._pen.polygon(self._pixels(hole.coords), _UNKNOWN)

    def draw_cells(self, tiles: Mapping[Tile, Any]) -> None:
        shades = np.zeros((256, 4), np.uint8)
        for bit, shade in (FREE, (255, 255, 255, 110)), (OCCUPIED, (90, 90, 90, 130)), (WALL, (*_INK, 255)):
            shades[np.arange(256) & bit > 0] = shade
        shades[np.arange(256) & (KEEP_OUT | WALL) == KEEP_OUT] = 220, 30, 30, 150
        for tile, values in tiles.items():
            corners = np.rint(self._pixels((tile.corner + np.array([[0, TILE], [TILE, 0]])) * CELL_M)).astype(int)
            size = np.maximum(corners[1] - corners[0], 1).tolist()
            patch = Image.fromarray(shades[np.rot90(values)]).resize(size, Image.Resampling.BOX)
            self.image.paste(patch, tuple(corners[0].tolist()), patch)

    def draw_places(self, rows: list[Any]) -> None:
        pixels = dict(zip((row[0] for row in rows), self._pixels(center_m([row[1:3] for row in rows])), strict=True))
        for place, _, _, links in rows:
            for other in links:
                self._pen.line([pixels[place], pixels[other]], (130, 165, 225))
        for pixel in pixels.values():
            self._pen.circle(pixel, np.clip(self._px_per_m * 0.03, 1, 3), _PLACE)

    def draw_objects(self, objects: Nodes) -> None:
        for thing in objects.values():
            self._pen.polygon(self._pixels(thing["footprint_xy"]), outline=_OBJECT)

    def draw_labels(self, title: str, rooms: Nodes, objects: Nodes) -> None:
        self._pen.text((10, 8), title, _INK, ImageFont.load_default(18))
        bar_m = 10.0 ** np.floor(np.log10(200 / self._px_per_m))
        bottom, right = self.image.height - 14, 10 + bar_m * self._px_per_m
        self._pen.line([(10, bottom), (right, bottom)], _INK, 3)
        self._pen.text((right + 6, bottom), f"{bar_m:g} m", _INK, ImageFont.load_default(13), anchor="lm")
        font = ImageFont.load_default(int(np.clip(self._px_per_m / 4, 11, 20)))
        for key, room in rooms.items():
            self._write(f"{room['label']} {key}", room["position"], font, _INK)
        if self._px_per_m >= 20:
            font = ImageFont.load_default(11)
            for thing in sorted(objects.values(), key=lambda t: -np.prod(np.subtract(t["box_max"], t["box_min"]))):
                if thing["confidence"] >= _SURE_ENOUGH:
                    self._write(thing["label"], thing["position"], font, _OBJECT)

    def _write(self, text: str, position: list[float], font: Any, color: tuple[int, ...]) -> None:
        """Unless it would cover an earlier label."""
        [at], text = self._pixels(position[:2]), " ".join(text.split())[:40]
        left, top, right, bottom = np.maximum(self._pen.textbbox(at, text, font, "mm"), 0).astype(int)
        if not self._taken[top:bottom, left:right].any():
            self._taken[top:bottom, left:right] = True
            self._pen.text(at, text, color, font, "mm", stroke_width=1, stroke_fill="white")

    def _pixels(self, xy_m: Iterable[Any]) -> list[tuple[float, float]]:
        offsets_m = (np.reshape(list(xy_m), (-1, 2)) - self._top_left_m) * (1, -1)
        return [(x, y) for x, y in (offsets_m * self._px_per_m + _MARGIN_PX).tolist()]
