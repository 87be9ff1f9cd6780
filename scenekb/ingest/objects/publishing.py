"""Groups embedded pieces into objects with lasting ids, and writes both to the map."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.looking import VIEWS, Looker
from scenekb.ingest.objects.naming import Namer, box_around
from scenekb.ingest.objects.pieces import Piece, Pieces, primitive_id
from scenekb.ingest.objects.shapes import joint_footprint
from scenekb.ingest.objects.sightings import Sightings
from scenekb.perception.vocabulary import Label
from scenekb.scene.objects import Appearance, Primitive, SceneObject


def _same(a: Appearance | None, b: Appearance) -> Appearance:
    """The earlier value if nothing has changed, so that its vector is not written again."""
    return a if a and np.array_equal(a.embedding, b.embedding) else b


class Publisher:
    def __init__(
        self, context: Context, pieces: Pieces, sightings: Sightings, looker: Looker, namer: Namer, origin: Floats
    ) -> None:
        self._state, self._models = context.state, context.models
        self._pieces, self._sightings, self._looker, self._origin = pieces, sightings, looker, origin
        self._namer = namer

    def publish(self, changed: Iterable[int], ended: list[tuple[Piece, int | None]] = ()) -> None:
        heirs: dict[str, int | None] = {}
        for piece, heir in ended:
            if piece.id in self._state.primitives:
                self._state.drop_primitive(piece.id)
            if piece.object_id:
                heirs[piece.object_id] = heirs.get(piece.object_id) or heir
        affected = self._affected([*changed, *(n for object_id in heirs for n in self._members(object_id))])
        heirs |= {piece.object_id: piece.number for piece in affected if piece.object_id}
        claimed: set[str] = set()
        for group, label in self._namer.things(affected):
            if object_id := self._publish_group(group, label, claimed, heirs):
                claimed.add(object_id)
        for object_id, number in heirs.items():
            if object_id not in claimed:
                heir = self._pieces.get(number) if number else None
                self._state.drop_record("object_pieces", object_id)
                if object_id in self._state.unedited:
                    self._state.drop_object(object_id, merged_into=heir and heir.object_id)

    def refresh_seen(self, numbers: Iterable[int]) -> None:
        """For pieces that were seen again and have not changed."""
        ids = {piece.object_id for piece in map(self._pieces.get, numbers) if piece and piece.object_id}
        for object_id in sorted(ids & self._state.unedited.keys()):
            group = [self._pieces[number] for number in self._members(object_id)]
            self._state.put_object(replace(self._state.unedited[object_id], **_seen(group)))

    def _members(self, object_id: str | None) -> list[int]:
        return self._state.record("object_pieces", object_id or "", [])

    def _affected(self, changed: list[int]) -> list[Piece]:
        """The changed pieces, those that they touch, and the rest of all their objects."""
        found = [piece for piece in map(self._pieces.get, changed) if piece]
        found += [piece for own in found for piece in map(self._pieces.get, own.shape.touching) if piece]
        objects = {piece.object_id for piece in found if piece.object_id}
        found += [piece for object_id in objects for piece in map(self._pieces.get, self._members(object_id)) if piece]
        return sorted({piece for piece in found if piece.looks}, key=lambda piece: piece.number)

    def _publish_group(
        self, group: list[Piece], label: Label | None, claimed: set[str], heirs: dict[str, int | None]
    ) -> str | None:
        """The pieces come largest first."""
        appearance, object_id = self._namer.appearance(group), None
        if label:
            numbers = [piece.number for piece in group]
            known = [piece.object_id for piece in group] + [key for key, heir in heirs.items() if heir in numbers]
            object_id = next((key for key in known if key and key not in claimed), None) or self._state.new_id("o")
            self._state.put_record("object_pieces", object_id, numbers)
            self._put_object(object_id, group, appearance, label.name, label.confidence)
        for piece in group:
            piece.object_id = object_id
            self._put_primitive(piece)
        return object_id

    def _put_primitive(self, piece: Piece) -> None:
        before = self._state.primitives.get(piece.id)
        appearance = _same(before and before.appearance, self._namer.appearance([piece]))
        values = (
            self._in_map(piece.shape.box),
            appearance,
            piece.object_id,
            frozenset(map(primitive_id, piece.shape.apart)),
        )
        if not before or (before.box, before.appearance, before.object_id, before.apart_from) != values:
            self._state.put_primitive(Primitive(piece.id, *values))

    def _put_object(
        self, object_id: str, group: list[Piece], appearance: Appearance, label: str, confidence: float
    ) -> None:
        before = self._state.unedited.get(object_id)
        box = self._in_map(box_around(group))
        footprint = joint_footprint([piece.shape.footprint_xy for piece in group]) + self._origin[:2]
        wider = group[0].surroundings
        surroundings = appearance if wider is None else self._models.vocabulary.appearance([wider])
        looks = [look for piece in group for look in piece.looks][: VIEWS + 1]
        thing = SceneObject(
            object_id,
            label,
            box,
            Prism(footprint, box.min[2], box.max[2]),
            "perceived",
            confidence,
            _same(before and before.appearance, appearance),
            _same(before and before.surroundings, surroundings),
            views=tuple(look.view for look in looks),
            keyframes=tuple(group[0].keyframes),
            **_seen(group),
        )
        if before and before.source != "perceived":
            thing = replace(thing, label=before.label, confidence=before.confidence, source=before.source)
        self._state.put_object(thing)
        if not before or before.views[:1] != thing.views[:1]:
            roll_deg = self._sightings[looks[0].view.keyframe].roll_deg
            self._state.put_crop(object_id, self._looker.evidence(looks[0], roll_deg))

    def _in_map(self, box: Box) -> Box:
        return Box.around(np.array(box) + self._origin)


def _seen(group: list[Piece]) -> dict:
    spans = sorted((first, last, name) for piece in group for name, (first, last) in piece.seen_ns.items())
    return {
        "first_seen_ns": spans[0][0],
        "last_seen_ns": max(last for _, last, _ in spans),
        "deployments": tuple(dict.fromkeys(name for *_, name in spans)),
    }
