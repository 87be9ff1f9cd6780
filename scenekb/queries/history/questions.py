"""Questions about the past, in plain words."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from scenekb.errors import InvalidInput
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer, Match
from scenekb.queries.ask import ask
from scenekb.queries.history.moments import Moment, moment_of, parse_time
from scenekb.queries.history.past import Placed, changes_between, events_of, objects_at
from scenekb.queries.label_matching import label_cosines
from scenekb.queries.labels import Labels

_ALL_KINDS = ("moved", "added", "removed")
_KINDS_BY_WORD = {
    **dict.fromkeys(["changed", "happened", "different"], _ALL_KINDS),
    **dict.fromkeys(["moved"], ("moved",)),
    **dict.fromkeys(["new", "added", "appeared"], ("added", "first_seen")),
    **dict.fromkeys(["gone", "missing", "removed", "disappeared"], ("removed",)),
}
_WHAT_CHANGED = re.compile(
    rf"(?:what(?:'?s)?|has anything|is anything|anything)(?: (?:has|have|is|was|got|been|went))* "
    rf"(?P<word>{'|'.join(_KINDS_BY_WORD)})"
    r"(?: (?:since|after|between|from) (?P<since>.+?)(?: (?:and|until|to) (?P<until>.+))?"
    r"| (?:on |during )?(?P<within>.+))?",
    re.IGNORECASE,
)
_WHERE_WAS = re.compile(r"where (?:was|were) (?P<rest>.+)", re.IGNORECASE)
_LONGEST_TIME_WORDS = 6
_MOST_MATCHES = 100


def ask_about_the_past(reader: MapReader, models: Models, text: str) -> Answer | None:
    """None if the text is no such question."""
    words = " ".join(text.replace("’", "'").split()).rstrip("?.! ")
    if asked := _WHAT_CHANGED.fullmatch(words):
        return _what_changed(reader, asked)
    if (asked := _WHERE_WAS.fullmatch(words)) and (split := _thing_and_time(asked["rest"].split())):
        return _where_was(reader, models, *split)
    return None


def _what_changed(reader: MapReader, asked: re.Match[str]) -> Answer | None:
    since_ns, until_ns = 0, time.time_ns()
    if asked["within"]:
        try:
            since_ns, until_ns = moment_of(reader, asked["within"])
        except InvalidInput:
            return None  # such as "what is missing a leg"
    if asked["since"]:
        since_ns = moment_of(reader, asked["since"]).since_ns
    if asked["until"]:
        until_ns = moment_of(reader, asked["until"]).until_ns
    found = changes_between(reader, since_ns, until_ns)
    changes = [change for change in reversed(found.changes) if change.kind in _KINDS_BY_WORD[asked["word"].lower()]]
    counts = Counter(f"{change.label} {change.kind.replace('_', ' ')}" for change in changes)
    listed = ", ".join(what if count == 1 else f"{what} ({count})" for what, count in counts.most_common(12))
    said = f"{len(changes)} change(s): {listed}." if changes else "No such change was seen."
    if found.unchecked and since_ns:
        said += f" {len(found.unchecked)} object(s) have not been looked at since."
    return _answer(reader, changes, said)


def _thing_and_time(words: list[str]) -> tuple[str, str, Moment] | None:
    for start in range(max(1, len(words) - _LONGEST_TIME_WORDS), len(words)):
        if moment := parse_time(when := " ".join(words[start:])):
            return " ".join(words[:start]), when, moment
    return None


def _where_was(reader: MapReader, models: Models, thing: str, when: str, moment: Moment) -> Answer:
    present = ask(reader, models, thing)
    gone = [event for event in events_of(reader) if event.kind == "removed"]
    noun = (present.query or {}).get("find", {}).get("description") or thing
    named = Labels([event.label for event in gone]).named_by(noun, lambda text: label_cosines(reader, models, text))
    ids = [match.id for match in present.matches] + [event.object_id for event in gone if event.label in named]
    placed = sorted(objects_at(reader, moment.until_ns, ids), key=lambda found: ids.index(found.id))
    if not placed:
        return _answer(reader, [], f"The map knew of nothing like {thing!r} {when}.")
    x, y, z = Box(placed[0].box.min, placed[0].box.max).center
    answer = _answer(reader, placed, f"The {placed[0].label} was at ({x:.2f}, {y:.2f}, {z:.2f}) {when}.")
    return answer.model_copy(update={"unused": present.unused})


def _answer(reader: MapReader, things: Sequence[Placed], text: str) -> Answer:
    matches = [Match(id=thing.id, label=thing.label, score=1.0, box=thing.box) for thing in things[:_MOST_MATCHES]]
    return Answer(status="found" if matches else "not_found", matches=matches, text=text, revision=reader.revision)
