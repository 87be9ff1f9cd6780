"""A group in a line of text, of bounded length however much it holds."""

from collections import Counter
from collections.abc import Iterable
from textwrap import shorten

_LABELS_PER_LIST = 8
_LABEL_LENGTH = 40


def _short(label: str) -> str:
    return label if len(label) <= _LABEL_LENGTH else shorten(label, _LABEL_LENGTH, placeholder="…")


def _listed(labels: Iterable[str]) -> str:
    counts = list(Counter(labels).items())
    named = [_short(label) + (f" x{count}" if count > 1 else "") for label, count in counts[:_LABELS_PER_LIST]]
    rest = sum(count for _, count in counts[_LABELS_PER_LIST:])
    return ", ".join(named) + (f" and {rest} more" if rest else "")


def describe(center: str, held: list[str], nearby: list[str]) -> str:
    """Such as "table; holds: book x3, mug x2; nearby: chair x2". Labels come largest first."""
    lists = [f"; {heading}: {_listed(labels)}" for heading, labels in (("holds", held), ("nearby", nearby)) if labels]
    return _short(center) + "".join(lists)
