"""The present map's nodes, of any kind, by id."""

from collections.abc import Collection
from functools import partial
from typing import Any, get_args

from pydantic import BaseModel, Field

from scenekb.errors import Missing
from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.queries.answers import Named
from scenekb.queries.browsing.layout import box_of, label_of
from scenekb.queries.export import node_json
from scenekb.queries.history.past import current_id
from scenekb.queries.things import thing_nodes
from scenekb.scene.graph import RELATIONS, EdgeType, HistoryKind, NodeKind

_KINDS = [kind for kind in get_args(NodeKind) if kind not in get_args(HistoryKind)]
_MOST_RELATED = 200


class Related(Named):
    type: EdgeType
    outward: bool = Field(description="Whether the edge runs from the card's node to this one")


class InRoom(Named):
    position: Point = Field(description="The room's middle")


class Card(BaseModel):
    node: dict[str, Any] = Field(description="As `lookup` gives it")
    room: InRoom | None
    related: list[Related]
    revision: int


def lookup(reader: MapReader, ids: Collection[str]) -> dict[str, dict[str, Any]]:
    """By the id that was asked for. One that was merged leads to its heir, and one that is gone is left out."""
    heirs, found = {key: current_id(reader, key) for key in ids}, dict[str, dict[str, Any]]()
    readers = [(kind, partial(reader.nodes, kind)) for kind in _KINDS]
    # A segment has no node, but `find` may give one as a part.
    for kind, read in [*readers, ("Part", partial(thing_nodes, reader))]:
        if wanted := set(heirs.values()) - found.keys():
            for key, node in read(wanted).items():
                box = box_of(node)
                shown = {"kind": kind, "label": label_of(node) or kind.lower(), "box": {"min": box[:3], "max": box[3:]}}
                found[key] = node_json(key, node) | shown
    return {key: found[heir] for key, heir in heirs.items() if heir in found}


def card(reader: MapReader, node_id: str) -> Card:
    if not (node := lookup(reader, [node_id]).get(node_id)):
        raise Missing(f"The map has nothing with the id {node_id!r} now.")
    key, types = node["id"], list[EdgeType](["PART_OF", *RELATIONS, "OVERLAPS"])
    whole = node.get("part_of")
    ends = [(kind, True, target) for _, kind, target in reader.edges(types[1:], sources=[key])]
    ends += [(kind, False, source) for source, kind, _ in reader.edges(types[:-1], targets=[key])]
    ends += [("PART_OF", True, whole)] if whole else []
    ends = sorted(ends, key=lambda end: (types.index(end[0]), not end[1]))[:_MOST_RELATED]
    others = thing_nodes(reader, [other for *_, other in ends])
    rooms = reader.nodes("Room", [edge.source for edge in reader.edges(["CONTAINS"], targets=[whole or key])])
    return Card(
        node=node,
        room=next(
            (InRoom(id=room, label=found["label"], position=found["position"]) for room, found in rooms.items()), None
        ),
        related=[
            Related(id=other, label=others[other]["label"], type=kind, outward=outward)
            for kind, outward, other in ends
            if other in others
        ],
        revision=reader.revision,
    )
