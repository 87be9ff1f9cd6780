"""Which way is up. Built things are level or plumb, which leaves six directions; the cameras' attitude picks one."""

from collections.abc import Sequence

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.camera import Camera

PATCHES_ACROSS = 16
MAX_ROUGHNESS = 0.012  # of the depth
WALL_WEIGHT = 0.3  # floors and table tops are truer than walls, doors and the sides of furniture
SNAP_DEG = 1.7  # what the estimate can be off by; a world axis this near to it is taken to be exactly up
GRAVITY_SNAP_DEG = 4.0  # an accelerometer is a better witness than a floor
ROLLED_PENALTY = 0.6  # cameras are seldom on their side or upside down


def flat_patches(depth_m: Floats, camera: Camera) -> tuple[Floats, Floats]:
    """Their centres, and their unit normals towards the camera. On a plane, 1 / z is linear in the pixel."""
    side = max(3, max(camera.width, camera.height) // PATCHES_ACROSS)
    rows, columns = camera.height // side, camera.width // side
    patches = (1 / depth_m[: rows * side, : columns * side]).reshape(rows, side, columns, side).swapaxes(1, 2)
    values = patches.reshape(rows * columns, side * side).astype(float)
    v, u = np.indices((side, side)).reshape(2, -1) - (side - 1) / 2
    design = np.stack([u / camera.fx, v / camera.fy, np.ones_like(u)], 1)
    valid = np.isfinite(values)
    usable = valid.mean(1) > 0.8
    values, valid = np.where(valid, values, 0)[usable], valid[usable].astype(float)
    gram = (valid @ (design[:, :, None] * design[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    planes = np.linalg.solve(gram, (values @ design)[..., None])[..., 0]
    roughness = np.sqrt(((planes @ design.T - values) ** 2 * valid).sum(1) / valid.sum(1)) / planes[:, 2]
    v0, u0 = np.indices((rows, columns)).reshape(2, -1)[:, usable] * side + (side - 1) / 2
    rays = np.stack([(u0 - camera.cx) / camera.fx, (v0 - camera.cy) / camera.fy, np.ones_like(u0)], 1)
    centres_m = rays / planes[:, 2:]
    planes[:, 2] -= (planes[:, :2] * rays[:, :2]).sum(1)
    flat = np.abs(roughness) < MAX_ROUGHNESS
    return centres_m[flat], -planes[flat] / np.linalg.norm(planes[flat], axis=1, keepdims=True)


def estimate_up(normals_world: Floats, rotations: Floats, gravity_up: Sequence[float] | None) -> Floats:
    """`rotations` are those of world_T_camera along the recording."""
    image_up = -rotations[:, :, 1].mean(0)
    declared = np.array([gravity_up] if gravity_up else []).reshape(-1, 3)
    guesses = [*_main_directions(normals_world), *declared, *_unit(image_up[None])]
    axes = [_refined(guess, normals_world) for guess in guesses] or [np.array([0.0, 0.0, 1.0])]
    # With a single wall in view, an axis can turn about it freely. Gravity then stands.
    axes += [
        up for up in declared if _support(_refined(up, normals_world), normals_world) <= _support(up, normals_world)
    ]

    def is_declared(up: Floats) -> bool:
        return bool((declared @ up > np.cos(np.radians(GRAVITY_SNAP_DEG))).any())

    def plausibility(up: Floats) -> float:
        return _attitude(up, rotations, 0 if is_declared(up) else ROLLED_PENALTY) + _support(up, normals_world)

    up = max((sign * axis for axis in axes for sign in (1, -1)), key=plausibility)
    if is_declared(up):
        return declared[0]
    return np.round(up) + 0.0 if np.abs(up).max() > np.cos(np.radians(SNAP_DEG)) else up


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1)
    return vectors[lengths > 1e-9] / lengths[lengths > 1e-9, None]


def _main_directions(normals: Floats) -> list[Floats]:
    """The commonest lines of normals, and the line across each two: a floor need not be in view."""
    rest = normals[:: len(normals) // 600 + 1]
    found: list[Floats] = []
    while len(rest) and len(found) < 4:
        alike = np.abs(rest @ rest.T)
        commonest = (alike > np.cos(np.radians(8))).sum(1).argmax()
        found.append(rest[commonest])
        rest = rest[alike[commonest] < np.cos(np.radians(30))]
    across = [np.cross(a, b) for i, a in enumerate(found[:3]) for b in found[:i]]
    return [*found, *_unit(np.reshape(across, (-1, 3)))]


def _refined(axis: Floats, normals: Floats) -> Floats:
    """Turn the axis until level surfaces face along it and plumb ones across it."""
    for width in np.radians([10, 8, 6, 5, 4, 4, 4, 4]):
        along = normals @ axis
        level = np.exp(-0.5 * (1 - along**2) / width**2)
        plumb = np.exp(-0.5 * along**2 / width**2)
        cost = (normals.T * (WALL_WEIGHT * plumb - level)) @ normals - 0.1 * np.outer(axis, axis)
        best = np.linalg.eigh(cost)[1][:, 0]
        axis = best if best @ axis > 0 else -best
    return axis


def _attitude(up: Floats, rotations: Floats, rolled_penalty: float) -> float:
    """High where one side of the image keeps pointing up while the axis across it stays level."""
    right, down = up @ rotations[:, :, 0].T, up @ rotations[:, :, 1].T
    tilt_right, tilt_down = np.sqrt(np.mean(right**2)), np.sqrt(np.mean(down**2))
    rolled = max(down.mean() - tilt_right, abs(right.mean()) - tilt_down)
    return float(max(-down.mean() - tilt_right, rolled - rolled_penalty))


def _support(up: Floats, normals: Floats) -> float:
    """High where surfaces are level or plumb, and more of them are floors and table tops than ceilings."""
    along, near = normals @ up, np.radians(8)
    floors, ceilings, walls = (along > np.cos(near)).sum(), (along < -np.cos(near)).sum(), (abs(along) < near).sum()
    return float(2 * (floors + ceilings + walls) + 0.8 * (floors - ceilings)) / max(len(normals), 1)
