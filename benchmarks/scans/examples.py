"""A mapped room's patches, each with the true things that its surfels belong to: what the models are fitted on."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from harness.scans import Room
from scenekb.ingest.objects.regrouping import patches_of
from scenekb.ingest.objects.traits import with_traits
from scenekb.ingest.objects.window import Window
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments import evidence as column
from scenekb.ingest.segments.cloud import cloud_of
from scenekb.ingest.segments.ground import ground_z
from scenekb.ingest.segments.survey import Survey
from scenekb.ingest.surfaces.surfels import tile_of_key

UNKNOWN = -1


class Example(NamedTuple):
    room: Room
    patches: column.Evidence
    truth: np.ndarray  # patches x things, in surfels. The columns after the room's boxes are structure
    surfels: np.ndarray
    labels: np.ndarray  # each surfel's patch


def example_of(room, offline):
    work = Workspace(offline.site.state)
    window = Window(work, set(map(tile_of_key, work.state.record_keys("surfels"))))
    cloud = cloud_of(window.surfels)
    survey = Survey(work.studies, window.surfels, cloud, work.sightings.of(window.tiles))
    labels, patches, _ = patches_of(window, cloud, survey, held=[])
    if room.kind == "re-rendered":
        owners = _from_scanned_points(room, cloud.points)
    else:
        owners = np.append(_from_boxes(room, cloud.points, labels, patches), UNKNOWN)[labels]
    known = (labels >= 0) & (owners != UNKNOWN)
    shape = len(patches.sizes), max(owners.max(), len(room.boxes)) + 1
    truth = sparse.csr_array((np.ones(known.sum()), (labels[known], owners[known])), shape).toarray()
    return Example(room, with_traits(patches, offline.models), truth, window.surfels, labels)


def _from_scanned_points(room, points):
    scan = np.load(room.path.with_suffix(".instances.npz"))
    gaps_m, nearest = KDTree(scan["points_mm"] / 1000).query(points)
    rows = {int(thing["id"]): row for row, thing in enumerate(room.truth["objects"])}
    table = [rows.get(instance, len(rows) + 1 + instance) for instance in range(scan["instance"].max() + 1)]
    return np.where(gaps_m < 0.06, np.array([*table, UNKNOWN])[scan["instance"][nearest]], UNKNOWN)


def _from_boxes(room, points, labels, patches):
    """A patch belongs to the smallest box that holds it, and most of the flat face that it is part of.

    What is in no box goes into one column, and the ground into the next.
    """
    sizes, centers, normals = patches.sizes, patches.centers, patches.means(column.NORMAL)
    inside = [((points > low - 0.025) & (points < high + 0.025)).all(1) for low, high in room.boxes]
    shares = np.column_stack([np.bincount(labels + 1, own)[1:] for own in inside]) / sizes[:, None]
    (a, b), links = patches.pairs.T, patches.contacts[:, column.LINKS]
    is_flush = ((normals[a] * normals[b]).sum(1) > 0.93) & (
        np.abs(((centers[a] - centers[b]) * normals[a]).sum(1)) < 0.015
    )
    is_flush &= (links > 2) & (patches.contacts[:, column.COLOR_STEP] < 4 * links)
    graph = sparse.coo_array((np.ones(is_flush.sum()), (a[is_flush], b[is_flush])), (len(sizes),) * 2)
    faces = connected_components(graph, directed=False)[1]
    face_sizes = np.bincount(faces, sizes)
    face_shares = np.column_stack([np.bincount(faces, own * sizes) for own in shares.T]) / face_sizes[:, None]
    fits, volumes = (shares > 0.75) & (face_shares[faces] > 0.55), np.ptp(room.boxes, axis=1).prod(1)
    otherwise = np.where((shares.max(1) < 0.3) | (face_sizes[faces] > 400), len(volumes), UNKNOWN)
    owners = np.where(fits.any(1), np.where(fits, volumes, np.inf).argmin(1), otherwise)
    return np.where((normals[:, 2] > 0.8) & (centers[:, 2] < ground_z(patches) + 0.035), len(volumes) + 1, owners)
