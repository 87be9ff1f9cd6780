"""Reads and searches a task set's task objects."""

from collections import defaultdict

import numpy as np
from pydantic import BaseModel

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.tasks.grouping import store_kind
from scenekb.ingest.tasks.task_set import RECORD, TaskSet, no_such_set
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer, BoxJson, Match
from scenekb.queries.appearance_matching import margins_above
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.matching import match_objects, scored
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
    return [
        TaskSetSummary(
            name=name,
            tasks=record["tasks"],
            task_objects=len(nodes_of(reader, "TaskObject", name)),
            regions=len(nodes_of(reader, "Region", name)),
            revision=reader.revision,
        )
        for name, record in reader.records(RECORD).items()
    ]


def find_task_objects(reader: MapReader, models: Models, text: str, task_set: str, limit: int) -> Answer:
    read_task_set(reader, task_set)
    nodes = nodes_of(reader, "TaskObject", task_set)
    scores = _scores(reader, models, text, task_set, nodes)
    best = sorted(scores.keys() & nodes.keys(), key=lambda key: (-scores[key], key))[:limit]
    objects = objects_of(reader, best)
    parts = {match.id: match for match in describe(reader, {key: 0 for keys in objects.values() for key in keys})}
    matches = [
        _match(key, nodes[key], scores[key], present)
        for key in best
        if (present := [parts[part] for part in objects[key] if part in parts])
    ]
    if not matches:
        said = f"Nothing that matters to the tasks of {task_set!r} matches {text!r}."
        return Answer(status="not_found", text=said, revision=reader.revision)
    said = f"The best match is the {matches[0].label} {whereabouts(matches[0])}."
    return Answer(status="found", matches=matches, text=said, revision=reader.revision)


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
    found = [(node["relevance"], key) for key, node in nodes.items() if node["task"].casefold() == asked]
    objects = match_objects(reader, models, text)
    found += [(objects[edge.target], edge.source) for edge in reader.edges(["OVERLAPS"], targets=objects)]
    found += [
        (score, key)
        for key, score in scored(margins_above(reader, models, text, store_kind("TaskObject", task_set), 0)).items()
    ]
    return {key: score for score, key in sorted(found)}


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
        "objects": [part.id for part in parts],
    }
    return main.model_copy(update=own)
