"""From a ranking to a verdict: found, a guess, or not found, and the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scenekb.geometry.arrays import Bools, Ints
from scenekb.ingest.relations.degrees import HOLDS
from scenekb.queries.answers import Status
from scenekb.queries.typed.evaluation import HELD, Evaluation
from scenekb.queries.typed.language import ABOUT_ONE, YES_OR_NO, Query
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.ranking import SURE, Ranking
from scenekb.queries.typed.rooms import rank_spaces
from scenekb.queries.typed.truth import truth_of
from scenekb.queries.typed.wording import condition_words

_FAILS = 0.05  # below this a condition is plainly false; up to HOLDS it is a near miss
_FAILS_UNNAMED = 0.2  # something or other is always close to an empty table


@dataclass(frozen=True)
class Outcome:
    status: Status
    scores: dict[str, float] = field(default_factory=dict)  # by id, best first
    count: int = 0  # of the things that meet every condition
    at_most: int = 0  # with those that nearly do, or that only look the part
    yes: bool | None = None
    sure: frozenset[str] = frozenset()  # the listed things that meet every condition, and that the map is sure of
    rivals: int = 1  # that fit as well as the first, where one thing was asked for
    unchecked: tuple[str, ...] = ()  # what the map could neither confirm nor deny
    unmet: tuple[str, ...] = ()  # what is not true of the best thing
    absent: tuple[str, ...] = ()  # the names of landmarks that the map lacks
    doubts: tuple[str, ...] = ()  # sentences
    exists: bool = True  # whether anything fits the description, conditions aside
    weight: float = 0.0  # of the best thing, for comparing readings of one sentence


def outcome_of(namer: Namer, query: Query) -> Outcome:
    evaluation = Evaluation(namer, query.viewpoint)
    if query.find.layer == "objects":
        ranking, ids = evaluation.rank(query.find), namer.scene.ids
    else:
        ranking, ids = rank_spaces(evaluation, query.find)
    outcome = _chosen(evaluation, ranking, ids, query) if len(ranking.rows) else Outcome("not_found", exists=False)
    if not outcome.count and evaluation.unseen:
        outcome = replace(
            outcome, status="ambiguous", doubts=tuple(dict.fromkeys([*evaluation.unseen, *outcome.doubts]))
        )
    return _decided(evaluation, ranking, ids, query, outcome) if query.answer in YES_OR_NO else outcome


def _chosen(evaluation: Evaluation, ranking: Ranking, ids: Sequence[str], query: Query) -> Outcome:
    order, holds = np.argsort(-ranking.weights, kind="stable"), ranking.holds & (ranking.scores >= HOLDS)
    counted = holds & ranking.labelled if (holds & ranking.labelled).any() else holds
    possible = holds | (~ranking.is_refuted & (not ranking.absent))
    if query.answer == "count":
        listed = np.r_[order[counted[order]], order[(possible & ~counted)[order]]]
    else:
        listed = _worth_listing(ranking, order, holds[order], query, evaluation.may_lack_landmark)
    best = listed[0] if len(listed) else order[0]
    outcome = Outcome(
        "not_found",
        unchecked=tuple(dict.fromkeys(evaluation.unchecked)),
        unmet=(*ranking.absent, *(words for words, degrees in ranking.degrees.items() if degrees[best] < HOLDS)),
        absent=tuple(dict.fromkeys(ranking.absent.values())),
        weight=float(ranking.weights.max()),
    )
    if not len(listed):
        return outcome
    as_good = (ranking.evidence >= HOLDS * ranking.evidence[best]) & ranking.labelled
    as_good &= ranking.chances >= HOLDS * ranking.chances[best]
    rivals = len({best, *listed[as_good[listed]]}) if query.answer in ABOUT_ONE else 1
    is_sure = bool(ranking.sure[best])
    if query.answer == "count":
        is_sure = ranking.is_complete and (counted == possible).all() and ranking.chances[counted].prod() >= SURE
    doubts = tuple(dict.fromkeys(evaluation.doubts))
    listed = listed[: query.limit]
    scores = np.minimum.accumulate((ranking.scores * ranking.fits)[listed])
    return replace(
        outcome,
        status="found"
        if is_sure and rivals == 1 and not (outcome.unchecked or outcome.unmet or doubts)
        else "ambiguous",
        scores={ids[row]: float(score) for row, score in zip(ranking.rows[listed], scores, strict=True)},
        count=int(counted.sum()),
        at_most=int(possible.sum()),
        sure=frozenset(ids[row] for row in ranking.rows[listed[(holds & ranking.sure)[listed]]]),
        rivals=rivals,
        doubts=doubts,
    )


def _worth_listing(ranking: Ranking, order: Ints, holds: Bools, query: Query, may_lack_landmark: bool) -> Ints:
    """Those that fit; and near misses, where nothing fits or the one thing asked for is likelier a near miss."""
    is_named = bool(query.find.description or query.find.use or query.find.id)
    guesses = query.best_effort and is_named
    # A small landmark may have been missed, but what carried the thing would have been seen with it.
    carriers = {condition_words(one) for one in query.find.where if one.kind in HELD}
    degrees = [degrees[order[0]] for degrees in ranking.degrees.values()]
    degrees += [HOLDS * (guesses and words not in carriers) for words in ranking.absent]
    degrees += [HOLDS] * (guesses and may_lack_landmark)
    if (max if guesses else min)(degrees, default=1) < (_FAILS if is_named else _FAILS_UNNAMED):
        return order[holds]
    if holds.any():
        return order[holds | ((order == order[0]) & guesses)]
    return order[ranking.weights[order] >= HOLDS * ranking.weights.max()]


def _decided(evaluation: Evaluation, ranking: Ranking, ids: Sequence[str], query: Query, outcome: Outcome) -> Outcome:
    """The matches are the evidence: what bears a yes out, or the things of which the answer is no."""
    yes, evidence = truth_of(ranking, query, is_checked=not (evaluation.unchecked or evaluation.doubts))
    if yes is None or (yes is False and (evaluation.unseen or evaluation.may_lack_landmark)):
        lacks_subject = outcome.status == "not_found" and not outcome.exists
        return replace(outcome, status="not_found" if lacks_subject else "ambiguous")
    listed = evidence[np.argsort(-ranking.weights[evidence], kind="stable")][: query.limit]
    scores = {ids[ranking.rows[at]]: float(ranking.scores[at]) for at in listed}
    unmet = [words for words, refuted in ranking.refuted.items() if refuted[listed[:1]].any()]
    status: Status = "found" if scores else "not_found"
    return replace(
        outcome, status=status, yes=yes, scores=scores, sure=frozenset(scores), unmet=tuple(unmet), unchecked=()
    )
