"""Furniture and appliances. Each stands on the origin with its front towards +y, and takes its main colour."""

import numpy as np

from scenekb.sources.simulator.materials import (
    BLACK,
    GREY,
    LANDSCAPE,
    LINEN,
    STEEL,
    STONE,
    WHITE,
    WOOD,
    Material,
    paint,
)
from scenekb.sources.simulator.shapes import Part, ball, block, cushion, legs, tube, turned


def _table(color: str, width: float, depth: float, height: float) -> list[Part]:
    wood = paint(color, "wood")
    top = block(wood, (width, depth, 0.04), (0, 0, height - 0.04))
    return [top, *legs(wood, width / 2 - 0.07, depth / 2 - 0.07, height - 0.04, 0.06)]


def table(color: str) -> list[Part]:
    return _table(color, 1.5, 0.85, 0.75)


def coffee_table(color: str) -> list[Part]:
    return _table(color, 1.0, 0.55, 0.42)


def desk(color: str) -> list[Part]:
    drawers = _cupboard(paint(color, "wood"), 0.38, 0.56, 0.7, 1, 3)
    return _table(color, 1.5, 0.7, 0.74) + [
        part._replace(vertices=np.add(part.vertices, (0.48, 0, 0))) for part in drawers
    ]


def chair(color: str) -> list[Part]:
    wood = paint(color, "wood")
    return [
        *legs(wood, 0.19, 0.19, 0.43, 0.04),
        block(wood, (0.44, 0.44, 0.04), (0, 0, 0.43)),
        *(block(wood, (0.04, 0.04, 0.45), (x, -0.2, 0.47)) for x in (-0.19, 0.19)),
        *(block(wood, (0.36, 0.025, 0.1), (0, -0.2, z)) for z in (0.64, 0.81)),
    ]


def _upholstered(color: str, seats: int) -> list[Part]:
    cloth, width = paint(color, "fabric"), 0.6 * seats
    centers = [0.6 * seat - width / 2 + 0.3 for seat in range(seats)]
    return [
        *legs(BLACK, width / 2 + 0.06, 0.34, 0.1),
        block(cloth, (width + 0.2, 0.8, 0.2), (0, 0, 0.08)),
        block(cloth, (width + 0.1, 0.14, 0.5), (0, -0.35, 0.26)),
        *(cushion(cloth, (0.2, 0.86, 0.5), (side * (width / 2 + 0.09), 0, 0.12)) for side in (-1, 1)),
        *(cushion(cloth, (0.61, 0.7, 0.18), (x, 0.09, 0.27)) for x in centers),
        *(cushion(cloth, (0.61, 0.22, 0.45), (x, -0.23, 0.41)) for x in centers),
    ]


def sofa(color: str) -> list[Part]:
    return _upholstered(color, 3)


def armchair(color: str) -> list[Part]:
    return _upholstered(color, 1)


def bed(color: str) -> list[Part]:
    return [
        *legs(WOOD, 0.68, 0.95, 0.14, 0.07),
        block(WOOD, (1.5, 2.04, 0.16), (0, 0, 0.12)),
        block(WOOD, (1.5, 0.06, 0.9), (0, -1.02, 0.12)),
        block(LINEN, (1.4, 1.96, 0.2), (0, 0, 0.28)),
        block(paint(color, "fabric"), (1.46, 1.4, 0.22), (0, 0.3, 0.3)),
        *(cushion(LINEN, (0.58, 0.38, 0.15), (x, -0.74, 0.47)) for x in (-0.34, 0.34)),
    ]


def _cupboard(body: Material, width: float, depth: float, height: float, columns: int, rows: int) -> list[Part]:
    """A carcass with a grid of fronts: drawers where they are wider than high, otherwise doors."""
    wide, high, front = width / columns, (height - 0.08) / rows, depth / 2
    parts = [
        block(body, (width, depth - 0.02, height), (0, -0.01, 0)),
        block(BLACK, (width - 0.02, 0.004, height - 0.08), (0, front - 0.02, 0.07)),
    ]
    for column, row in np.ndindex(columns, rows):
        x, z = (column + 0.5) * wide - width / 2, 0.08 + row * high
        parts.append(block(body, (wide - 0.014, 0.02, high - 0.014), (x, front - 0.01, z)))
        if wide > high:
            parts.append(block(GREY, (0.14, 0.02, 0.018), (x, front + 0.01, z + high / 2)))
        else:
            x += (-1) ** column * (wide / 2 - 0.06)
            parts.append(block(GREY, (0.018, 0.02, 0.16), (x, front + 0.01, z + high * 0.55)))
    return parts


