"""Which earlier body, or segment, each new one continues."""

from collections.abc import Callable

import numpy as np

from scenekb.geometry.arrays import Ints

_OF_OLD, _OF_NEW = 0.4, 0.2  # the least shares of each that they have in common
_OF_ENDED = 0.25


def overlaps(a: Ints, b: Ints) -> list[tuple[int, int, int]]:
    """The count of each pair of labels, neither negative, that occurs. The commonest comes first."""
    both = (a >= 0) & (b >= 0)
    codes, counts = np.unique((a[both].astype(np.int64) << 32) + b[both], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return [
        (n, code >> 32, code & 0xFFFFFFFF)
        for n, code in zip(counts[order].tolist(), codes[order].tolist(), strict=True)
    ]


def numbered(labels: Ints, before: Ints, new_number: Callable[[], int], fixed: dict[int, int]) -> Ints:
    """For each surfel, the number of its group in `labels`, or 0. `fixed` gives some groups theirs.

    A number passes only to a group that is much the same, so a keyboard's never goes to the desk that swallowed it.
    """
    numbers, taken = dict(fixed), set(fixed.values())
    sizes, had = np.bincount(labels + 1)[1:], _counts(before)
    for shared, label, number in overlaps(labels, np.where(before > 0, before, -1)):
        is_same = shared > _OF_OLD * had[number] and shared > _OF_NEW * sizes[label]
        if is_same and label not in numbers and number not in taken:
            numbers[label] = number
            taken.add(number)
    table = [numbers.get(label) or (new_number() if size else 0) for label, size in enumerate(sizes.tolist())]
    return np.array([*table, 0], np.int32)[labels]


def kept_from_swallowing(labels: Ints, before: Ints, fixed: dict[int, int]) -> tuple[Ints, dict[int, int]]:
    """A held body that was grouped with a larger body gets a group of its own, and that one keeps its number."""
    labels, fixed, had = labels.copy(), dict(fixed), _counts(before)
    for shared, label, number in overlaps(labels, np.where(before > 0, before, -1)):
        if (held := fixed.get(label, number)) != number and shared > had[held]:
            fixed[own := int(labels.max()) + 1] = fixed.pop(label)
            labels[before == held] = own
    return labels, fixed


def heirs(before: Ints, after: Ints) -> dict[int, int]:
    """For each earlier number, the one that has most of its surfels now, if any has many."""
    had, found = _counts(before), dict[int, int]()
    for shared, old, new in overlaps(np.where(before > 0, before, -1), np.where(after > 0, after, -1)):
        if shared > _OF_ENDED * had[old]:
            found.setdefault(old, new)
    return found


def _counts(numbers: Ints) -> dict[int, int]:
    return dict(zip(*(part.tolist() for part in np.unique(numbers[numbers > 0], return_counts=True)), strict=True))
