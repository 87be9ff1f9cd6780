"""Candidates that are not objects: what a task set has grouped for these very words, and parts that a look found."""

from typing import NamedTuple

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import look_for, plain_phrase
from scenekb.ingest.tasks.task_set import RECORD
from scenekb.ingest.tasks.wording import subject_of
from scenekb.planner.plans.plan import Goal
from scenekb.queries.answers import Match
from scenekb.queries.matches import describe
from scenekb.queries.task_objects import groups_called


class Details(NamedTuple):
    matches: list[Match]  # best first
    replaced: set[str]  # objects that hold one of them, lie in one, or were refuted


def details_for(reader: MapReader, goal: Goal) -> Details:
    phrases = list(dict.fromkeys(map(plain_phrase, [subject_of(goal.wanted)[1], *goal.triggers[:1]])))
    sets = reader.record_keys(RECORD) if goal.count == 1 else ()
    if groups := [match for name in sets for match in groups_called(reader, name, phrases[0])]:
        return Details(groups, {key for match in groups for key in match.objects or ()})
    for look in filter(None, (look_for(phrase, reader.record) for phrase in phrases)):
        parts = [match for match in describe(reader, look.hits) if match.kind == "part"]
        return Details(parts, {*look.refuted, *(part.part_of.id for part in parts if part.part_of)} - look.hits.keys())
    return Details([], set())
