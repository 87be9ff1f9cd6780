"""Which of the map's surfels an id stands for."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from scenekb.errors import Missing
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.traces import TRACE
from scenekb.ingest.tasks.grouping import store_kind
from scenekb.scene.graph import Properties


class Selection(NamedTuple):
    """The surfels in a box whose `field` is one of these numbers; with no field, all in the box.

    What a closer look found is finer than the surfels, and has its own points: those of its trace.
    """

    box: Box  # in the map frame
    field: Literal["owner", "segment", "trace"] | None
    numbers: Collection[int]
    objects: Collection[str]  # whose keyframes saw them


def selections_of(reader: MapReader, node_id: str) -> list[Selection]:
    if node := reader.nodes("Object", [node_id]).get(node_id):
        return [_of_object(reader, node_id, node)]
    if node := reader.nodes("TaskObject", [node_id]).get(node_id):
        members = [key.split(":", 1) for key in reader.record(store_kind("TaskObject", node["task_set"]), node_id, [])]
        wholes = reader.nodes("Object", [key for kind, key in members if kind == "o"])
        segments = _of_segments(reader, node_id, node, [key for kind, key in members if kind == "p"])
        parts = (_of_part(reader, key) for kind, key in members if kind == "d")
        return [segments, *filter(None, parts), *(_of_object(reader, key, whole) for key, whole in wholes.items())]
    if part := _of_part(reader, node_id):
        return [part]
    if segment := reader.record("primitive", node_id):
        _, box, _, object_id, *_ = segment
        return [Selection(Box(*box), "segment", [int(node_id.removeprefix("s"))], [object_id or node_id])]
    raise Missing(
        f"The map has no object, part or task object {node_id!r} now. `scenekb history` says what became of one."
    )


def _of_part(reader: MapReader, part_id: str) -> Selection | None:
    node = reader.nodes("Part", [part_id]).get(part_id)
    return Selection(Box(node["box_min"], node["box_max"]), "trace", (), [part_id]) if node else None


def _of_segments(reader: MapReader, node_id: str, node: Properties, segment_ids: list[str]) -> Selection:
    objects = [edge.target for edge in reader.edges(["OVERLAPS"], sources=[node_id])]
    numbers = [int(key.removeprefix("s")) for key in segment_ids]
    return Selection(Box(node["box_min"], node["box_max"]), "segment", numbers, objects)


def _of_object(reader: MapReader, object_id: str, node: Properties) -> Selection:
    """An edit moves no surfel, so an edited object has those of its sources that lie in its own box."""
    if "reported" in node:
        where = f"is held by {node['carried_by']}" if "carried_by" in node else "was reported as moved"
        raise Missing(f"{object_id!r} {where}, and has no points until a camera has seen it in its new place.")
    box, sources = Box(node["box_min"], node["box_max"]), _sources(reader, object_id)
    bodies = reader.records("object_body", sources)
    # What slow mode adds has no body, since it is what the grouping missed.
    if any(origin["change"] == "added" for origin in reader.records("provenance", sources - bodies.keys()).values()):
        return Selection(box, "trace" if reader.records(TRACE, sources) else None, (), sources)
    if not bodies and not node["deployments"]:
        raise Missing(f"{object_id!r} was imported as a box, so it has no points or views. `object` gives its box.")
    return Selection(box, "owner", list(bodies.values()), sources)


def _sources(reader: MapReader, object_id: str) -> set[str]:
    """The object, and those that edits made it from."""
    edits = reader.cached("object edits", lambda: [e for e in reader.records("edit").values() if e["kind"] == "object"])
    sources = {object_id}
    for edit in sorted(edits, key=lambda edit: -int(edit["id"][1:])):
        if sources & {*edit["objects"], edit.get("part")}:
            sources.update(edit["objects"])
    return sources
