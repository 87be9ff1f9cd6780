"""Things that perception may have given another name than the speaker's."""

from collections.abc import Collection
from functools import cache

from scenekb.perception.label_lists import alike_labels
from scenekb.queries.labels import Labels


def labels_alike(phrase: str, labels: Collection[str]) -> list[str]:
    """Of `labels`, those that people use for the same things as the phrase: a desk is often "the table"."""
    families, index = _families()
    named = index.named_by(phrase, lambda _: {})
    alike = {label for family in families if not family.isdisjoint(named) for label in family}
    return [label for label in sorted(alike) if label in labels]


@cache
def _families() -> tuple[list[frozenset[str]], Labels]:
    families = list(map(frozenset, alike_labels()))
    return families, Labels(frozenset().union(*families))
