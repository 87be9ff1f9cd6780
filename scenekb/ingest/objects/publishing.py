"""Groups embedded pieces into objects with lasting ids, and writes both to the map."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from scenekb.geometry.prism import Prism
from scenekb.ingest.objects.looking import VIEWS, Looker
from scenekb.ingest.objects.naming import Namer, box_around
from scenekb.ingest.objects.pieces import Piece, primitive_id
from scenekb.ingest.objects.shapes import joint_footprint
from scenekb.ingest.objects.workspace import Workspace
from scenekb.perception.vocabulary import Label
from scenekb.scene.objects import Appearance, Primitive, SceneObject


def _same(a: Appearance | None, b: Appearance) -> Appearance:
    """The earlier value if nothing has changed, so that its vector is not written again."""
    return a if a and np.array_equal(a.embedding, b.embedding) else b


class Publisher:
    def __init__(self, work: Workspace, looker: Looker, namer: Namer) -> None:
        self._work, self._state, self._pieces, self._looker, self._namer = work, work.state, work.pieces, looker, namer
        self.born: list[str] = []

    def publish(self, changed: Iterable[int], ended: Iterable[tuple[Piece, int | None]] = ()) -> None:
        heirs: dict[str, int | None] = {}  # by object, a piece that leads to whatever takes it over
        for piece, number in ended:
            if piece.id in self._state.primitives:
                self._state.drop_primitive(piece.id)
            if piece.object_id:
                heirs[piece.object_id] = heirs.get(piece.object_id) or number
        remaining = (piece.number for object_id in heirs for piece in self._work.pieces_of(object_id))
        affected = self._affected([*changed, *remaining])
        heirs |= {piece.object_id: piece.number for piece in affected if piece.object_id}
        claimed: set[str] = set()
        for group, label in self._namer.things(affected):
            if object_id := self._publish_group(group, label, claimed, heirs):
                claimed.add(object_id)
        for object_id, number in heirs.items():
            if object_id not in claimed:
                heir = self._pieces.get(number) if number else None
                self._drop(object_id, heir.object_id if heir else None)

    def refresh_seen(self, numbers: Iterable[int]) -> None:
        """For pieces that were seen again and have not changed."""
        for object_id in sorted({p.object_id for p in map(self._pieces.get, numbers) if p and p.object_id}):
            self._state.put_object(replace(self._state.unedited[object_id], **_seen(self._work.pieces_of(object_id))))

    def hand_over(self, new_id: str, old_id: str, seen_ns: dict[str, list[int]]) -> SceneObject:
        """A thing that has turned up elsewhere gets back its id and its past."""
        group, thing = self._work.pieces_of(new_id), self._state.unedited[new_id]
        for deployment, span in seen_ns.items():
            for time_ns in span:
                group[0].note_seen(0, deployment, time_ns)
        for piece in group:
            piece.object_id = old_id
        self._drop(new_id, old_id)
        self._publish_group(group, Label(thing.label, thing.confidence, False), set(), {})
        return self._state.unedited[old_id]

    def _drop(self, object_id: str, merged_into: str | None) -> None:
        self._state.drop_record("object_pieces", object_id)
        self._state.drop_object(object_id, merged_into)

    def _affected(self, changed: list[int]) -> list[Piece]:
        """The changed pieces, those that they touch, and the rest of all their objects."""
        found = [piece for piece in map(self._pieces.get, changed) if piece]
        found += [piece for own in found for piece in map(self._pieces.get, own.shape.touching) if piece]
        objects = {piece.object_id for piece in found if piece.object_id}
        found += [piece for object_id in objects for piece in self._work.pieces_of(object_id)]
        return sorted({piece for piece in found if piece.looks}, key=lambda piece: piece.number)

    def _publish_group(
        self, group: list[Piece], label: Label | None, claimed: set[str], heirs: dict[str, int | None]
    ) -> str | None:
        """The pieces come largest first."""
        appearance, object_id = self._namer.appearance(group), None
        if label:
            numbers = [piece.number for piece in group]
            known = [piece.object_id for piece in group] + [key for key, heir in heirs.items() if heir in numbers]
            object_id = next((key for key in known if key and key not in claimed), None)
            if not object_id:
                self.born.append(object_id := self._state.new_id("o"))
            self._state.put_record("object_pieces", object_id, numbers)
            self._put_object(object_id, group, appearance, label.name, label.confidence)
        for piece in group:
            piece.object_id = object_id
            self._put_primitive(piece)
        return object_id

    def _put_primitive(self, piece: Piece) -> None:
        before = self._state.primitives.get(piece.id)
        appearance = _same(before.appearance if before else None, self._namer.appearance([piece]))
        values = (
            self._work.in_map(piece.shape.box),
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
        box = self._work.in_map(box_around(group))
        footprint = joint_footprint([piece.shape.footprint_xy for piece in group]) + self._work.origin[:2]
        wider = group[0].surroundings
        surroundings = appearance if wider is None else self._namer.vocabulary.appearance([wider])
        looks = [look for piece in group for look in piece.looks][: VIEWS + 1]
        thing = SceneObject(
            object_id,
            label,
            box,
            Prism(footprint, box.min[2], box.max[2]),
            "perceived",
            confidence,
            _same(before.appearance if before else None, appearance),
            _same(before.surroundings if before else None, surroundings),
            views=tuple(look.view for look in looks),
            keyframes=tuple(group[0].keyframes),
            **_seen(group),
        )
        if before and before.source != "perceived":
            thing = replace(thing, label=before.label, confidence=before.confidence, source=before.source)
        self._state.put_object(thing)
        if not before or before.views[:1] != thing.views[:1]:
            roll_deg = self._work.sightings[looks[0].view.keyframe].roll_deg
            self._state.put_crop(object_id, self._looker.evidence(looks[0], roll_deg))


def _seen(group: list[Piece]) -> dict[str, Any]:
    spans = sorted((first, last, name) for piece in group for name, (first, last) in piece.seen_ns.items())
    return {
        "first_seen_ns": spans[0][0],
        "last_seen_ns": max(last for _, last, _ in spans),
        "deployments": tuple(dict.fromkeys(name for *_, name in spans)),
    }
