"""Colours, and the procedural patterns that tint them."""

from functools import cache
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats

Pattern = Literal["plain", "wood", "planks", "tiles", "fabric", "stone", "print", "landscape", "keys"]
PATTERNS: tuple[Pattern, ...] = get_args(Pattern)
TEXELS = 128

COLORS = {
    "red": (205, 45, 40),
    "orange": (240, 140, 30),
    "yellow": (240, 205, 55),
    "green": (60, 145, 70),
    "blue": (55, 95, 190),
    "brown": (140, 92, 55),
    "beige": (215, 185, 140),
    "grey": (135, 138, 145),
    "silver": (200, 204, 210),
    "white": (248, 248, 245),
    "black": (34, 34, 38),
}


class Material(NamedTuple):
    rgb: tuple[int, int, int]
    pattern: Pattern = "plain"
    repeat_m: float | None = 0.5  # None stretches the pattern once over the part


def paint(color: str, pattern: Pattern = "plain", repeat_m: float | None = 0.5) -> Material:
    return Material(COLORS[color], pattern, repeat_m)


WHITE, BLACK, STEEL, GREY = paint("white"), paint("black"), paint("silver"), paint("grey")
WOOD, STONE, LINEN = paint("brown", "wood"), paint("grey", "stone"), paint("white", "fabric")
LANDSCAPE = paint("white", "landscape", None)


def _noise(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    """Smooth, about -1 to 1, and seamless when repeated."""
    coarse = np.tile(rng.uniform(-1, 1, (rows, columns)), (3, 3))
    return cv2.resize(coarse, (3 * TEXELS, 3 * TEXELS), interpolation=cv2.INTER_CUBIC)[TEXELS:-TEXELS, TEXELS:-TEXELS]


def _landscape(u: Floats, v: Floats) -> Floats:
    picture = np.stack([0.95 - 0.6 * v, 0.95 - 0.35 * v, np.ones_like(v)], axis=-1)
    picture[np.hypot(u - 0.75, 0.7 * (v - 0.8)) < 0.07] = 1.0, 0.85, 0.2
    picture[v < 0.5 + 0.16 * np.abs(np.sin(5 * u + 1))] = 0.4, 0.42, 0.52
    picture[v < 0.3 + 0.07 * np.sin(7 * u)] = 0.25, 0.55, 0.22
    return picture


@cache
def pattern_atlas() -> Floats:
    """RGB factors, (pattern, v, u, 3), in the order of PATTERNS."""
    rng = np.random.default_rng(0)
    v, u = np.mgrid[:TEXELS, :TEXELS] / TEXELS
    grain = 0.94 + 0.06 * _noise(rng, 32, 2)
    title = (np.abs(u - 0.5) < 0.32) & (np.abs(v - 0.68) < 0.14) & (v * 7 % 1 < 0.6) & (_noise(rng, 8, 24) > -0.4)
    tints = {
        "plain": 0.99 + 0.01 * _noise(rng, 4, 4),
        "wood": grain,
        "planks": grain * rng.uniform(0.86, 1.04, 8)[(v * 8).astype(int)] * np.where(v * 8 % 1 < 0.05, 0.8, 1),
        "tiles": np.where((u * 3 % 1 < 0.04) | (v * 3 % 1 < 0.04), 0.78, 0.97 + 0.03 * _noise(rng, 6, 6)),
        "fabric": 0.96 + 0.04 * _noise(rng, 48, 48),
        "stone": 0.92 + 0.08 * _noise(rng, 24, 24),
        "print": np.where(title, 0.25, 1.0),
        "keys": np.where((u * 12 % 1 < 0.2) | (v * 5 % 1 < 0.2), 1.0, 0.25),
        "landscape": _landscape(u, v),
    }
    return np.array([np.atleast_3d(tints[name]) * np.ones(3) for name in PATTERNS], np.float32)
