"""Which keyframes saw a body, and how well."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.surfaces.sightings import Sighting, Sightings
from scenekb.ingest.surfaces.surfels import SPACING_M, Surfels, tiles_of
from scenekb.perception.crops import BoxPx
from scenekb.scene.objects import View

_MASK_WIDTH_PX = 160
_KEYFRAME_SAMPLE = 32
_GLARE_COST = 0.7
FLAT_M = 0.07
_LEAST_VISIBLE = 0.12
_ENOUGH_PX = 220  # the embedder scales a larger crop down


class Candidate(NamedTuple):
    quality: float
    view: View
    sighting: Sighting


def _note_sightings(body: Body, candidates: list[Candidate]) -> None:
    for _, _, sighting in candidates:
        body.note_seen(sighting.keyframe, sighting.deployment, sighting.seen_ns)
    body.keyframes = [view.keyframe for _, view, _ in candidates][:: len(candidates) // _KEYFRAME_SAMPLE + 1]


def candidates_for(bodies: list[Body], sightings: Sightings) -> list[list[Candidate]]:
    """For each body, the keyframes that saw it, in the order in which they were taken. The body notes them."""
    found: list[list[Candidate]] = [[] for _ in bodies]
    if not bodies:
        return found
    sample = np.concatenate([body.shape.sample for body in bodies])
    points, normals = np.ascontiguousarray(sample[:, :3]), np.ascontiguousarray(sample[:, 3:])
    ends = np.cumsum([len(body.shape.sample) for body in bodies])
    births, counts = np.array([body.shape.born for body in bodies]), np.diff(ends, prepend=0)
    is_flat = np.array([body.shape.box.size[2] < FLAT_M for body in bodies])
    deployments = np.array([sightings[body.shape.born].deployment for body in bodies])
    vacancies = np.zeros(len(bodies), int)
    for sighting in sightings.of(tiles_of(points)[0]):
        pixels, visible = sighting.look(points, normals)
        rows, before = _appraise(pixels, visible, ends, sighting.lens.color_size), sighting.keyframe < births
        for index in np.flatnonzero(rows[:, 0]).tolist():
            quality, *box = rows[index].tolist()
            view = View(sighting.keyframe, *map(round, box))
            quality *= sighting.sharpness**2 * (1 - _GLARE_COST * sighting.glare(view))
            found[index].append(Candidate(quality, view, sighting))
        if before.any():
            empty, covered = (
                np.add.reduceat(f, ends - counts, dtype=int) for f in (sighting.sees_through(points), visible)
            )
            # Depth cannot tell a flat thing from its table, so for those any look by an earlier run will do.
            bare = (covered > 0.7 * counts) & is_flat & (deployments != sighting.deployment)
            for index in np.flatnonzero(before & ((empty > np.maximum(0.15 * counts, 2 * covered)) | bare)).tolist():
                vacancies[index] += 1
                found[index].clear()  # all those saw only what it now stands on
    for body, candidates, vacant in zip(bodies, found, vacancies.tolist(), strict=True):
        body.is_newcomer = vacant >= 2
        _note_sightings(body, candidates)
    return found


def mask_of(surfels: Surfels, sighting: Sighting) -> Bools | None:
    """Where these surfels show in the keyframe's colour image."""
    if not len(surfels):
        return None
    points = np.ascontiguousarray(surfels["point"])
    pixels, visible = sighting.look(points, np.ascontiguousarray(surfels["normal"]))
    width, height = sighting.lens.color_size.astype(int)
    scale = _MASK_WIDTH_PX / width
    small = np.zeros((int(height * scale) + 1, _MASK_WIDTH_PX), np.uint8)
    columns, rows = (pixels[visible] * scale).astype(int).T
    small[rows, columns] = 1
    spacing_px = SPACING_M * scale * sighting.lens.color_intrinsics[0] / math.dist(points[0], sighting.position)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * min(round(spacing_px), 12) + 3,) * 2)
    small = cv2.dilate(cv2.morphologyEx(small, cv2.MORPH_CLOSE, disc), np.ones((3, 3), np.uint8))
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_NEAREST).view(bool)


@compiled
def _appraise(pixels: Floats, visible: Bools, ends: Ints, size: Floats) -> Floats:
    """A row of quality, left, top, right and bottom for each run of points. A good view is large, whole and clear."""
    rows, start = np.zeros((len(ends), 5)), 0
    for body, end in enumerate(ends):
        seen = visible[start:end].sum() / (end - start)
        if seen >= _LEAST_VISIBLE:
            # A thing in plain view keeps the edges that depth misses; a half-hidden one is cropped to what shows.
            box, framed = _bounds(pixels[start:end], visible[start:end], seen > 0.5, size)
            large = np.sqrt((box[2] - box[0]) * (box[3] - box[1])) / _ENOUGH_PX
            filled = _filled(pixels[start:end], visible[start:end], box)
            rows[body, 0] = min(large, large**0.4) * seen * framed**1.5 * np.sqrt(filled)
            for side in range(4):
                rows[body, side + 1] = box[side]
        start = end
    return rows


@compiled
def _bounds(pixels: Floats, visible: Bools, hidden_too: bool, size: Floats) -> tuple[BoxPx, float]:
    """The box round the points, and the share of them that is in the image."""
    left, top, right, bottom, framed = np.inf, np.inf, -np.inf, -np.inf, 0
    for i in range(len(pixels)):
        u, v = pixels[i, 0], pixels[i, 1]
        if 0 <= u < size[0] and 0 <= v < size[1]:
            framed += 1
            if visible[i] or hidden_too:
                left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
    box = max(left - 3, 0.0), max(top - 3, 0.0), min(right + 3, size[0]), min(bottom + 3, size[1])
    return box, framed / len(pixels)


@compiled
def _filled(pixels: Floats, visible: Bools, box: BoxPx) -> float:
    """The share of a 5 x 5 grid over the box in which the thing shows. The rest shows other things."""
    cells = np.zeros((6, 6))
    for i in range(len(pixels)):
        if visible[i]:
            row, column = (pixels[i, 1] - box[1]) / (box[3] - box[1]), (pixels[i, 0] - box[0]) / (box[2] - box[0])
            cells[int(5 * row), int(5 * column)] = 1 / 25
    return cells.sum()
