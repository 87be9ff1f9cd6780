"""Candidates that are several objects at once: what a task set has grouped for these very words."""

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import plain_phrase
from scenekb.ingest.tasks.task_set import RECORD
from scenekb.ingest.tasks.wording import subject_of
from scenekb.planner.plans.plan import Goal
from scenekb.queries.answers import Match
from scenekb.queries.task_objects import groups_called


def groups_for(reader: MapReader, goal: Goal) -> list[Match]:
    """Best first."""
    sets, subject = reader.record_keys(RECORD) if goal.count == 1 else (), plain_phrase(subject_of(goal.wanted)[1])
    return [match for name in sets for match in groups_called(reader, name, subject)]
