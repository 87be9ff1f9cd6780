"""Phrases that name a part by its whole: "the lid of the jar", "fridge handle"."""

import re
from collections.abc import Sequence

from scenekb.perception.label_lists import part_labels

_OWNED = re.compile(r"(.+?) of (?:the|an?|my|your|this|that) (.+)")


def part_and_whole(phrase: str, labels: Sequence[str]) -> tuple[str, str] | None:
    if owned := _OWNED.fullmatch(phrase):
        return owned[1], owned[2]
    whole, _, part = phrase.rpartition(" ")
    is_part = part in part_labels() and whole.rpartition(" ")[2] in labels and phrase not in labels
    return (part, whole) if is_part else None


def sure_whole(phrase: str, labels: Sequence[str]) -> str | None:
    """Only for a known kind of part, as "one of the chairs" is a chair."""
    named = part_and_whole(phrase, labels)
    return named[1] if named and named[0].split()[-1].removesuffix("s") in part_labels() else None
