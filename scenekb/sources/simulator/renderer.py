"""Ray-casts a home with Embree: colour, exact depth, and which thing each pixel shows."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from scenekb.errors import Unavailable
from scenekb.geometry.arrays import Floats, Image, Ints, Pose
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, transform
from scenekb.sources.simulator.catalog import parts_of
from scenekb.sources.simulator.floor_plan import CEILING_M
from scenekb.sources.simulator.home import Home
from scenekb.sources.simulator.materials import PATTERNS, TEXELS, WHITE, pattern_atlas
from scenekb.sources.simulator.shapes import Part, block
from scenekb.sources.simulator.things import Thing

STRUCTURE = -1
_LIGHT = np.array([0.33, 0.55, 0.77], np.float32)
_PLANE_AXES = np.array([[1, 2], [0, 2], [0, 1]])


class Rendering(NamedTuple):
    color: Image
    depth_m: NDArray[np.float32]
    things: Ints  # per pixel, an index into the home's things and then the visitors, or STRUCTURE


class _Mesh(NamedTuple):
    corners: Floats  # triangles x 3 x 3
    looks: Floats  # triangles x 10: RGB, the pattern, and its texel at the first corner and along the two edges


def _part_mesh(part: Part) -> _Mesh:
    """A pattern is laid along a part's own axes, so that a thing looks the same wherever it is put."""
    corners = part.vertices[part.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    rgb, pattern, repeat_m = part.material
    scaled = (corners - part.vertices.min(0)) / (repeat_m or np.ptp(part.vertices, axis=0)) * TEXELS
    texels = np.take_along_axis(scaled, _PLANE_AXES[np.abs(normals).argmax(1), None], axis=2)
    texels[:, 1:] -= texels[:, :1]
    looks = np.hstack([np.tile([*rgb, PATTERNS.index(pattern)], (len(corners), 1)), texels.reshape(-1, 6)])
    return _Mesh(corners.astype(np.float32), looks.astype(np.float32))


def _joined(meshes: Iterable[_Mesh]) -> _Mesh:
    return _Mesh(*map(np.concatenate, zip(*meshes, strict=True)))


@cache
def _thing_mesh(label: str, color: str) -> _Mesh:
    return _joined(map(_part_mesh, parts_of(label, color)))


def _structure(home: Home) -> Iterable[Part]:
    for room in home.rooms:
        x0, y0, x1, y1 = room.bounds
        for material, z in (room.floor, -0.1), (WHITE, CEILING_M):
            # Slabs overlap a little, so that no ray slips between two rooms.
            yield block(material, (x1 - x0 + 0.002, y1 - y0 + 0.002, 0.1), ((x0 + x1) / 2, (y0 + y1) / 2, z))
        for wall in home.walls_of(room):
            yield block(room.wall, wall.size, (*wall.center[:2], wall.min[2]))


class _Scene:
    def __init__(self, mesh: _Mesh) -> None:
        try:
            from embreex.mesh_construction import TriangleMesh
            from embreex.rtcore_scene import EmbreeScene
        except ImportError as error:
            raise Unavailable(
                "The simulator needs the embreex package, which has no build for Arm Linux. "
                "Run it on another machine, or map a recording with `scenekb ingest`."
            ) from error
        self._looks = mesh.looks
        self._embree = EmbreeScene(robust=True)
        TriangleMesh(self._embree, mesh.corners)

    def cast(self, scene_T_camera: Pose, rays_camera: Floats) -> tuple[Floats, Floats, Ints]:
        """Each ray's colour, depth and triangle. Rays have z = 1, so Embree's distance along them is depth."""
        rays = rays_camera @ scene_T_camera[:3, :3].T.astype(np.float32)
        hits = self._embree.run(np.tile(scene_T_camera[:3, 3].astype(np.float32), (len(rays), 1)), rays, output=1)
        triangles, normals = hits["primID"], hits["Ng"]
        looks = self._looks.take(triangles, axis=0).T
        u, v = (looks[4 + i] + hits["u"] * looks[6 + i] + hits["v"] * looks[8 + i] for i in (0, 1))
        with np.errstate(all="ignore"):  # a ray that misses has no normal and no texel
            texels = (looks[3].astype(np.int32) * TEXELS + v.astype(np.int32) % TEXELS) * TEXELS
            tint = pattern_atlas().reshape(-1, 3).take(texels + u.astype(np.int32) % TEXELS, axis=0)
            facing = np.abs(_dot(normals, rays)) / np.sqrt(_dot(rays, rays))
            light = 0.5 + (0.42 * np.abs(normals @ _LIGHT) + 0.22 * facing) / np.sqrt(_dot(normals, normals))
            color = looks[:3].T * tint * light[:, None]
        color[triangles < 0] = 0
        return color, np.where(triangles < 0, np.float32(np.inf), hits["tfar"]), triangles


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)


class Renderer:
    def __init__(self, home: Home, camera: Camera) -> None:
        meshes = [_joined(map(_part_mesh, _structure(home)))]
        for thing in home.things:
            corners, looks = _thing_mesh(thing.label, thing.color)
            meshes.append(_Mesh(transform(thing.home_T_thing, corners), looks))
        self._scene = _Scene(_joined(meshes))
        self._thing_count = len(home.things)
        self._owners = np.repeat(np.arange(STRUCTURE, self._thing_count), [len(mesh.looks) for mesh in meshes])
        self._shape = camera.height, camera.width
        self._rays = camera.back_project(np.ones(self._shape, np.float32)).reshape(-1, 3)

    def render(self, home_T_camera: Pose, visitors: Sequence[Thing] = ()) -> Rendering:
        """Visitors are cast on their own, so that a moving thing does not rebuild the whole home."""
        color, depth_m, triangles = self._scene.cast(home_T_camera, self._rays)
        things = np.where(triangles < 0, STRUCTURE, self._owners.take(triangles))
        for number, visitor in enumerate(visitors, self._thing_count):
            scene = _Scene(_thing_mesh(visitor.label, visitor.color))
            its_color, its_depth_m, _ = scene.cast(invert(visitor.home_T_thing) @ home_T_camera, self._rays)
            nearer = its_depth_m < depth_m
            color[nearer], depth_m[nearer], things[nearer] = its_color[nearer], its_depth_m[nearer], number
        depth_m = depth_m.reshape(self._shape)
        image = _developed(color.reshape(*self._shape, 3), depth_m)
        return Rendering(image, np.where(np.isinf(depth_m), np.float32(np.nan), depth_m), things.reshape(self._shape))


def _developed(color: Floats, depth_m: Floats) -> Image:
    """Darkens what lies behind its surroundings, which stands in for soft shadows, and blurs as a lens does."""
    nearness = 1 / np.maximum(depth_m, 0.05)  # linear over a plane, so planes get no shadow
    window = depth_m.shape[1] // 40 | 1
    recess = cv2.blur(nearness, (window, window), borderType=cv2.BORDER_REPLICATE) / (nearness + 1e-6) - 1
    shaded = color * (1 - np.clip(3 * recess, 0, 0.07))[..., None]
    return cv2.convertScaleAbs(cv2.GaussianBlur(shaded, (3, 3), 0.55))
