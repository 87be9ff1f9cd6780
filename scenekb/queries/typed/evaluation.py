"""Ranks a scene's objects against a typed query. It touches no database."""

from dataclasses import dataclass, field

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.relations.degrees import HOLDS
from scenekb.queries.nouns import name_of, nouns
from scenekb.queries.typed import anchoring, traits
from scenekb.queries.typed.language import ORDERINGS, Condition, Thing, Viewpoint
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.ranking import Ranking
from scenekb.queries.typed.viewing import Viewer
from scenekb.queries.typed.wording import condition_words, name_words

_TIE = 0.15  # of a noticeable difference: about 2 cm, which is as well as boxes are known
_MISSTATED = 0.05  # how often a condition is false of the thing meant; it orders the objects that all miss


@dataclass(eq=False)
class Evaluation:
    namer: Namer
    viewpoint: Viewpoint | None
    unchecked: list[str] = field(default_factory=list)  # what the map can neither confirm nor deny

    def __post_init__(self) -> None:
        self._scene = self.namer.scene
        self._rankings: dict[Thing, Ranking] = {}
        self._viewer = Viewer()
        if self.viewpoint:
            self._viewer = self._viewer_at(self.viewpoint)

    def rank(self, thing: Thing) -> Ranking:
        if thing not in self._rankings:
            named = self.namer.things(thing)
            self.unchecked += [named.unchecked] * bool(named.unchecked)
            # Conditions tell like things apart, so one object with the very label has little claim over its kin.
            lone = thing.where and np.count_nonzero(named.weights > HOLDS) == 1
            ranking = self._rankings[thing] = Ranking(named.rows, named.scores, named.weights ** (0.15 if lone else 1))
            if len(ranking.rows):
                self._require_room(ranking, thing.room, inside=True)
                self._require_room(ranking, thing.not_room, inside=False)
                self._require_floor(ranking, thing.floor)
                for condition in sorted(thing.where, key=lambda one: one.kind in ORDERINGS):
                    self._require(ranking, condition)
        return self._rankings[thing]

    def _viewer_at(self, view: Viewpoint) -> Viewer:
        at, facing = self._landmark(view.at), self._landmark(view.facing)
        position = None if at is None else self._scene.centers[at[0], :2]
        position = np.array(view.position) if view.position else position
        if view.heading_deg is not None:
            angle = np.radians(view.heading_deg)
            return Viewer(position, np.array([np.cos(angle), np.sin(angle)]))
        return Viewer(position, None if facing is None else Viewer(position).heading_to_group(self._scene, facing))

    def _landmark(self, thing: Thing | None) -> Ints | None:
        if thing is None:
            return None
        if len(self.rank(thing).rows):
            return self.rank(thing).likeliest
        self.unchecked.append(f"the viewpoint (no {name_words(thing)} in the map)")
        return None

    def _require_room(self, ranking: Ranking, name: str | None, inside: bool) -> None:
        if name is None:
            return
        scene, words = self._scene, f"{'in' if inside else 'outside'} the {name}"
        names = scene.room_labels.named_by(name, lambda _: {})
        rooms = [number for number, room in enumerate(scene.rooms) if room.id in names or room.label in names]
        if rooms:
            ranking.require(words, (np.isin(scene.room_of[ranking.rows], rooms) == inside).astype(float))
        else:
            (ranking.absent if scene.rooms else self.unchecked).append(f"{words} (no such room in the map)")

    def _require_floor(self, ranking: Ranking, floor: int | None) -> None:
        if floor is None:
            return
        scene, words = self._scene, f"on storey {floor}"
        storeys = 1 + max((room.floor for room in scene.rooms if room.floor is not None), default=-1)
        rooms = [number for number, room in enumerate(scene.rooms) if room.floor == floor + storeys * (floor < 0)]
        if storeys:
            ranking.require(words, np.isin(scene.room_of[ranking.rows], rooms).astype(float))
        else:
            self.unchecked.append(f"{words} (no storeys in the map)")

    def _require(self, ranking: Ranking, condition: Condition) -> None:
        words, anchors = condition_words(condition), [self.rank(anchor) for anchor in condition.to]
        for thing, anchor in zip(condition.to, anchors, strict=True):
            if not len(anchor.rows):
                unknowable = condition.negated or name_of(name_words(thing))[-1:] in nouns().structure
                notes = self.unchecked if unknowable else ranking.absent
                notes.append(f"{words} (no {name_words(thing)} in the map)")
                return
            (self.unchecked if condition.negated else ranking.absent).extend(anchor.absent)
        otherwise: Floats | float = _MISSTATED
        degrees: Floats
        evidence: Floats
        if condition.kind in ORDERINGS:
            behind = self._behind(ranking, condition, anchors)
            degrees, evidence = 1 / (1 + behind / _TIE), 1 / (1 + behind)
            degrees = np.minimum(degrees, anchors[0].fits.max()) if anchors else degrees
        elif condition.within_m:
            degrees, evidence = anchoring.within(self._scene, ranking.rows, anchors[0], condition.within_m)
        elif anchors:
            degrees, evidence = anchoring.related(self._scene, condition.kind, ranking.rows, anchors, self._viewer)
            otherwise *= anchoring.related(self._scene, "near", ranking.rows, anchors, self._viewer)[1]
        else:
            degrees = evidence = traits.spot(self._scene, condition.kind, ranking.rows)
        if condition.negated:
            degrees, evidence, otherwise = 1 - degrees, 1 - evidence, _MISSTATED
        ranking.require(words, degrees, evidence + otherwise * (1 - evidence))

    def _behind(self, ranking: Ranking, condition: Condition, anchors: list[Ranking]) -> Floats:
        """How far each is behind the winner among those that fit so far, in differences that a person notices."""
        rows, rivals = ranking.rows, ranking.weights >= HOLDS * ranking.weights.max()
        if anchors:
            merits = anchoring.distances_m(self._scene, rows, anchors[0].likeliest) / traits.NOTICEABLE_M
            rivals &= np.isfinite(merits)  # nothing is closest to itself, or farthest
            merits = np.where(np.isfinite(merits), merits if condition.kind == "farthest" else -merits, -np.inf)
        else:
            merits = traits.merit(self._scene, condition.kind, rows, rows[rivals], self._viewer)
        standing = np.sort(merits[rivals])[::-1]
        if condition.rank > len(standing):
            return np.full(len(rows), np.inf)
        behind = standing[condition.rank - 1] - merits
        return np.abs(behind) if condition.rank > 1 else np.maximum(behind, 0)
