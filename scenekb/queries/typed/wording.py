"""A typed query in words, for the text of an answer."""

from typing import get_args

from inflection import ordinalize

from scenekb.queries.typed.language import Condition, Superlative, Thing

_WORDS = {
    "supports": "supporting", "contains": "containing", "far": "far from", "closest": "closest to",
    "farthest": "farthest from", "left": "left of", "right": "right of", "front": "in front of",
    "middle": "in the middle", "loneliest": "by itself", "in_corner": "in a corner",
    "in_room_center": "in the middle of the room", "on_floor": "on the floor",
}  # fmt: skip
_ADJECTIVES = set(get_args(Superlative)) - {"loneliest"}


def name_words(thing: Thing) -> str:
    use = thing.use and f"(use: {thing.use})"
    return " ".join(filter(None, [thing.description or thing.id or "object", use]))


def place_words(thing: Thing) -> list[str]:
    floor = thing.floor is not None and f"on storey {thing.floor}"
    return [
        w
        for w in (thing.room and f"in the {thing.room}", thing.not_room and f"outside the {thing.not_room}", floor)
        if w
    ]


def condition_words(condition: Condition) -> str:
    kind = f"within {condition.within_m:g} m of" if condition.within_m else _WORDS.get(condition.kind, condition.kind)
    anchors = " and ".join(f"the {thing_words(anchor)}" for anchor in condition.to)
    rank = f"{ordinalize(condition.rank)} " * (condition.rank > 1)
    return f"{'not ' * condition.negated}{rank}{kind} {anchors}".strip()


def thing_words(thing: Thing) -> str:
    before = [one for one in thing.where if one.kind in _ADJECTIVES and not one.negated and one.rank == 1]
    after = ", ".join([*place_words(thing), *(condition_words(one) for one in thing.where if one not in before)])
    return " ".join([*(one.kind for one in before), name_words(thing), after]).strip()
