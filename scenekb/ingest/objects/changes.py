"""What happened in the world: things removed, things added, and the pairs of those that are one thing moved."""

import math
from typing import NamedTuple

import numpy as np

from scenekb.ingest.objects.bodies import body_record
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.pushes import Shed
from scenekb.ingest.objects.removal import Gone
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments.cloud import TOUCH_M
from scenekb.ingest.tuning import IDENTITY
from scenekb.perception.vocabulary import Vocabulary
from scenekb.scene.events import Event
from scenekb.scene.object_records import object_from, object_record
from scenekb.scene.objects import UNNAMED, SceneObject

_REMEMBERED = 200  # departures, and arrivals
_ALIKE, _ALIKE_IF_TWIN = 0.82, 0.55
_SAME_COLOR = 15.0
_SAME_SPOT_M = 0.15


class Departure(NamedTuple):
    object_id: str
    last_keyframe: int
    color: list[float]
    seen_ns: dict[str, list[int]]
    noticed_ns: int
    deployment: str
    age: int = 0  # in checkpoints; negative once it has been reported


class Arrival(NamedTuple):
    object_id: str
    age: int = 0


class ChangeLog:
    def __init__(self, work: Workspace) -> None:
        self._work, self._state = work, work.state
        self._departures = [Departure(*entry) for entry in self._state.record("objects", "departures", [])]
        self._arrivals = [Arrival(*entry) for entry in self._state.record("objects", "arrivals", [])]
        self._unreported = {arrival.object_id for arrival in self._arrivals if arrival.age >= 0}
        self._left_now = False

    @property
    def is_open(self) -> bool:
        return bool(self._unreported) or any(departure.age >= 0 for departure in self._departures)

    def note_gone(self, gone: list[Gone]) -> None:
        for body, noticed_ns, deployment, keyframe, points in gone:
            # For fusing again without it, and for bringing it back if the deployment that saw it gone is removed.
            is_passing = not body.object_id or body.object_id in self._unreported
            record = None if is_passing else deployment, keyframe, points, body_record(body)
            self._state.put_record("retired", str(body.number), record)
            if body.object_id and not is_passing:
                self._state.put_record("departed", body.object_id, object_record(self._state.unedited[body.object_id]))
                last_keyframe = body.last_recognized or body.last_keyframe
                entry = body.object_id, last_keyframe, body.shape.color, body.seen_ns, noticed_ns, deployment
                self._departures.append(Departure(*entry))
                self._left_now = True

    def note_born(self, object_ids: list[str]) -> None:
        self._state.put_record("objects", "arrivals", self._arrivals + [Arrival(key) for key in object_ids])

    def forget(self, deployment: str | None) -> None:
        """Forgets the departures that this deployment noticed, or with None all of them."""
        for departure in [entry for entry in self._departures if deployment in (None, entry.deployment)]:
            self._departures.remove(departure)
            self._state.drop_record("departed", departure.object_id)
        self._state.put_record("objects", "departures", self._departures)

    def reconcile(self, publisher: Publisher, sheds: list[Shed], settled: bool) -> None:
        arrivals = self._arrivals + [Arrival(object_id) for object_id in publisher.born]
        self._arrivals = [arrival for arrival in arrivals if arrival.object_id in self._state.unedited]
        if self._departures and (self._left_now or any(arrival.age >= 0 for arrival in self._arrivals)):
            self._pair_up(publisher, settled)
        for shed in sheds:
            self._trace(shed, publisher.vocabulary)
        self._departures = [self._aged_departure(departure, settled) for departure in self._departures]
        self._arrivals = [self._aged_arrival(arrival, settled) for arrival in self._arrivals]
        for forgotten in self._departures[:-_REMEMBERED]:
            self._state.drop_record("departed", forgotten.object_id)
        self._state.put_record("objects", "departures", self._departures[-_REMEMBERED:])
        recent = len(self._arrivals) - _REMEMBERED
        self._state.put_record(
            "objects", "arrivals", [a for n, a in enumerate(self._arrivals) if a.age >= 0 or n >= recent]
        )

    def _pair_up(self, publisher: Publisher, settled: bool) -> None:
        """One thing cannot be in two places, so an arrival must have been first seen after the departure was last."""
        pairs = []
        ripe = [
            (arrival, self._state.unedited[arrival.object_id], self._work.bodies.of_object(arrival.object_id))
            for arrival in self._arrivals
            if settled or not 0 <= arrival.age < 2
        ]
        for departure in self._departures:
            old = object_from(self._state.record("departed", departure.object_id))
            for arrival, new, body in ripe:
                # A loose match waits for the end, so that it takes no departure from a better one yet to be seen.
                loosely = body.is_newcomer and (settled or arrival.age >= IDENTITY.patience)
                score = _likeness(old, new, math.dist(departure.color, body.shape.color), loosely)
                # An earlier run that saw both, and nothing amiss at either spot, saw two things.
                first_by = new.deployments[0]
                is_other = first_by != departure.deployment and first_by in departure.seen_ns and not body.is_newcomer
                if score and body.shape.born > departure.last_keyframe and not is_other:
                    pairs.append((-score, old.id, new.id, departure, arrival, old))
        for *_, departure, arrival, old in sorted(pairs, key=lambda pair: pair[:3]):
            if departure in self._departures and arrival in self._arrivals:
                self._departures.remove(departure)
                self._arrivals.remove(arrival)
                self._state.drop_record("departed", old.id)
                new = publisher.hand_over(arrival.object_id, old, departure.seen_ns)
                when = new.last_seen_ns or departure.noticed_ns, departure.deployment
                if math.dist(old.box.center, new.box.center) > _SAME_SPOT_M:
                    event = Event.of("moved", new, *when, from_box=old.box)
                    # Another look-alike left, or arrived, so which went where is a guess.
                    event.doubtful = sum(old.id == left or arrival.object_id == came for _, left, came, *_ in pairs) > 1
                    self._state.note_event(event)
                elif departure.age < 0:
                    self._state.note_event(Event.of("added", new, *when))

    def _trace(self, shed: Shed, vocabulary: Vocabulary) -> None:
        """A newcomer of its kind and colour came from there. It had no id of its own, so this is only a guess."""
        gaps = {}
        for arrival in (arrival for arrival in self._arrivals if arrival.age >= 0):
            new, body = self._state.unedited[arrival.object_id], self._work.bodies.of_object(arrival.object_id)
            is_elsewhere = math.dist(shed.box.center, new.box.center) > _SAME_SPOT_M
            if (
                body.is_newcomer
                and is_elsewhere
                and new.label != UNNAMED
                and vocabulary.are_alike(shed.stood.label, new.label)
            ):
                gaps[arrival] = np.quantile(np.linalg.norm(shed.colors - body.shape.color, axis=1), 0.25)
        if gaps and gaps[arrival := min(gaps, key=gaps.__getitem__)] < _SAME_COLOR:
            self._arrivals.remove(arrival)
            new = self._state.unedited[arrival.object_id]
            event = Event.of("moved", new, new.last_seen_ns or 0, shed.stood.deployment, from_box=shed.box)
            self._state.note_event(event.model_copy(update={"doubtful": True}))

    def _aged_departure(self, departure: Departure, settled: bool) -> Departure:
        if departure.age < 0 or not (settled or departure.age >= IDENTITY.patience):
            return departure._replace(age=departure.age + (departure.age >= 0))
        old = object_from(self._state.record("departed", departure.object_id))
        self._state.note_event(Event.of("removed", old, departure.noticed_ns, departure.deployment))
        return departure._replace(age=-1)

    def _aged_arrival(self, arrival: Arrival, settled: bool) -> Arrival:
        if arrival.age < 0 or not (settled or arrival.age >= IDENTITY.patience):
            return arrival._replace(age=arrival.age + (arrival.age >= 0))
        thing = self._state.unedited[arrival.object_id]
        if self._work.bodies.of_object(thing.id).is_newcomer and not self._came_with_another(thing):
            self._state.note_event(Event.of("added", thing, thing.first_seen_ns or 0, thing.deployments[0]))
        return arrival._replace(age=-1)

    def _came_with_another(self, thing: SceneObject) -> bool:
        """What has no name and touches a newcomer that has one is most likely a piece of that."""
        near = self._state.object_index.overlapping(thing.box.grown(TOUCH_M)) if thing.label == UNNAMED else ()
        named = (key for key in near if self._state.objects[key].label != UNNAMED)
        bodies = (self._work.bodies.get(self._state.record("object_body", key, 0)) for key in named)
        return any(body and body.is_newcomer for body in bodies)


def _likeness(a: SceneObject, b: SceneObject, color_gap: float, loosely: bool) -> float:
    """0 unless they could be one thing, which may have been turned about the vertical."""
    if not a.appearance or not b.appearance:
        return 0
    sizes = np.array([[math.hypot(*thing.box.size[:2]), thing.box.size[2]] for thing in (a, b)]) + 0.08
    cosine = float(a.appearance.embedding @ b.appearance.embedding)
    stretch = (sizes.max(0) / sizes.min(0)).max()
    # A small thing's label changes with the view, but its size and colour do not.
    is_twin = a.label == b.label or (loosely and stretch < 1.25 and color_gap < 0.7 * _SAME_COLOR)
    alike = color_gap < _SAME_COLOR and cosine > (_ALIKE_IF_TWIN if is_twin else _ALIKE)
    # One of the two may have been mapped in part, as a lamp without its foot.
    return cosine if alike and stretch < (2 if loosely and a.label == b.label != UNNAMED else 1.5) else 0
