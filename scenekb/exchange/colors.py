"""A label has the same colour in every file."""

import colorsys
import zlib


def label_color(label: str) -> tuple[int, ...]:
    hue = zlib.crc32(label.encode()) / 2**32
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.55, 0.9))
