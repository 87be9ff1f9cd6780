"""Takes away what was seen to be gone, hidden sides and all."""

from typing import NamedTuple

from scenekb.geometry.arrays import Floats
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.observer import Batch
from scenekb.ingest.objects.segment_records import drop_segments
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.surfaces.surfels import tile_key

_LEFT_SHARE = 0.45  # of its surfels


class Gone(NamedTuple):
    body: Body
    noticed_ns: int
    deployment: str
    keyframe: int  # by which it had gone
    points: Floats  # of the surfels that no view had refuted


def take_away(work: Workspace, batch: Batch) -> list[Gone]:
    gone = []
    for number, noticed in sorted(batch.refuted.items()):
        if not (body := work.bodies.get(number)) or not body.doubt:
            continue
        left = work.tiles.owned_by(number, body.shape.box)
        if body.doubt < 1 and len(left) > _LEFT_SHARE * body.shape.size:
            continue
        for tile in work.tiles.remove(number, body.shape.box):
            if body.object_id:
                work.state.put_record("tile_cleared", tile_key(tile), batch.last_keyframe)
        work.bodies.drop(number)
        drop_segments(work.state, body.segments)
        gone.append(Gone(body, *noticed, batch.last_keyframe, left["point"].copy()))
    return gone
