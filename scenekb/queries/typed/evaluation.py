"""Ranks a scene's objects against a typed query. It touches no database."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.relations.degrees import HOLDS
from scenekb.queries.nouns import name_of, nouns
from scenekb.queries.typed import anchoring, relations, traits
from scenekb.queries.typed.language import ORDERINGS, Condition, Thing, Viewpoint
from scenekb.queries.typed.looks import visible_phrase, vouched_for
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.ranking import Ranking
from scenekb.queries.typed.states import CONFIRMED_LOGITS, DENIED_LOGITS, state_logits
from scenekb.queries.typed.viewing import Viewer, has_known_front
from scenekb.queries.typed.wording import condition_words, name_words, room_words, storey_words

HELD = ("on", "in", "from")

_TIE = 0.15  # of a noticeable difference: about 2 cm, which is as well as boxes are known
_MISSTATED = 0.05  # how often a condition is false of the thing meant; it orders the objects that all miss
_MISSEEN = 0.15  # and how often a speaker and the embedder differ on a colour
_SIDES = ("left", "right", "front", "behind")
_ENDS = ("leftmost", "rightmost", "frontmost", "backmost")
_MOST_COMPARED = 8
_DOUBTFUL_HOLDER = 0.3
# The degree below which a condition is plainly false. Nearness fades slowly, but what is not on a thing is far from it.
_FALSE_BELOW = dict.fromkeys([*relations.STACKED, "from", *traits.COMPARISONS, *ORDERINGS], 0.1)
_USUALLY_FALSE_BELOW = 0.42


@dataclass(eq=False)
class Evaluation:
    namer: Namer
    viewpoint: Viewpoint | None
    unchecked: list[str] = field(default_factory=list)  # words that the map can neither confirm nor deny
    doubts: list[str] = field(default_factory=list)  # sentences on why what was found may not be what was meant
    unseen: list[str] = field(default_factory=list)  # sentences on why what was not found may be there all the same

    def __post_init__(self) -> None:
        self._scene = self.namer.scene
        self._rankings: dict[tuple[Thing, bool], Ranking] = {}
        self.may_lack_landmark = False  # it may be there under another name, so a miss rules nothing out
        self._viewer = Viewer()
        if self.viewpoint:
            self._viewer = self._viewer_at(self.viewpoint)

    def rank(self, thing: Thing, as_landmark: bool = False) -> Ranking:
        if (key := (thing, as_landmark)) not in self._rankings:
            named = self.namer.things(thing, as_landmark)
            # Conditions tell like things apart, so one object with the very label has little claim over its kin.
            lone = thing.where and np.count_nonzero(named.weights > HOLDS) == 1 and named.labelled.all()
            priors = named.weights ** (0.15 if lone else 1) * named.trust
            ranking = self._rankings[key] = Ranking(named.rows, named.scores, priors, named.labelled, named.chances)
            ranking.is_complete = not self._scene.is_part[named.rows].any()
            self.note_unseen(thing)
            if len(ranking.rows):
                self._require_all(ranking, thing, [*named.dropped, *filter(None, [thing.state])])
        return self._rankings[key]

    def _require_all(self, ranking: Ranking, thing: Thing, states: list[str]) -> None:
        logits = {word: state_logits(self.namer, ranking.rows, word) for word in states}
        if vouchable := nouns().legible.intersection(states) - {thing.state}:
            look = self.namer.looked(visible_phrase(thing.description or ""))
            is_vouched = np.isin(ranking.rows, vouched_for(self._scene, look))
            for odds in map(logits.__getitem__, vouchable):
                odds[is_vouched & (odds > DENIED_LOGITS) & (odds < CONFIRMED_LOGITS)] = CONFIRMED_LOGITS
        is_seen = ~self._scene.imported[ranking.rows]
        for word, odds in logits.items():
            # A view may mislead, so what it denies stays a guess.
            degrees = np.where(odds > DENIED_LOGITS, 1, relations.NEAR_MISS * expit(odds - DENIED_LOGITS))
            ranking.require(word, degrees, np.where(is_seen, _MISSEEN, _MISSTATED) + expit(odds))
        self._require_room(ranking, thing.room, inside=True)
        self._require_room(ranking, thing.not_room, inside=False)
        self._require_floor(ranking, thing.floor)
        for condition in sorted(thing.where, key=lambda one: one.kind in ORDERINGS):
            self._require(ranking, condition)
        likely = {word: odds[ranking.is_likely] for word, odds in logits.items()}
        unknown = [word for word, odds in likely.items() if ((odds > DENIED_LOGITS) & (odds < CONFIRMED_LOGITS)).any()]
        self.unchecked += [" ".join(unknown)] * bool(unknown)
        if thing.description and any(one.kind in ORDERINGS for one in thing.where):
            self._note_kin(ranking, thing.description)
            lacking = [name for name in thing.alternatives if not self.namer.exists(name)]
            self.doubts += [f"The map has no {name} to compare." for name in lacking]

    def _note_kin(self, ranking: Ranking, name: str) -> None:
        """Where a site has both, "the nearest chair" may be meant to leave out the office chairs."""
        scene, best = self._scene, ranking.rows[ranking.weights.argmax()]
        exact = [row for label in scene.labels.spelled(name_of(name)) for row in scene.labelled[label]]
        is_kin = not nouns().looks.issuperset(set(name_of(scene.label_of[best])) - set(name_of(name)))
        if is_kin and best not in exact and np.isin(ranking.rows[ranking.sure], exact).any():
            self.doubts.append(f"That counts the {scene.label_of[best]} as a {name}.")

    def note_unseen(self, thing: Thing) -> None:
        scene = self._scene
        if thing.room and scene.rooms and not scene.rooms_named(thing.room):
            self.unseen.append(f"No room in the map is known as the {thing.room}.")
        if thing.floor is not None and scene.floors and not scene.rooms_on(thing.floor):
            self.unseen.append(f"The map has no rooms {storey_words(thing.floor)}.")
        if thing.floor == -1 and len(scene.floors) == 1:
            self.doubts.append("The map has only one floor.")
        if thing.use and not self.namer.serving(thing.use):
            self.unseen.append(f"It is not known what serves for “{thing.use}”.")
        for condition in thing.where:
            if condition.kind in ("in", "from") and not condition.negated:
                holders = filter(self._is_closed, self.rank(condition.to[0], as_landmark=True).rows[:_MOST_COMPARED])
                self.unseen += [f"The inside of the {scene.label_of[row]} was not seen." for row in holders]

    def _is_closed(self, row: int) -> bool:
        scene = self._scene
        return nouns().is_a(scene.label_of[row], nouns().closed) and row not in scene.edges("IN")[1]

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
        if len((landmark := self.rank(thing, as_landmark=True)).rows):
            return landmark.likeliest
        self.unchecked.append(f"seen from the {name_words(thing)}")
        return None

    def _require_room(self, ranking: Ranking, name: str | None, inside: bool) -> None:
        if name is None:
            return
        scene, words = self._scene, room_words(name, inside)
        rooms = scene.rooms_named(name)
        if not rooms:
            self.unchecked.append(words)
        if rooms or (inside and len(scene.rooms) > 1):  # a site's only room is the one meant, whatever its label
            is_in = np.isin(scene.room_of[ranking.rows], rooms or scene.unnamed_rooms)
            ranking.require(words, (is_in == inside).astype(float))

    def _require_floor(self, ranking: Ranking, floor: int | None) -> None:
        if floor is None:
            return
        scene, words = self._scene, storey_words(floor)
        if scene.floors:
            ranking.require(words, np.isin(scene.room_of[ranking.rows], scene.rooms_on(floor)).astype(float))
        else:
            self.unchecked.append(words)

    def _require(self, ranking: Ranking, condition: Condition) -> None:
        words, anchors = condition_words(condition), [self.rank(anchor, as_landmark=True) for anchor in condition.to]
        for thing, anchor in zip(condition.to, anchors, strict=True):
            if not len(anchor.rows):
                if condition.negated or name_of(name_words(thing))[-1:] in nouns().structure:
                    self.unchecked.append(words)
                else:
                    ranking.absent[words] = name_words(thing)
                    if condition.kind in HELD:
                        self._weigh_holders(ranking)
                return
            if condition.negated:
                self.unchecked += anchor.absent
            else:
                ranking.absent |= anchor.absent
            if thing.description or thing.use:
                ranking.chances = ranking.chances * anchor.chances[anchor.is_likely].max()
                if not anchor.sure[anchor.is_likely].any():
                    self.doubts.append(f"The map is not sure of the {name_words(thing)}.")
                    self.may_lack_landmark = True
        self._note_viewpoint(condition.kind, anchors)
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
            otherwise *= anchoring.nearness(self._scene, ranking.rows, anchors[0])
        else:
            degrees = evidence = traits.spot(self._scene, condition.kind, ranking.rows)
        if condition.negated:
            degrees, evidence, otherwise = 1 - degrees, 1 - evidence, _MISSTATED
        false_below = _FALSE_BELOW.get(condition.kind, _USUALLY_FALSE_BELOW)
        ranking.require(words, degrees, evidence + otherwise * (1 - evidence), false_below)

    def _weigh_holders(self, ranking: Ranking) -> None:
        """The map has no such holder. But a thing may be on one that perception was unsure how to name."""
        scene, doubts = self._scene, np.zeros(len(self._scene.ids))
        for held, holders in (scene.edges("ON"), scene.edges("IN")):
            doubts[held] = np.where(scene.imported[holders], 0, 1 - scene.confidences[holders])
        if doubts[ranking.rows[ranking.labelled]].max(initial=0) > _DOUBTFUL_HOLDER:
            ranking.evidence = ranking.evidence * np.where(doubts[ranking.rows] > _DOUBTFUL_HOLDER, 1, _MISSTATED)
            self.may_lack_landmark = True

    def _note_viewpoint(self, kind: str, anchors: list[Ranking]) -> None:
        if self._viewer.is_known or kind not in (*_SIDES, *_ENDS):
            return
        if kind in _ENDS or not has_known_front(self._scene, anchors[0].likeliest).all():
            self.doubts.append("Left, right, front and back depend on where one stands, and that was not said.")

    def _behind(self, ranking: Ranking, condition: Condition, anchors: list[Ranking]) -> Floats:
        """How far each is behind the winner among those that fit so far, in differences that a person notices."""
        rows, rivals = ranking.rows, ranking.weights >= HOLDS * ranking.weights.max()
        if anchors:
            merits = anchoring.distances_m(self._scene, rows, anchors[0].likeliest) / traits.NOTICEABLE_M
            rivals &= np.isfinite(merits)  # nothing is closest to itself, or farthest
            self._note_several(condition, rows[rivals], anchors[0].conceivable)
            merits = np.where(np.isfinite(merits), merits if condition.kind == "farthest" else -merits, -np.inf)
        else:
            merits = traits.merit(self._scene, condition.kind, rows, rows[rivals], self._viewer)
        standing = np.sort(merits[rivals])[::-1]
        if condition.rank > len(standing):
            return np.full(len(rows), np.inf)
        behind = standing[condition.rank - 1] - merits
        return np.abs(behind) if condition.rank > 1 else np.maximum(behind, 0)

    def _note_several(self, condition: Condition, rows: Ints, anchors: Ints) -> None:
        """Which chair is closest to "the door" depends on which door is meant."""
        if len(rows) and len(anchors) > 1:
            distances_m = relations.distance_m(self._scene, rows[:, None], anchors[:_MOST_COMPARED])
            if len(set((distances_m if condition.kind == "closest" else -distances_m).argmin(0))) > 1:
                self.doubts.append(f"It depends on which {name_words(condition.to[0])} is meant.")