def wardrobe(color: str) -> list[Part]:
    return _cupboard(paint(color, "wood"), 1.1, 0.58, 1.9, 2, 1)


def nightstand(color: str) -> list[Part]:
    return _cupboard(paint(color, "wood"), 0.46, 0.4, 0.52, 1, 2)


def cabinet(color: str) -> list[Part]:
    return _cupboard(paint(color, "wood"), 1.3, 0.42, 0.6, 2, 2)


def counter(color: str) -> list[Part]:
    return [*_cupboard(paint(color), 1.6, 0.58, 0.86, 4, 1), block(STONE, (1.62, 0.62, 0.04), (0, 0.02, 0.86))]


def kitchen_island(color: str) -> list[Part]:
    top = block(paint("white", "stone"), (1.5, 0.9, 0.05), (0, 0, 0.87))
    return [*_cupboard(paint(color), 1.3, 0.7, 0.87, 3, 1), top]


def bookshelf(color: str) -> list[Part]:
    wood, spines = paint(color, "wood"), ("red", "blue", "beige", "green", "black", "yellow", "white")
    rng = np.random.default_rng(0)
    return [
        block(wood, (0.9, 0.02, 1.62), (0, -0.15, 0)),
        *(block(wood, (0.025, 0.32, 1.62), (x, 0, 0)) for x in (-0.44, 0.44)),
        *(block(wood, (0.87, 0.31, 0.025), (0, 0, z)) for z in (0, 0.4, 0.8, 1.2, 1.595)),
        *(
            block(paint(rng.choice(spines), "print", None), (0.045, 0.18, rng.uniform(0.2, 0.3)), (x, 0.03, z))
            for z in (0.025, 0.425, 0.825, 1.225)
            for x in np.arange(-0.39, rng.uniform(0.1, 0.4), 0.05)
        ),
    ]


def refrigerator(color: str) -> list[Part]:
    shell = paint(color)
    return [
        block(shell, (0.74, 0.6, 1.75), (0, -0.04, 0)),
        block(BLACK, (0.72, 0.02, 1.73), (0, 0.265, 0)),
        block(shell, (0.74, 0.06, 1.08), (0, 0.3, 0.07)),
        block(shell, (0.74, 0.06, 0.58), (0, 0.3, 1.17)),
        *tube(GREY, 0.016, (0.3, 0.33, 0.62), (0.3, 0.38, 0.65), (0.3, 0.38, 1.07), (0.3, 0.33, 1.1)),
        *tube(GREY, 0.016, (0.3, 0.33, 1.22), (0.3, 0.38, 1.25), (0.3, 0.38, 1.5), (0.3, 0.33, 1.53)),
        block(BLACK, (0.18, 0.006, 0.24), (-0.1, 0.332, 0.82)),
    ]


def stove(color: str) -> list[Part]:
    rings = [(x, y, 0.9) for x in (-0.14, 0.14) for y in (-0.12, 0.14)]
    return [
        block(paint(color), (0.6, 0.6, 0.9)),
        block(paint(color), (0.6, 0.05, 0.12), (0, -0.275, 0.9)),
        block(BLACK, (0.46, 0.01, 0.36), (0, 0.3, 0.26)),
        block(GREY, (0.5, 0.04, 0.025), (0, 0.32, 0.68)),
        *(ball(BLACK, (0.045, 0.05, 0.045), (x, 0.3, 0.79)) for x in (-0.21, -0.07, 0.07, 0.21)),
        *(turned(BLACK, [(0.095, 0), (0.09, 0.012)], at) for at in rings),
    ]


def toilet(color: str) -> list[Part]:
    china = paint(color)
    return [
        turned(china, [(0.15, 0), (0.12, 0.15), (0.2, 0.33), (0.21, 0.42), (0.14, 0.42), (0.06, 0.25)], (0, 0.13, 0)),
        turned(paint("blue"), [(0.08, 0), (0.08, 0.005)], (0, 0.13, 0.28)),
        block(china, (0.22, 0.3, 0.4), (0, -0.15, 0)),
        cushion(china, (0.42, 0.2, 0.42), (0, -0.24, 0.38)),
        ball(china, (0.38, 0.04, 0.42), (0, -0.1, 0.41)),
        block(STEEL, (0.06, 0.03, 0.012), (0, -0.24, 0.795)),
    ]


