"""What stands on furniture. Each stands on the origin with its front towards +y, and takes its main colour."""

import numpy as np

from scenekb.sources.simulator.materials import BLACK, GREY, LANDSCAPE, STEEL, WHITE, WOOD, paint
from scenekb.sources.simulator.shapes import Part, ball, block, cushion, tube, turned


def mug(color: str) -> list[Part]:
    handle = [(0.043 + 0.036 * np.sin(angle), 0.0, 0.056 + 0.033 * np.cos(angle)) for angle in np.linspace(0, np.pi, 6)]
    return [
        turned(paint(color), [(0.042, 0), (0.046, 0.01), (0.046, 0.11), (0.04, 0.11), (0.04, 0.08)]),
        turned(BLACK._replace(rgb=(70, 42, 25)), [(0.04, 0.08), (0.04, 0.09)]),
        *tube(paint(color), 0.008, *handle),
    ]


def book(color: str) -> list[Part]:
    return [
        block(WHITE, (0.16, 0.23, 0.036), (0, 0, 0.002)),
        block(paint(color), (0.008, 0.24, 0.04), (0.082, 0, 0)),
        *(block(paint(color, "print", None), (0.17, 0.24, 0.004), (0, 0, z)) for z in (0, 0.036)),
    ]


def fork(color: str) -> list[Part]:
    return [
        block(paint(color), (0.014, 0.13, 0.008), (0, 0.04, 0)),
        block(paint(color), (0.032, 0.026, 0.008), (0, -0.036, 0)),
        *(block(paint(color), (0.005, 0.056, 0.008), (x, -0.076, 0)) for x in (-0.0135, -0.0045, 0.0045, 0.0135)),
    ]


def knife(color: str) -> list[Part]:
    return [cushion(BLACK, (0.022, 0.1, 0.014), (0, 0.06, 0)), ball(paint(color), (0.026, 0.16, 0.008), (0, -0.04, 0))]


def plate(color: str) -> list[Part]:
    return [turned(paint(color), [(0.08, 0), (0.125, 0.022), (0.12, 0.025), (0.08, 0.008)])]


def bowl(color: str) -> list[Part]:
    return [
        turned(paint(color), [(0.06, 0), (0.115, 0.03), (0.14, 0.075), (0.132, 0.075), (0.108, 0.035), (0.055, 0.012)])
    ]


def apple(color: str) -> list[Part]:
    return [ball(paint(color), (0.085, 0.085, 0.078)), *tube(WOOD, 0.003, (0, 0, 0.07), (0.005, 0, 0.095))]


def bottle(color: str) -> list[Part]:
    return [
        turned(paint(color), [(0.04, 0), (0.04, 0.18), (0.015, 0.24), (0.014, 0.29)]),
        turned(WHITE, [(0.041, 0.06), (0.041, 0.14)]),
        turned(BLACK, [(0.016, 0.28), (0.016, 0.31)]),
    ]


def vase(color: str) -> list[Part]:
    parts = [turned(paint(color), [(0.045, 0), (0.08, 0.08), (0.065, 0.16), (0.03, 0.22), (0.045, 0.26)])]
    for x, y, z in (0.06, 0.0, 0.38), (-0.05, 0.04, 0.41), (-0.01, -0.05, 0.36):
        parts += tube(paint("green"), 0.004, (0, 0, 0.25), (x, y, z + 0.01))
        parts.append(ball(paint("red"), (0.06, 0.06, 0.045), (x, y, z)))
    return parts


def lamp(color: str) -> list[Part]:
    stand = turned(WOOD, [(0.07, 0), (0.07, 0.02), (0.02, 0.04), (0.045, 0.11), (0.012, 0.2), (0.012, 0.25)])
    return [stand, turned(paint(color, "fabric"), [(0.135, 0.24), (0.075, 0.43)])]


def laptop(color: str) -> list[Part]:
    return [
        block(paint(color), (0.34, 0.24, 0.016)),
        block(paint("silver", "keys", None), (0.3, 0.11, 0.002), (0, -0.03, 0.016)),
        block(GREY, (0.1, 0.06, 0.001), (0, 0.075, 0.016)),
        block(BLACK, (0.34, 0.01, 0.23), (0, -0.12, 0.01)),
        block(LANDSCAPE, (0.31, 0.002, 0.19), (0, -0.115, 0.035)),
    ]


def television(color: str) -> list[Part]:
    return [
        block(paint(color), (0.42, 0.22, 0.02)),
        block(paint(color), (0.08, 0.04, 0.12), (0, -0.01, 0)),
        block(paint(color), (1.04, 0.05, 0.62), (0, 0, 0.09)),
        block(LANDSCAPE._replace(rgb=(120, 130, 150)), (0.98, 0.002, 0.55), (0, 0.025, 0.13)),
    ]


def microwave(color: str) -> list[Part]:
    return [
        block(paint(color), (0.5, 0.36, 0.29)),
        block(BLACK, (0.32, 0.006, 0.21), (0.06, 0.18, 0.04)),
        block(STEEL, (0.015, 0.03, 0.21), (-0.12, 0.19, 0.04)),
        block(paint("silver", "keys", None), (0.08, 0.004, 0.13), (-0.19, 0.18, 0.04)),
        block(paint("green"), (0.08, 0.004, 0.035), (-0.19, 0.18, 0.21)),
    ]


def backpack(color: str) -> list[Part]:
    cloth = paint(color, "fabric")
    return [
        cushion(cloth, (0.32, 0.2, 0.36)),
        ball(cloth, (0.31, 0.19, 0.3), (0, 0, 0.17)),
        cushion(cloth, (0.24, 0.1, 0.2), (0, 0.11, 0.04)),
        block(BLACK, (0.19, 0.01, 0.012), (0, 0.158, 0.19)),
        *tube(BLACK, 0.009, (-0.05, 0, 0.45), (-0.03, 0, 0.51), (0.03, 0, 0.51), (0.05, 0, 0.45)),
        *(
            part
            for x in (-0.09, 0.09)
            for part in tube(BLACK, 0.016, (x, -0.06, 0.4), (x, -0.15, 0.25), (x, -0.09, 0.05))
        ),
    ]
