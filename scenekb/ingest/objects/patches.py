"""The smallest units that things are assembled from: faces, flat things, rows of books, masks and crumbs."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.boxes import in_crowds
from scenekb.ingest.objects.cloud import Cloud, components, next_to, spread, summarize, without_small
from scenekb.ingest.objects.faces import faces_of
from scenekb.ingest.objects.flats import flats_on
from scenekb.ingest.objects.outlines import Outlines, outlines_of
from scenekb.ingest.objects.sightings import Sighting
from scenekb.ingest.objects.structure import structure_of

_FEWEST_IN_FACE = 8
_SMALLEST_TOP_M2 = 0.08
_STRUCTURE_NAMES = frozenset({"wall", "floor", "ceiling"})


class Kind(Enum):
    SOLID = auto()
    TOP = auto()  # a level surface that things can stand on
    LYING = auto()  # flat, on a top
    HANGING = auto()  # flat, on a wall
    WALL = auto()  # a short stretch, which may turn out to be a door, a blind or a wardrobe
    CROWD = auto()
    OUTLINED = auto()


class Patches(NamedTuple):
    labels: Ints  # for each surfel; -1 for structure and for noise
    is_structure: Bools  # for each surfel
    kinds: list[Kind]  # the rest are for each patch
    names: list[str | None]
    floor_z: Floats
    borders: Ints  # its surfels that touch structure


class _Canvas:
    """Later layers of labels cover earlier ones."""

    def __init__(self, size: int) -> None:
        self.labels = np.full(size, -1)
        self.kinds: list[Kind] = []
        self.names: list[str | None] = []

    def paint(self, labels: Ints, kind: Kind, names: list[str | None] | None = None) -> None:
        count = int(labels.max()) + 1
        np.add(labels, len(self.kinds), out=self.labels, where=labels >= 0)
        self.kinds += [kind] * count
        self.names += names[:count] if names else [None] * count


def patches_of(cloud: Cloud, sightings: list[Sighting]) -> Patches:
    faces = without_small(faces_of(cloud), _FEWEST_IN_FACE)
    summary = summarize(cloud, faces)
    structure = structure_of(cloud, faces, summary)
    is_top = (summary.normals[:, 2] > 0.95) & (summary.areas_m2 > _SMALLEST_TOP_M2) & ~structure.is_floor
    faces = spread(cloud, faces, np.ones(len(faces), bool), 1)
    walls, on_top = np.append(structure.wall, -1)[faces], np.append(is_top, False)[faces]
    flats = flats_on(cloud, without_small(np.where(on_top, faces, walls), 1), walls >= 0)
    is_structure = (np.append(structure.is_floor | structure.is_ceiling, False)[faces] | (walls >= 0)) & (flats < 0)

    canvas = _Canvas(len(faces))
    canvas.paint(_crumbs(cloud, faces < 0), Kind.SOLID)
    canvas.paint(faces, Kind.SOLID)
    canvas.paint(np.where(on_top, faces, -1), Kind.TOP)
    canvas.paint(np.where(on_top, flats, -1), Kind.LYING)
    canvas.paint(np.where(on_top, -1, flats), Kind.HANGING)
    canvas.paint(_rows(cloud, *in_crowds(cloud, ~is_structure & (flats < 0) & ~on_top, sightings)), Kind.CROWD)
    panels = np.full(len(faces), -1)
    if not any(sighting.segments.masks is not None for sighting in sightings):
        panels = _panels(cloud, np.where(flats < 0, walls, -1))
        canvas.paint(panels, Kind.WALL)
        is_structure &= panels < 0
    else:
        outlines = outlines_of(cloud, _cut_by_masks(cloud, canvas.labels), sightings)
        structural, hanging = _outlined_structure(cloud, outlines, is_structure, walls >= 0)
        is_structure = np.where(outlines.labels >= 0, np.append(structural, False)[outlines.labels], is_structure)
        canvas.labels[cloud.masks > 0] = -1
        canvas.paint(outlines.labels, Kind.OUTLINED, outlines.names)
        canvas.paint(np.where(np.append(hanging, False)[outlines.labels], outlines.labels, -1), Kind.HANGING)

    painted = np.where(is_structure, -1, canvas.labels)
    labels, used = without_small(painted, 1), np.flatnonzero(np.bincount(painted + 1)[1:])
    floor_z = np.full(len(used) + 1, np.nan)
    floor_z[labels[faces >= 0]] = structure.floor_z[faces[faces >= 0]]
    kinds, names = [canvas.kinds[n] for n in used], [canvas.names[n] for n in used]
    borders = np.bincount(
        labels[next_to(cloud, (labels >= 0) & (panels < 0), is_structure | (panels >= 0))], minlength=len(used)
    )
    return Patches(labels, is_structure, kinds, names, floor_z[:-1], borders)


def _crumbs(cloud: Cloud, loose: Bools) -> Ints:
    """Cut on a grid, since creases and noise form webs that run from one thing to the next."""
    kinds = np.full(len(loose), -1)
    kinds[loose] = np.floor(cloud.points[loose] / 0.15).astype(np.int64) % 2 @ (1, 2, 4)
    return without_small(components(cloud, kinds), 3)


def _rows(cloud: Cloud, crowded: Bools, middles: Bools) -> Ints:
    """Grown from the middles of upright spines, which keeps the rows on two shelves apart."""
    rows = without_small(components(cloud, np.where(middles & (cloud.normals[:, 2] < 0.6), 0, -1)), 25)
    return spread(cloud, rows, crowded, 4)


def _panels(cloud: Cloud, walls: Ints) -> Ints:
    """Stretches of wall that fill a rectangle of the size of a door or a window."""
    stretches = components(cloud, walls)
    summary = summarize(cloud, stretches)
    extents_m = summary.highs - summary.lows
    widths_m, heights_m = np.hypot(*extents_m[:, :2].T), extents_m[:, 2]
    chosen = (
        (summary.areas_m2 > 0.7)
        & (summary.areas_m2 > 0.55 * widths_m * heights_m)
        & (widths_m < 3.2)
        & (heights_m < 2.4)
    )
    return np.where(np.append(chosen, False)[stretches], stretches, -1)


def _cut_by_masks(cloud: Cloud, labels: Ints) -> Ints:
    """A supplied mask is better than a face at saying where a thing ends."""
    masked = cloud.masks > 0
    kinds = np.where(masked, cloud.masks.astype(np.int64) + len(labels) * 8, labels)
    # Surfels that later keyframes sprinkled into the gaps of a surface go with the patch round them.
    return spread(cloud, without_small(components(cloud, kinds), 5), masked, 6)


def _outlined_structure(cloud: Cloud, outlines: Outlines, is_structure: Bools, on_wall: Bools) -> tuple[Bools, Bools]:
    """Which masks are structure, and which lie on a wall. A name settles it; otherwise where a mask lies does."""
    summary, count = summarize(cloud, outlines.labels), len(outlines.names)
    structural, walled = (
        np.bincount(outlines.labels[flags] + 1, minlength=count + 1)[1:] for flags in (is_structure, on_wall)
    )
    is_small = (summary.highs[:, 2] - summary.lows[:, 2] < 2.3) & (summary.areas_m2 < 4)
    nameless = np.array([not name for name in outlines.names], bool)
    flush = nameless & (structural > 0.6 * summary.sizes)
    hanging = flush & is_small & (walled > 0.5 * summary.sizes)
    named = np.array([(name or "").lower() in _STRUCTURE_NAMES for name in outlines.names], bool)
    return named | (flush & ~hanging), hanging