def sink(color: str) -> list[Part]:
    return [
        turned(
            paint(color), [(0.13, 0), (0.08, 0.1), (0.09, 0.66), (0.25, 0.76), (0.27, 0.86), (0.22, 0.86), (0.1, 0.74)]
        ),
        turned(BLACK, [(0.025, 0), (0.025, 0.004)], (0, 0, 0.74)),
        *tube(GREY, 0.016, (0, -0.24, 0.85), (0, -0.24, 1.0), (0, -0.12, 1.02), (0, -0.09, 0.97)),
    ]


def bathtub(color: str) -> list[Part]:
    enamel = paint(color)
    return [
        block(enamel, (1.6, 0.7, 0.14)),
        *(block(enamel, (1.66, 0.08, 0.55), (0, y, 0)) for y in (-0.33, 0.33)),
        *(block(enamel, (0.12, 0.6, 0.55), (x, 0, 0)) for x in (-0.77, 0.77)),
        block(Material((165, 210, 235)), (1.45, 0.6, 0.01), (0, 0, 0.3)),
        *tube(GREY, 0.018, (0.77, 0, 0.55), (0.77, 0, 0.7), (0.62, 0, 0.7), (0.6, 0, 0.65)),
    ]


def trash_can(color: str) -> list[Part]:
    return [
        turned(paint(color), [(0.15, 0.03), (0.175, 0.55)]),
        turned(BLACK, [(0.157, 0), (0.157, 0.04)]),
        turned(BLACK, [(0.183, 0.53), (0.183, 0.57), (0.12, 0.6)]),
        block(BLACK, (0.1, 0.07, 0.015), (0, 0.18, 0.02)),
    ]


def potted_plant(color: str) -> list[Part]:
    rng, green = np.random.default_rng(0), paint("green", "stone")
    parts = [turned(paint(color), [(0.11, 0), (0.16, 0.3), (0.14, 0.3), (0.14, 0.27)])]
    for leaf in range(22):
        reach, height = rng.uniform(0.06, 0.2), rng.uniform(0.45, 0.95)
        tip = reach * np.cos(2.4 * leaf), reach * np.sin(2.4 * leaf), height
        size = rng.uniform(0.08, 0.18), rng.uniform(0.08, 0.18), 0.05
        parts += [*tube(green, 0.006, (0, 0, 0.27), tip), ball(green, size, tip)]
    return parts


def floor_lamp(color: str) -> list[Part]:
    stand = turned(BLACK, [(0.15, 0), (0.15, 0.025), (0.016, 0.04), (0.016, 1.2)])
    return [stand, turned(paint(color, "fabric"), [(0.21, 1.18), (0.12, 1.48)])]


def picture(color: str) -> list[Part]:
    return [
        block(paint(color, "wood"), (0.8, 0.04, 0.56)),
        block(WHITE, (0.72, 0.002, 0.48), (0, 0.02, 0.04)),
        block(LANDSCAPE, (0.64, 0.004, 0.4), (0, 0.02, 0.08)),
    ]


def person(color: str) -> list[Part]:
    shirt, trousers, skin = paint(color, "fabric"), paint("blue", "fabric"), Material((205, 155, 120))
    parts = [
        cushion(shirt, (0.4, 0.23, 0.62), (0, 0, 0.86)),
        ball(skin, (0.17, 0.2, 0.25), (0, 0.01, 1.47)),
        ball(BLACK, (0.185, 0.2, 0.17), (0, -0.015, 1.57)),
    ]
    for side in (-1, 1):
        parts += tube(trousers, 0.075, (0.1 * side, 0, 0.92), (0.1 * side, 0.16 * side, 0.08))
        parts += tube(shirt, 0.045, (0.22 * side, 0, 1.42), (0.26 * side, -0.12 * side, 0.92))
        parts.append(ball(skin, (0.07, 0.09, 0.13), (0.26 * side, -0.13 * side, 0.8)))
        parts.append(cushion(BLACK, (0.11, 0.27, 0.09), (0.1 * side, 0.16 * side + 0.04, 0)))
    return parts
