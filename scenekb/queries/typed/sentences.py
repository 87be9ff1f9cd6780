"""An answer in plain sentences."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from scenekb.geometry.box import Box
from scenekb.queries.answers import Gone, Match
from scenekb.queries.matches import whereabouts
from scenekb.queries.nouns import is_plural
from scenekb.queries.typed.language import YES_OR_NO, Query
from scenekb.queries.typed.measures import Shape
from scenekb.queries.typed.naming import ANYTHING
from scenekb.queries.typed.outcome import Outcome
from scenekb.queries.typed.scene import Scene
from scenekb.queries.typed.wording import (
    condition_words,
    counted,
    listed,
    name_words,
    place_words,
    quoted,
    storey_words,
    thing_words,
)

_NAMED = 3
_KINDS_NAMED = 8
_SIZES = {
    "height": "tall",
    "width": "wide",
    "length": "long",
    "depth": "deep",
    "elevation": "above the floor at its top",
}


def verdict(query: Query, outcome: Outcome, matches: list[Match]) -> str:
    if query.answer in YES_OR_NO:
        return _yes_or_no(query, outcome, matches)
    if not matches:
        return _none(query, outcome)
    if query.answer == "count":
        perhaps = f", and perhaps {outcome.at_most}" * (outcome.at_most > outcome.count)
        return f"{_count(query, outcome)}{perhaps}: {_some(matches, outcome.at_most)}."
    if outcome.unmet or matches[0].id not in outcome.sure:
        return f"The best guess is {located(matches[0])}."
    if outcome.rivals > 1:
        return f"{outcome.rivals} things fit “{thing_words(query.find)}”: {_some(matches, outcome.rivals)}."
    if outcome.count == 1 or query.answer not in ("all", "source"):
        return _is_at(matches[0])
    return f"{_count(query, outcome)}: {_some(matches, outcome.count)}."


def reasons(query: Query, outcome: Outcome, matches: list[Match], not_understood: Sequence[str]) -> list[str]:
    said = doubts_of(outcome if matches and outcome.yes is None else replace(outcome, unmet=()))
    if matches and query.answer != "count":
        said += ["The map is not sure of it."] * (matches[0].id not in outcome.sure and not (said or not_understood))
        said += [f"{outcome.rivals} things fit the description."] * (outcome.rivals > 1 and query.answer != "one")
    return [*said, unknown_words(not_understood)] if not_understood else said


def doubts_of(outcome: Outcome) -> list[str]:
    said = [f"The map has no {name}." for name in outcome.absent]
    if outcome.unmet and not outcome.absent:
        said.append(f"It may not be {listed(outcome.unmet, 'or')}.")
    if outcome.unchecked:
        said.append(f"The map cannot confirm {quoted(outcome.unchecked)}.")
    return [*said, *outcome.doubts]


def unknown_words(words: Sequence[str]) -> str:
    return f"{quoted(words)} {'was' if len(words) == 1 else 'were'} not understood."


def elsewhere(gone: list[Gone], keepers: list[Match], searched: Scene | None) -> list[str]:
    said = []
    for each in gone[:1]:
        x, y, z = Box(each.box.min, each.box.max).center
        said += [f"The {each.label} ({each.id}) was last at ({x:.2f}, {y:.2f}, {z:.2f}), and had gone by {each.time}."]
    said += [f"It may be kept at {located(each)}." for each in keepers[:1]]
    if searched and searched.rooms and not said:
        kinds = Counter(room.label for room in searched.rooms)
        named = [counted(count, label) if count > 1 else f"the {label}" for label, count in kinds.items()]
        covered = listed(named) if len(kinds) <= _KINDS_NAMED else counted(len(searched.rooms), "room")
        said.append(f"The map covers {covered}, but not the insides of closed things.")
    return said


def storey(scene: Scene, matches: list[Match]) -> list[str]:
    room = matches[0].room or matches[0] if matches and len(scene.floors) > 1 else None
    floors = [each.floor for each in scene.rooms if each.id == room.id] if room else []
    return [f"The {room.label} is {storey_words(floor)}." for floor in floors if room and floor is not None]


def size(match: Match, shape: Shape | None, kind: str) -> str:
    if not shape or (size_m := shape.size_m(kind)) is None:
        return f"The map cannot tell that of {_named(match)}."
    if kind in _SIZES:
        return f"{_subject(match)} {size_m:.2f} m {_SIZES[kind]}."
    rest = f"{shape.footprint.area:.1f} m² in area" if shape.height_m is None else f"{shape.height_m:.2f} m tall"
    return f"{_subject(match)} {shape.sides_m[1]:.2f} m by {shape.sides_m[0]:.2f} m, and {rest}."


def color(match: Match, name: str | None) -> str:
    return f"{_subject(match)} {name}." if name else f"The map cannot tell the colour of {_named(match)}."


def distance(start: Match, end: Match, gap_m: float) -> str:
    return f"{_subject(start)} {gap_m:.2f} m from {_named(end)}, between their nearest points."


def located(match: Match) -> str:
    return f"{_named(match)} {whereabouts(match)}"


def _yes_or_no(query: Query, outcome: Outcome, matches: list[Match]) -> str:
    find = query.find
    if outcome.yes is None:
        evidence = _is_at(matches[0]) if matches else "" if outcome.exists else _none(query, outcome)
        return f"The map cannot tell. {evidence}".strip()
    if not matches:
        return f"No. {_none(query, outcome)}".strip()
    if not outcome.yes:
        return f"No. {_capital(located(matches[0]))} {_is(matches[0])} not {listed(outcome.unmet, 'or')}."
    claims = [*filter(None, [find.state]), *map(condition_words, find.where), *place_words(find)]
    if query.answer == "every" and claims:
        return (
            f"Yes. {_capital(_some(matches, outcome.count))} {'is' if len(matches) == 1 else 'are'} {listed(claims)}."
        )
    if any(other.alternatives for one in find.where for other in one.to):  # "on the chair or the desk?"
        claims = []
    return f"Yes. {_subject(matches[0])} {listed(claims)}." if claims else f"Yes. {_is_at(matches[0])}"


def _none(query: Query, outcome: Outcome) -> str:
    if outcome.absent:
        return ""  # the reasons say what the map lacks
    wanted = thing_words(query.find) if outcome.exists else name_words(query.find)
    none = re.sub(f"^no {ANYTHING}(?= |$)", "nothing", f"no {wanted}")
    return f"The map {'has' if outcome.status == 'not_found' else 'shows'} {none}."


def _count(query: Query, outcome: Outcome) -> str:
    find = query.find
    noun = counted(outcome.count, find.description or find.layer.removesuffix("s"))
    wanted = thing_words(find.model_copy(update={"description": noun}))
    if find.alternatives or find.use or not wanted.startswith(noun):
        wanted = f"{counted(outcome.count, 'match')} for “{find.use or thing_words(find)}”"
    return f"The map has {wanted}"


def _some(matches: list[Match], total: int) -> str:
    named = [located(match) for match in matches[: min(total, _NAMED) or _NAMED]]
    return listed([*named, f"{total - _NAMED} more"] if total > _NAMED <= len(matches) else named)


def _is_at(match: Match) -> str:
    return f"{_subject(match)} {whereabouts(match)}."


def _subject(match: Match) -> str:
    return f"{_capital(_named(match))} {_is(match)}"


def _is(match: Match) -> str:
    return "are" if is_plural(match.label) else "is"


def _named(match: Match) -> str:
    return f"{'the ' * (match.kind != 'floor')}{match.label} ({match.id})"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
