"""Reads and searches a task set's task objects."""

from collections import defaultdict

import numpy as np
from pydantic import BaseModel

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import plain_phrase
from scenekb.ingest.tasks.grouping import store_kind
from scenekb.ingest.tasks.task_set import RECORD, TaskSet, no_such_set
from scenekb.ingest.tasks.wording import subject_of
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer, BoxJson, Match
from scenekb.queries.appearance_matching import margins_above
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.matching import best_first, match_objects, scored
from scenekb.scene.graph import NodeKind, Properties


class TaskSetSummary(BaseModel):
    name: str
    tasks: list[str]
    task_objects: int
    regions: int
    revision: int


def read_task_set(reader: MapReader, name: str) -> TaskSet:
    if record := reader.record(RECORD, name):
        return TaskSet(**record)
    raise no_such_set(name)


def nodes_of(reader: MapReader, kind: NodeKind, task_set: str) -> dict[str, Properties]:
    return reader.cached((kind, task_set), lambda: reader.nodes(kind, reader.records(store_kind(kind, task_set))))


def list_task_sets(reader: MapReader) -> list[TaskSetSummary]:
    return [summary_of(reader, name, record["tasks"]) for name, record in reader.records(RECORD).items()]


def summary_of(reader: MapReader, name: str, tasks: list[str]) -> TaskSetSummary:
    task_objects, regions = len(nodes_of(reader, "TaskObject", name)), len(nodes_of(reader, "Region", name))
    return TaskSetSummary(name=name, tasks=tasks, task_objects=task_objects, regions=regions, revision=reader.revision)


def find_task_objects(reader: MapReader, models: Models, text: str, task_set: str, limit: int) -> Answer:
    read_task_set(reader, task_set)
    nodes = nodes_of(reader, "TaskObject", task_set)
    scores = _scores(reader, models, text, task_set, nodes)
    # The largest of equals is the thing, and the others are scraps of it.
    ranks = {key: (-scores[key], -nodes[key]["member_count"], key) for key in scores.keys() & nodes.keys()}
    best = sorted(ranks, key=ranks.__getitem__)[:limit]
    if not (matches := _matches(reader, nodes, {key: scores[key] for key in best})):
        said = f"Nothing that matters to the tasks of {task_set!r} matches {text!r}."
        return Answer(status="not_found", text=said, revision=reader.revision)
    said = f"The best match is the {matches[0].label} {whereabouts(matches[0])}."
    return Answer(status="found", matches=matches, text=said, revision=reader.revision)


def groups_called(reader: MapReader, task_set: str, subject: str) -> list[Match]:
    """The task objects of several things, of the tasks that are about this. Best first."""
    nodes = nodes_of(reader, "TaskObject", task_set)
    scores = best_first({key: node["relevance"] for key, node in nodes.items() if node.get("label") == subject})
    groups = (match for match in _matches(reader, nodes, scores) if len(match.objects or ()) > 1)
    return [match.model_copy(update={"label": subject}) for match in groups]


def _matches(reader: MapReader, nodes: dict[str, Properties], scores: dict[str, float]) -> list[Match]:
    objects = objects_of(reader, list(scores))
    parts = {match.id: match for match in describe(reader, {key: 0 for keys in objects.values() for key in keys})}
    return [
        _match(key, nodes[key], score, present)
        for key, score in scores.items()
        if (present := [parts[part] for part in objects[key] if part in parts])
    ]


def objects_of(reader: MapReader, task_objects: list[str]) -> dict[str, list[str]]:
    objects = defaultdict(list)
    for edge in reader.edges(["OVERLAPS"], sources=task_objects):
        objects[edge.source].append(edge.target)
    return objects


def _scores(
    reader: MapReader, models: Models, text: str, task_set: str, nodes: dict[str, Properties]
) -> dict[str, float]:
    """A task object matches by its own look, by an object that it overlaps, or because the text is its task."""
    asked = " ".join(text.split()).casefold()
    subject = plain_phrase(subject_of(text)[1])
    found = [
        (node["relevance"], key)
        for key, node in nodes.items()
        if asked == node["task"].casefold() or subject == node.get("label")
    ]
    asked_for, objects = len(found), match_objects(reader, models, text)
    found += [(objects[edge.target], edge.source) for edge in reader.edges(["OVERLAPS"], targets=objects)]
    found += [
        (score, key)
        for key, score in scored(margins_above(reader, models, text, store_kind("TaskObject", task_set), 0)).items()
    ]
    # What was chosen for these very words comes before what only resembles them.
    own = {key for _, key in found[:asked_for]}
    ceiling = min((score for score, _ in found[:asked_for]), default=1)
    return {key: score * ceiling for score, key in sorted(found) if key not in own} | {
        k: s for s, k in found[:asked_for]
    }


def _match(node_id: str, node: Properties, score: float, parts: list[Match]) -> Match:
    """Named after most of its bulk. The lowest object of that label says what the whole stands on."""
    bulk_m3: dict[str, float] = defaultdict(float)
    for part in parts:
        shared_m = np.minimum(part.box.max, node["box_max"]) - np.maximum(part.box.min, node["box_min"])
        # Weighted by the share of the object that is taken in, so that a scrap of a table does not name a mug.
        shared_m3, own_m3 = np.prod(np.maximum(shared_m, 0)), np.prod(np.subtract(part.box.max, part.box.min))
        bulk_m3[part.label] += shared_m3**2 / max(own_m3, 1e-12)
    main = min(parts, key=lambda part: (-bulk_m3[part.label], part.box.min[2]))
    own = {
        "id": node_id,
        "score": round(score, 4),
        "box": BoxJson(min=node["box_min"], max=node["box_max"]),
        "task": node["task"],
        "objects": [part.id for part in parts if part.kind == "object"],
    }
    return main.model_copy(update=own)
