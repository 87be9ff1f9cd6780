"""From the pieces of a sentence to the typed queries that it may mean. The map then decides between them."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import ValidationError

from scenekb.queries.typed.language import MAX_PHRASE_CHARS, MAX_THINGS, YES_OR_NO, Query, Thing, Viewpoint, Wanted
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.wording import thing_words
from scenekb.queries.words.lexer import tokens_of
from scenekb.queries.words.mentions import Link, Mention
from scenekb.queries.words.pieces import Phrase, Piece, pieces_of
from scenekb.queries.words.subjects import (
    Space,
    is_room,
    space_asked_for,
    state_asked_about,
    with_alternatives,
    without_gradings,
)
from scenekb.queries.words.targets import target_of, use_of

_OPEN_ATTACHMENTS = 3  # each doubles the readings
_INVERSE = {
    "on": "supports", "supports": "on", "in": "contains", "contains": "in", "above": "under", "under": "above",
    "left": "right", "right": "left", "front": "near", "behind": "near", "farthest": "far", "with": "on",
    "from": "supports",
    "between": "near", "larger": "smaller", "smaller": "larger", "taller": "shorter", "shorter": "taller",
    "higher": "lower", "lower": "higher",
}  # fmt: skip
_ORDERINGS_BY_TRAIT = {"frontmost": "closest", "backmost": "farthest"}
_PLAIN_KINDS = {"without": "with", "outside": "in", "to": "near", "within": "near"}
_LENGTH = re.compile(r"([\d.]+) ?(c)?")


@dataclass(frozen=True)
class Reading:
    query: Query
    unused: tuple[str, ...] = ()


def readings_of(text: str, namer: Namer, wanted: Wanted | None = None) -> list[Reading]:
    """The likeliest first; none if the text names nothing to look for, or far too much."""
    tokens, state = tokens_of(text, namer.scene.labels, namer.scene.called), None
    if wanted in YES_OR_NO:
        tokens = without_gradings(tokens)
    if wanted in ("whether", "every"):
        tokens, state = state_asked_about(tokens)
    tokens, space = space_asked_for(tokens, namer)
    pieces = with_alternatives(_with_views(pieces_of([token for token in tokens if token.type != "PART"])), namer)
    if sum(bool(phrase.name) for piece in pieces for phrase in piece.phrases) > MAX_THINGS:
        return []
    if not wanted and not space and (use := use_of(text, pieces, namer)):
        return [Reading(Query(find=Thing(use=use), best_effort=True))] if len(use) <= MAX_PHRASE_CHARS else []
    head = next(piece.phrases[0] for piece in pieces if piece.phrases) if space else target_of(pieces, namer)
    unused = [token.text for token in tokens if token.type == "PART"]
    if wanted in ("exists", "whether") and head and "number" in head.determiners:
        unused.append(f"the number in “{head.text}”")
    readings: list[Reading] = []
    for nestings in itertools.product((False, True), repeat=_OPEN_ATTACHMENTS):
        try:
            reading = _Sentence(pieces, head, namer, iter(nestings), list(unused), space, state).read()
        except ValidationError:  # past a limit of the typed query
            continue
        if reading and reading not in readings:
            readings.append(reading)
    return readings


def _with_views(pieces: list[Piece]) -> list[Piece]:
    """Before any thing is named, it is the speaker who is "facing" something."""
    named = next((i for i, piece in enumerate(pieces) if piece.type == "PHRASE" and piece.phrases[0].name), len(pieces))
    return [
        Piece("VIEW", "facing", piece.text, piece.phrases) if i < named and piece.text.startswith("facing ") else piece
        for i, piece in enumerate(pieces)
    ]


@dataclass
class _Sentence:
    pieces: list[Piece]
    head: Phrase | None  # the phrase that names the target
    namer: Namer
    nestings: Iterator[bool]  # for each link that could be about the last thing named: whether it is
    unused: list[str]
    space: Space | None  # the rooms or floors that the target stands for
    state: str | None

    target: Mention = field(default_factory=Mention)
    views: dict[str, Mention] = field(default_factory=dict)
    asides: list[Mention] = field(default_factory=list)  # named, but not yet tied to the target
    negated: bool = False
    denying: bool = False  # within "not the one ..."
    rank: int = 1
    needing: str = ""  # the kind of need that is being said

    def __post_init__(self) -> None:
        self.subject = self.target  # what the clause is about
        self.anchor: Mention | None = None  # the thing that the clause has just related it to
        self.link: Link | None = None
        self.before = Piece("STOP", "", "")
        if self.head:
            self.target.take_name(self.head)

    def read(self) -> Reading | None:
        for piece in self.pieces:
            if not (self.needing and self._extends_need(piece)):
                self._take(piece)
            self.before = piece
        if not self.target.is_said:
            return None
        self.target.settle(self.namer)
        asides = [thing_words(aside.thing()) if aside.links or aside.room else aside.text for aside in self.asides]
        return Reading(self._query(), tuple(dict.fromkeys([*self.unused, *asides])))

    def _query(self) -> Query:
        counted = any(piece.type == "COUNT" for piece in self.pieces)
        find, is_one = dict(self.target.thing()) | {"state": self.state}, self.target.is_one
        if self.space:
            names = " ".join(filter(None, [self.target.name, self.space.name]))
            find, is_one = find | {"layer": self.space.layer, "description": names or None}, self.space.is_one
        return Query(
            find=Thing.model_validate(find),
            answer="count" if counted else "one" if is_one else "all",
            viewpoint=Viewpoint.model_validate({k: m.thing() for k, m in self.views.items()}) if self.views else None,
            best_effort=True,
        )

    def _take(self, piece: Piece) -> None:
        match piece.type:
            case "PHRASE":
                self._phrase(piece.phrases[0])
            case "RELATION" | "WITH" | "BETWEEN":
                self._relation(piece)
            case "VIEW":
                self._view(piece)
            case "PLACE":
                self._add(self._owner(), Link(piece.meaning))
            case "FLOOR" if not self.negated:
                self.subject.floor = int(piece.meaning)
            case "NEED":
                self.needing = piece.meaning
            case "NOT":
                self.negated = True
            case "ORDINAL":
                self.rank = int(piece.meaning)
            case "STOP":
                self._end_clause()
            case "AND" if piece.meaning == "or":
                self.unused.append(piece.text)
            case "UNKNOWN" | "FLOOR" | "SPACE":
                self.unused.append("not " * self.negated + piece.text)
                self.negated = False
            case "PAUSE" if self.before.type != "WHICH" and piece.text in ("is", "are", "it is", "it's", "its"):
                self.anchor = None

    def _end_clause(self) -> None:
        idle_denial = self.denying and not (self.target.not_room or any(link.negated for link in self.target.links))
        self.unused += ["not"] * (self.negated or idle_denial) + [f"number {self.rank}"] * (self.rank > 1)
        self.subject, self.anchor, self.link = self.target, None, None
        self.negated, self.denying, self.rank = False, False, 1

    def _extends_need(self, piece: Piece) -> bool:
        """A need runs on until the sentence says where: "something to sit on near the window"."""
        anchored = piece.type == "RELATION" and piece.phrases and "the" in piece.phrases[0].determiners
        spatial = piece.text.startswith(("near", "close", "next")) or self.needing == "thing"
        if piece.type in ("STOP", "FLOOR") or (anchored and (spatial or self._is_room(piece.phrases[0]))):
            self.needing = ""
        else:
            self.target.use = f"{self.target.use or ''} {piece.text}".strip()
        return bool(self.needing)

    def _view(self, piece: Piece) -> None:
        self._end_clause()
        if piece.phrases and piece.phrases[0].name:
            self.subject = self.views[piece.meaning] = self._mention(piece.phrases[0])

    def _phrase(self, phrase: Phrase) -> None:
        after_link = self.link is not None and self.anchor is not None
        if self.before.type == "OF" and phrase is not self.head:
            (self.anchor or self.subject).qualify(phrase)
        elif self.negated and (phrase.name or phrase.pronoun) and not phrase.traits:
            self.denying, self.negated = self._is_target(phrase) and not Mention.of(phrase).has_looks, False
            if not self.denying:
                self._aside(phrase, "not ")
        elif self._is_target(phrase) and not (self.before.type == "AND" and after_link and phrase.name):
            self.subject, self.anchor, self.link = self.target, None, None
            self._describe(self.target, phrase)
        elif self.before.type == "AND" and after_link and self.link and len(self.link.anchors) == 1:
            self.anchor = self._mention(phrase)
            self.link = Link(self.link.kind, [self.anchor], self.link.negated)
            self.subject.links.append(self.link)
        elif self.before.text in ("and", "or") and self.subject is self.target and not self.target.links:
            self.unused.append(phrase.text)  # in "mugs and plates on the table", the mugs are on the table too
        else:
            self._aside(phrase)

    def _is_target(self, phrase: Phrase) -> bool:
        said = Mention.of(phrase)
        if said.noun:
            return said.noun == self.target.noun
        # "It" and "the red one" are the target; "something" is not, once the target has a name.
        is_other = phrase.pronoun in ("anything", "nothing") and "the" not in phrase.determiners
        return not (is_other and self.target.noun) or phrase.text.startswith("what")

    def _describe(self, owner: Mention, phrase: Phrase) -> None:
        owner.take_name(phrase)
        for trait in phrase.traits:
            self._add(owner, Link(trait))

    def _aside(self, phrase: Phrase, prefix: str = "") -> None:
        self.subject, self.anchor, self.link = self._mention(phrase), None, None
        self.subject.text = prefix + phrase.text
        self.asides.append(self.subject)

    def _relation(self, piece: Piece) -> None:
        phrase = piece.phrases[0] if piece.phrases else None
        if phrase and phrase is self.head:
            self._describe(self.target, phrase)
            self._turn_round(piece, piece.meaning)
            self._end_clause()
        elif phrase is None or phrase.pronoun == "it" or self._is_viewed(phrase):
            self._to_pronoun(piece)
        elif phrase.traits and not phrase.name and not phrase.pronoun:
            self._by_traits(piece, phrase)
        elif piece.meaning in ("to", "from") and self._completes_ordering(piece):
            pass
        elif piece.meaning in ("in", "from", "outside") and self._is_room(phrase):
            self._owner().place_in(phrase.name, self.negated ^ self.denying ^ (piece.meaning == "outside"))
            self.negated = False
        elif piece.meaning == "to":
            self._aside(phrase, "to ")
        elif piece.type == "BETWEEN":
            self._between(piece)
        else:
            self._to_anchor(piece, phrase)

    def _to_anchor(self, piece: Piece, phrase: Phrase) -> None:
        self.negated ^= piece.meaning in ("without", "outside") or phrase.pronoun == "nothing"
        link = self._relate(self._owner(), piece.meaning, [self._mention(phrase)])
        link.had = piece.type == "WITH"
        if piece.meaning == "within" and (length := _LENGTH.search(piece.text)):
            link.within_m = float(length[1]) / (100 if length[2] else 1)
        if link.had and "number" in phrase.determiners:
            self.unused.append(f"the number in “{phrase.text}”")

    def _completes_ordering(self, piece: Piece) -> bool:
        """ "The closest chair to the door": the trait was half of a relation."""
        for owner in filter(None, (self.anchor, self.subject)):
            for link in owner.links:
                if link.kind in _ORDERINGS_BY_TRAIT:
                    self.link, self.anchor = link, self._mention(piece.phrases[0])
                    link.kind, link.anchors = _ORDERINGS_BY_TRAIT[link.kind], [self.anchor]
                    return True
        return False

    def _is_viewed(self, phrase: Phrase) -> bool:
        viewed = self.views.get("facing")
        return bool(viewed and viewed.noun and not phrase.traits and viewed.name == phrase.name != self.target.name)

    def _to_pronoun(self, piece: Piece) -> None:
        """ "A bag on it", "what is the mug on", or "facing the bed, the lamp left of it"."""
        viewed, is_targets = self.views.get("facing"), piece.phrases and self.subject is self.target
        if self.subject in self.asides or (self.link and self.link.kind == "with"):
            self._turn_round(piece, piece.meaning)
        elif viewed and viewed.name != self.target.name and is_targets and piece.type == "RELATION":
            self._relate(self.subject, piece.meaning, [viewed])
        elif piece.type == "BETWEEN":
            self._add(self.subject, Link("middle"))
        elif piece.phrases or piece.meaning not in ("in", "on", "at", "near", "beside", "with"):
            self.unused.append(piece.text)

    def _turn_round(self, piece: Piece, kind: str) -> None:
        """The relation was said of the other thing."""
        kind = _PLAIN_KINDS.get(kind, kind)
        kind = _INVERSE.get(kind, kind)
        if self.link and self.link.kind == "with":
            self.link.kind = kind
        elif self.subject in self.asides:
            self.asides.remove(self.subject)
            other, self.subject = self.subject, self.target
            self.negated ^= other.text.startswith("not ") or other.pronoun == "nothing"
            self._relate(self.target, kind, [other])
        else:
            self.unused.append(piece.text)

    def _by_traits(self, piece: Piece, phrase: Phrase) -> None:
        """ "On the left", or "with a bag on top"."""
        if phrase.traits == ("highest",) and (self.subject in self.asides or (self.link and self.link.kind == "with")):
            self._turn_round(piece, "on")
        else:
            self._describe(self._owner(), phrase)

    def _between(self, piece: Piece) -> None:
        anchors = [self._mention(phrase) for phrase in piece.phrases]
        if len(anchors) == 2:
            self._relate(self._owner(), "between", anchors)
        elif anchors[0].noun in ("", self.subject.noun) and not anchors[0].links:
            self._add(self.subject, Link("middle"))
        elif anchors[0].is_one:
            self._relate(self._owner(), "near", anchors)
        else:
            self._relate(self._owner(), "between", anchors * 2)

    def _owner(self) -> Mention:
        """In "the mug on the table by the door", either the mug or the table is by the door."""
        if self.anchor is None or self.before.type == "AND" or self.denying:
            return self.subject
        return self.anchor if self.before.type == "WHICH" or next(self.nestings, False) else self.subject

    def _relate(self, owner: Mention, kind: str, anchors: list[Mention]) -> Link:
        self.link, self.anchor = Link(_PLAIN_KINDS.get(kind, kind), anchors), anchors[-1]
        self._add(owner, self.link)
        return self.link

    def _add(self, owner: Mention, link: Link) -> None:
        link.negated, self.negated = self.negated != self.denying, False
        if link.orders:
            link.rank, self.rank = self.rank, 1
        owner.links.append(link)

    def _mention(self, phrase: Phrase) -> Mention:
        mention = Mention.of(phrase)
        if self._is_room(phrase):
            mention.name, mention.room = "", phrase.name
        elif not mention.noun and phrase.pronoun not in ("anything", "nothing"):
            mention.name = f"{mention.name} {self.target.bare_name}".strip()  # "next to the red one"
        return mention

    def _is_room(self, phrase: Phrase) -> bool:
        return is_room(phrase.name, self.namer)
