"""From a ranking to a verdict: found, a guess, or not found, and the reasons."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from scenekb.geometry.arrays import Bools, Ints
from scenekb.ingest.relations.degrees import HOLDS
from scenekb.queries.typed.evaluation import Evaluation
from scenekb.queries.typed.language import Query
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.ranking import Ranking
from scenekb.queries.typed.wording import name_words

_FAILS = 0.05  # below this a condition is plainly false; up to HOLDS it is a near miss
_FAILS_UNNAMED = 0.2  # something or other is always close to an empty table


@dataclass(frozen=True)
class Outcome:
    status: Literal["found", "ambiguous", "not_found"]
    scores: dict[str, float] = field(default_factory=dict)  # by id, best first
    count: int = 0  # of the objects that meet every condition
    unchecked: tuple[str, ...] = ()  # what the map could neither confirm nor deny
    unmet: tuple[str, ...] = ()  # what is not true of the best object
    weight: float = 0.0  # of the best object, for comparing readings of one sentence


def outcome_of(namer: Namer, query: Query) -> Outcome:
    evaluation = Evaluation(namer, query.viewpoint)
    ranking = evaluation.rank(query.find)
    if not len(ranking.rows):
        return Outcome("not_found", unmet=(f"no {name_words(query.find)} in the map",))
    unchecked, weight = tuple(dict.fromkeys(evaluation.unchecked)), float(ranking.weights.max())
    order, fits = np.argsort(-ranking.weights, kind="stable"), ranking.fits
    holds = (np.minimum(fits, ranking.scores)[order] >= HOLDS) & (not ranking.absent)
    listed = order[holds] if query.answer == "count" else _worth_listing(ranking, order, holds, query)
    best = listed[0] if len(listed) else order[0]
    unmet = (*ranking.absent, *(words for words, degrees in ranking.degrees.items() if degrees[best] < HOLDS))
    if not len(listed):
        return Outcome("not_found", unchecked=unchecked, unmet=unmet, weight=weight)
    rivals = np.count_nonzero(ranking.weights[listed] >= HOLDS * ranking.weights[best]) if query.answer == "one" else 1
    listed = listed[: query.limit]
    scores = np.minimum.accumulate((ranking.scores * fits)[listed])
    by_id = {namer.scene.ids[row]: float(score) for row, score in zip(ranking.rows[listed], scores, strict=True)}
    sure = rivals == 1 and not unchecked and not unmet
    return Outcome("found" if sure else "ambiguous", by_id, int(holds.sum()), unchecked, unmet, weight)


def _worth_listing(ranking: Ranking, order: Ints, holds: Bools, query: Query) -> Ints:
    """Those that fit; and near misses, where nothing fits or the one thing asked for is likelier a near miss."""
    degrees = [degrees[order[0]] for degrees in ranking.degrees.values()] + [0.0] * len(ranking.absent)
    is_named = bool(query.find.description or query.find.use or query.find.id)
    enough = max(degrees, default=1) if query.best_effort and is_named else min(degrees, default=1)
    if enough < (_FAILS if is_named else _FAILS_UNNAMED):
        return order[holds]
    if holds.any():
        return order[holds | ((order == order[0]) & query.best_effort & is_named)]
    return order[ranking.weights[order] >= HOLDS * ranking.weights.max()]
