"""The grouping knows no names. Where it leaves two touching pieces that then get one name, they may be one thing."""

import math

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.box import Box
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.regrouping import Regrouped
from scenekb.ingest.objects.shapes import shape_of
from scenekb.ingest.objects.sizes import size_prior
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments.cloud import TOUCH_M
from scenekb.ingest.surfaces.surfels import joined
from scenekb.ingest.tuning import NAMES
from scenekb.perception.vocabulary import Vocabulary
from scenekb.scene.objects import SceneObject


def join_namesakes(work: Workspace, publisher: Publisher, changed: list[Body]) -> None:
    waiting = [body.number for body in changed]
    while waiting:
        if (body := work.bodies.get(waiting.pop())) and (other := _namesake(work, publisher.vocabulary, body)):
            piece, host = sorted((body, other), key=lambda one: one.shape.size)
            _join(work, host, piece)
            publisher.publish(Regrouped([host], [(piece, host.number)]))
            waiting.append(host.number)


def _namesake(work: Workspace, vocabulary: Vocabulary, body: Body) -> Body | None:
    things = work.state.unedited
    if not _is_free(work, body):
        return None
    thing = things[body.object_id or ""]
    for key in sorted(work.state.object_index.overlapping(thing.box.grown(TOUCH_M))):
        other = work.bodies.get(work.state.record("object_body", key, 0))
        if not other or other is body or not _is_free(work, other):
            continue
        doubtful, sure = sorted((thing, things[key]), key=lambda one: one.confidence)
        if sure.confidence < NAMES.without_crop or not vocabulary.are_alike(sure.label, doubtful.label):
            continue
        came_apart = (body.is_newcomer or other.is_newcomer) and body.seen_ns.keys() != other.seen_ns.keys()
        is_scrap = min(chances := (body.looks.chance, other.looks.chance)) < NAMES.scrap < NAMES.whole < max(chances)
        if not came_apart and _make_one(doubtful, sure, is_scrap) and _touch(work, body, other):
            return other
    return None


def _is_free(work: Workspace, body: Body) -> bool:
    """Masks that came with the recording say themselves what is one thing."""
    return bool(body.object_id) and body.finished_with is not None and not (body.looks.supplied or work.is_pinned(body))


def _make_one(doubtful: SceneObject, sure: SceneObject, is_scrap: bool) -> bool:
    """Two things of a kind each seem whole, and look alike or stand side by side."""
    assert doubtful.appearance and sure.appearance
    a, b, both_sure = doubtful.box, sure.box, doubtful.confidence >= NAMES.without_crop
    shared_m2 = (np.minimum(a.max, b.max) - np.maximum(a.min, b.min)).clip(0)[:2].prod()
    if shared_m2 > NAMES.shared_footprint * min(math.prod(box.size[:2]) for box in (a, b)):
        cosine = float(doubtful.appearance.embedding @ sure.appearance.embedding)
        return is_scrap or (both_sure and cosine < NAMES.unlike)
    longest_m = NAMES.usual_size * size_prior((sure.label,)).usual_m[0]
    return bool(is_scrap and both_sure and max(Box.around(np.vstack([a, b])).size) < longest_m)


def _touch(work: Workspace, a: Body, b: Body) -> bool:
    own, other = (work.tiles.owned_by(body.number, body.shape.box)["point"] for body in (a, b))
    return bool(np.isfinite(KDTree(own).query(other, distance_upper_bound=TOUCH_M)[0]).any())


def _join(work: Workspace, host: Body, piece: Body) -> None:
    surfels = joined(work.tiles.owned_by(body.number, body.shape.box) for body in (host, piece))
    work.tiles.hand_over(piece.number, piece.shape.box, host.number)
    if host.looks.embedding is not None and piece.looks.embedding is not None:
        total = host.looks.embedding * host.shape.size + piece.looks.embedding * piece.shape.size
        host.looks = host.looks._replace(embedding=total / np.linalg.norm(total))
    host.looks = host.looks._replace(chance=max(host.looks.chance, piece.looks.chance))
    host.shape, host.segments = shape_of(surfels, host.shape.ground_z), sorted(host.segments + piece.segments)
    host.finished_with = (host.finished_with or 0) + (piece.finished_with or 0)
    work.bodies.drop(piece.number)
