"""The solids that things are built from. `at` is the centre of a solid's underside, in metres."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import trimesh

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.box import Point
from scenekb.sources.simulator.materials import Material

ORIGIN = (0.0, 0.0, 0.0)


class Part(NamedTuple):
    vertices: Floats
    faces: Ints
    material: Material


@cache
def _unit(roundness: int | None) -> tuple[Floats, Ints]:
    """A cube of side 1, or the ball of that p-norm inside it, standing on the origin."""
    mesh = trimesh.creation.icosphere(2) if roundness else trimesh.creation.box()
    vertices = np.array(mesh.vertices)
    if roundness:
        vertices /= 2 * np.linalg.norm(vertices, roundness, axis=1, keepdims=True)
    return np.add(vertices, (0, 0, 0.5)), np.array(mesh.faces)


def _stretched(roundness: int | None, material: Material, size: Point, at: Point) -> Part:
    vertices, faces = _unit(roundness)
    return Part(vertices * size + at, faces, material)


def block(material: Material, size: Point, at: Point = ORIGIN) -> Part:
    return _stretched(None, material, size, at)


def cushion(material: Material, size: Point, at: Point = ORIGIN) -> Part:
    return _stretched(6, material, size, at)


def ball(material: Material, size: Point, at: Point = ORIGIN) -> Part:
    return _stretched(2, material, size, at)


def turned(material: Material, radii_and_heights: Sequence[tuple[float, float]], at: Point = ORIGIN) -> Part:
    """A profile turned about the vertical, and closed at both ends."""
    profile = [(0, radii_and_heights[0][1]), *radii_and_heights, (0, radii_and_heights[-1][1])]
    mesh = trimesh.creation.revolve(np.array(profile), sections=20, process=False)
    return Part(np.array(mesh.vertices) + at, np.array(mesh.faces), material)


def tube(material: Material, radius_m: float, *path: Point) -> list[Part]:
    meshes = [trimesh.creation.cylinder(radius_m, segment=ends, sections=8, process=False) for ends in pairwise(path)]
    return [Part(np.array(mesh.vertices), np.array(mesh.faces), material) for mesh in meshes]


def legs(material: Material, x: float, y: float, height_m: float, thickness_m: float = 0.05) -> list[Part]:
    return [block(material, (thickness_m, thickness_m, height_m), (i, j, 0)) for i in (-x, x) for j in (-y, y)]
