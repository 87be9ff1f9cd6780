"""The Neo4j driver's values as JSON."""

import base64
import json
import math
from typing import Any

from neo4j import graph, spatial, time

from scenekb.errors import InvalidInput, TooLarge

MAX_NESTING = 32


def to_json(value: Any, depth: int = 0) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if depth > MAX_NESTING:
        raise TooLarge(f"The result nests lists or maps over {MAX_NESTING} deep. Return flatter values.")
    match value:
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case list():
            return [to_json(item, depth + 1) for item in value]
        case dict():
            return {key: to_json(item, depth + 1) for key, item in value.items()}
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case time.DateTime() if value.nanosecond % 10**6 == 0 and value.year >= 1:
            return value.to_native().isoformat(timespec="milliseconds")  # as times are in every other answer
        case time.Date() | time.Time() | time.DateTime() | time.Duration():
            return value.iso_format()
    return to_json(_fields(value), depth)


def _fields(value: Any) -> dict[str, Any]:
    match value:
        case spatial.Point():
            return dict(zip("xyz", value, strict=False), srid=value.srid)
        case graph.Node():
            return {"element_id": value.element_id, "labels": sorted(value.labels), "properties": dict(value)}
        case graph.Relationship():
            start, end = (node.element_id for node in value.nodes if node is not None)
            return {"type": value.type, "start": start, "end": end, "properties": dict(value)}
        case graph.Path():
            return {"nodes": list(value.nodes), "relationships": list(value.relationships)}
    raise InvalidInput(f"A {type(value).__name__} has no JSON form. Return toString() of it.")
