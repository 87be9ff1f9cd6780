"""A typed query in words, for the text of an answer."""

import re
from collections.abc import Iterable
from typing import get_args

from inflection import ordinalize, pluralize

from scenekb.queries.nouns import singular
from scenekb.queries.typed.language import Condition, Superlative, Thing
from scenekb.queries.typed.traits import COMPARISONS

_WORDS = {
    "supports": "supporting", "contains": "containing", "far": "far from", "closest": "closest to",
    "farthest": "farthest from", "left": "left of", "right": "right of", "front": "in front of",
    "middle": "in the middle", "loneliest": "by itself", "in_corner": "in a corner",
    "in_room_center": "in the middle of the room", "on_floor": "on the floor", "from": "on or in",
} | {kind: f"{kind} than" for kind in COMPARISONS}  # fmt: skip
_ADJECTIVES = set(get_args(Superlative)) - {"loneliest"}


def listed(items: Iterable[str], joint: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def quoted(items: Iterable[str]) -> str:
    return listed(f"“{item}”" for item in items)


def counted(count: int, noun: str) -> str:
    first, *rest = re.split("(?= (?:of|with) )", noun, maxsplit=1)
    *before, last = first.split(" ")
    return " ".join([str(count), *before, singular(last) if count == 1 else pluralize(last)]) + "".join(rest)


def name_words(thing: Thing) -> str:
    names = listed([thing.description or thing.id or thing.layer.removesuffix("s"), *thing.alternatives], "or")
    return f"{names} for “{thing.use}”" if thing.use else names


def room_words(name: str, inside: bool) -> str:
    return f"{'in' if inside else 'outside'} the {name}"


def storey_words(floor: int) -> str:
    if floor == -1:
        return "on the top floor"
    return f"on the {ordinalize(floor + 1)} floor" if floor >= 0 else f"on the {ordinalize(-floor)} floor from the top"


def place_words(thing: Thing) -> list[str]:
    rooms = [room_words(name, inside) for name, inside in ((thing.room, True), (thing.not_room, False)) if name]
    return rooms if thing.floor is None else [*rooms, storey_words(thing.floor)]


def condition_words(condition: Condition) -> str:
    kind = f"within {condition.within_m:g} m of" if condition.within_m else _WORDS.get(condition.kind, condition.kind)
    anchors = " and ".join(f"the {thing_words(anchor)}" for anchor in condition.to)
    rank = f"{ordinalize(condition.rank)} " * (condition.rank > 1)
    return f"{'not ' * condition.negated}{rank}{kind} {anchors}".strip()


def thing_words(thing: Thing) -> str:
    before = [one for one in thing.where if one.kind in _ADJECTIVES and not one.negated and one.rank == 1]
    after = ", ".join([*place_words(thing), *(condition_words(one) for one in thing.where if one not in before)])
    return " ".join(filter(None, [*(one.kind for one in before), thing.state, name_words(thing), after]))
