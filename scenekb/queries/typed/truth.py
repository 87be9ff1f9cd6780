"""Yes, no, or that the map cannot tell."""

import numpy as np

from scenekb.geometry.arrays import Ints
from scenekb.ingest.relations.degrees import HOLDS
from scenekb.queries.nouns import is_plural
from scenekb.queries.typed.language import Query, Thing
from scenekb.queries.typed.ranking import Ranking
from scenekb.queries.typed.wording import condition_words, place_words

_NOTHING = np.zeros(0, int)


def truth_of(ranking: Ranking, query: Query, is_checked: bool) -> tuple[bool | None, Ints]:
    """With the positions in the ranking of the things that show it. A near miss or a doubtful object shows neither."""
    if query.answer == "exists":
        if is_checked and (shown := ranking.holds & ranking.sure).any():
            return True, np.flatnonzero(shown)
        is_ruled_out = ranking.absent or (ranking.is_refuted.all() and (is_checked or not len(ranking.rows)))
        return False if is_ruled_out else None, _NOTHING
    if not is_checked or ranking.absent:
        return None, _NOTHING
    claim = _claim(query.find)
    others = [degrees >= HOLDS for words, degrees in ranking.degrees.items() if words != claim]
    subjects = np.logical_and.reduce([ranking.labelled, *others])
    true, false = subjects & ranking.holds & ranking.sure, subjects & ranking.is_refuted & ranking.sure
    if query.answer == "every" and false.any():
        return False, np.flatnonzero(false)
    # One chair by the window bears out "the chair by the window", but one shut door does not tell which door was meant.
    needs_all = query.answer == "every" or query.find.state or is_plural(query.find.description or "")
    if true.any() and (not needs_all or (true == subjects).all()):
        return True, np.flatnonzero(true)
    if not subjects.any():  # "is the mug on the table by the door?" may fail at either condition
        subjects, false = ranking.labelled, ranking.is_refuted & ranking.sure
    is_false = false.any() and ranking.is_refuted[subjects].all()
    return (False, np.flatnonzero(false)) if is_false else (None, _NOTHING)


def _claim(thing: Thing) -> str | None:
    """What is asked of the thing, where the rest says which thing is meant."""
    said = [*place_words(thing), *map(condition_words, thing.where), *filter(None, [thing.state])]
    return said[-1] if said else None
