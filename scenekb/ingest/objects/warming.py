"""Runs a made-up corner of a room through every compiled loop, so that no real keyframe waits for the compiler."""

import numpy as np

from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.ingest.objects.comparing import compare
from scenekb.ingest.objects.fusion import Pass, fuse
from scenekb.ingest.objects.scan import scan_of
from scenekb.ingest.objects.segmenters import Region, Segments
from scenekb.ingest.objects.sightings import sighting_of
from scenekb.ingest.objects.tracking import recut
from scenekb.ingest.objects.views import candidates_for
from scenekb.ingest.objects.workspace import Workspace
from scenekb.scene.frame import Frame, Keyframe
from scenekb.scene.map_state import MapState


def warm_up() -> None:
    work, regions = Workspace(MapState("none")), [Region((20, 20, 70, 70), 1, "cup"), Region((0, 0, 9, 9), 1, "book")]
    for number, masks in enumerate((None, np.ones((120, 160), np.uint16), None), 1):
        keyframe = _table_from_above(number)
        scan = scan_of(keyframe)
        comparison = compare(work.tiles, scan, number)
        tiles = work.tiles.add(fuse(work.tiles, comparison, Pass(number, True)))
        work.sightings.put(sighting_of(keyframe, scan, Segments(regions, masks, {})))
        work.sightings.note(number, tiles)
        cut = recut(work, {*tiles, *comparison.pixels}, set())
        candidates_for([work.pieces[piece] for piece in cut.shaped], work.sightings)
    work.sightings[1].sees_through(np.zeros((1, 3), np.float32))


def _table_from_above(number: int) -> Keyframe:
    """A table on a floor, with two steps of a box on it, and a sheet of paper that moves."""
    camera = Camera(160, 120, 130, 130, 79.5, 59.5)
    depth_m, color = np.full((120, 160), 2.0, np.float32), np.full((120, 160, 3), 90, np.uint8)
    depth_m[10:110, 10:110], depth_m[25:65, 25:65], depth_m[25:65, 45:65] = 1.3, 1.2, 1.1
    color[75:100, 25 * number - 10 : 25 * number + 15] = 250
    pose = pose_from(np.diag([1.0, -1.0, -1.0]), (0, 0, 2))
    return Keyframe(number, "", 0, pose, Frame(0, color, depth_m, camera, camera, pose))
