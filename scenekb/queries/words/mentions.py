"""A thing as a sentence builds it up, before it is frozen into a typed query."""

from dataclasses import dataclass, field

from scenekb.queries.nouns import is_plural, name_of, nouns, singular
from scenekb.queries.typed.language import ORDERINGS, Condition, Thing
from scenekb.queries.typed.naming import ANYTHING, Namer
from scenekb.queries.words.pieces import Phrase


@dataclass(eq=False)
class Link:
    kind: str
    anchors: list["Mention"] = field(default_factory=list)
    negated: bool = False
    rank: int = 1
    within_m: float | None = None
    had: bool = False  # said as "with a bag" or "has a bag on it"
    owns: bool = False  # said as "of the door"

    @property
    def orders(self) -> bool:
        return self.kind in ORDERINGS

    def condition(self) -> Condition:
        to = [anchor.thing() for anchor in self.anchors]
        fields = {"kind": self.kind, "to": to, "negated": self.negated, "rank": self.rank, "within_m": self.within_m}
        return Condition.model_validate(fields)


@dataclass(eq=False)
class Mention:
    name: str = ""
    text: str = ""
    pronoun: str | None = None
    determiners: frozenset[str] = frozenset()
    use: str | None = None
    room: str | None = None
    not_room: str | None = None
    floor: int | None = None
    links: list[Link] = field(default_factory=list)
    alternatives: tuple[str, ...] = ()

    @classmethod
    def of(cls, phrase: Phrase) -> "Mention":
        links = [Link(trait) for trait in phrase.traits]
        return cls(
            phrase.name, phrase.text, phrase.pronoun, phrase.determiners, links=links, alternatives=phrase.alternatives
        )

    @property
    def bare_name(self) -> str:
        """Without the words for how it looks. An orange is a thing, but "the orange one" is not."""
        words = self.name.split()
        is_thing = words and words[-1] in nouns().things_too and not self.pronoun
        return " ".join([word for word in words if word not in nouns().looks] + words[-1:] * bool(is_thing))

    @property
    def noun(self) -> str:
        return "".join(name_of(self.bare_name)[-1:])

    @property
    def has_looks(self) -> bool:
        return self.name != self.bare_name

    @property
    def is_said(self) -> bool:
        return bool(self.name or self.use or self.pronoun == "anything")

    @property
    def is_one(self) -> bool:
        return bool(self.name) and not is_plural(self.name) and not self.determiners & {"a", "all", "number"}

    def take_name(self, phrase: Phrase) -> None:
        """A thing may be described twice: "the chair by the door is the red one"."""
        if not self.noun:
            self.determiners, self.pronoun = (
                phrase.determiners,
                phrase.pronoun if not self.pronoun or phrase.name else self.pronoun,
            )
        self.alternatives = self.alternatives or phrase.alternatives
        known = set(map(singular, self.name.split()))
        new = [word for word in phrase.name.split() if singular(word) not in known]
        self.name = " ".join([*new, self.name] if self.noun else [self.name, *new]).strip()

    def qualify(self, phrase: Phrase) -> None:
        """What follows "of": "a cup of tea", "the taller of the two"."""
        other = Mention.of(phrase)
        if not self.noun or other.noun in ("", self.noun):
            self.take_name(phrase)
            self.links += other.links
        elif phrase.determiners & {"the", "this"}:
            self.links.append(Link("near", [other], owns=True))
        else:
            self.name += f" of {phrase.name}"

    def place_in(self, room: str, negated: bool) -> None:
        if negated:
            self.not_room = room
        else:
            self.room = room

    def settle(self, namer: Namer) -> None:
        """Decides, by what the map holds, whether a word names a room, another object, or how this thing looks."""
        whole = next((link for link in self.links if link.owns), None)
        if whole and self.noun in nouns().parts and not namer.is_label(self.name):
            self.links.remove(whole)  # "the handle of the door" is the door handle
            self.name, self.links = f"{whole.anchors[0].name} {self.name}", self.links + whole.anchors[0].links
        words, scene = self.name.split(), namer.scene
        for length in (2, 1) if not self.room and not scene.labels.spelled(name_of(self.name)) else ():
            if len(words) >= length and scene.room_labels.spelled(name_of(" ".join(words[:length]))):
                self.room, self.name = " ".join(words[:length]), " ".join(words[length:])  # "the kitchen table"
                break
        for link in list(self.links):
            had = link.anchors[0].name if link.had and not link.negated and self.noun else ""
            if had and not link.anchors[0].links and namer.is_feature(had, self.name):
                self.name += f" with {had}"
                self.links.remove(link)
            for anchor in link.anchors:
                anchor.settle(namer)

    def thing(self) -> Thing:
        return Thing(
            description=(self.name if self.noun or not self.name else f"{self.name} {ANYTHING}") or None,
            alternatives=self.alternatives,
            use=self.use or None,
            room=self.room,
            not_room=self.not_room,
            floor=self.floor,
            where=tuple(dict.fromkeys(link.condition() for link in self.links)),
        )
