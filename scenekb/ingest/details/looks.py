"""What a closer look for one phrase came to. It is kept, so that the same look is never paid for twice."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

LOOK = "look"  # the kind of its record, by phrase


class Look(NamedTuple):
    views: str  # stands for the views that were searched
    hits: dict[str, float]  # objects and parts, best first, each with the chance that it is the thing
    refuted: list[str]  # objects that seemed to be it, and are not
    likeliest: str | None = None  # of the objects that match anyway


def plain_phrase(text: str) -> str:
    return re.sub(r"^(?:an?|the|my) ", "", " ".join(text.casefold().split()))


def look_for(text: str, record: Callable[[str, str], Any]) -> Look | None:
    found = record(LOOK, plain_phrase(text))
    return found and Look(*found)
