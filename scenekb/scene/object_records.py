"""The stored form of objects and primitives, and an object's graph node."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import shapely

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.scene.attributes import PROPERTY_PREFIX
from scenekb.scene.graph import Properties
from scenekb.scene.objects import Appearance, Primitive, SceneObject, View


def iso_time(unix_ns: int | None) -> str | None:
    """Fixed width and in UTC, so that text order is time order."""
    return None if unix_ns is None else datetime.fromtimestamp(unix_ns / 1e9, UTC).isoformat(timespec="milliseconds")


def box_properties(box: Box) -> Properties:
    return {"position": list(box.center), "box_min": list(box.min), "box_max": list(box.max)}


def object_properties(thing: SceneObject) -> Properties:
    return {
        "label": thing.label,
        "confidence": thing.confidence,
        "source": thing.source,
        **box_properties(thing.box),
        "footprint_xy": thing.prism.footprint_xy.ravel().tolist(),
        "first_seen": iso_time(thing.first_seen_ns),
        "last_seen": iso_time(thing.last_seen_ns),
        "deployments": list(thing.deployments),
        "has_crop": bool(thing.views),
        "name": thing.name,
        "reported": iso_time(thing.reported_ns),
        "carried_by": thing.carried_by,
        **{PROPERTY_PREFIX + name: value for name, value in thing.attributes.items()},
    }


def footprint_of(node: Properties) -> shapely.Geometry:
    """A line or a point, for an object with no width."""
    return shapely.make_valid(shapely.Polygon(np.reshape(node["footprint_xy"], (-1, 2))), method="structure")


def _appearance_record(appearance: Appearance | None) -> Any:
    return appearance and (appearance.embedding, appearance.baseline)


def box_from(record: Any) -> Box:
    return Box(tuple(record[0]), tuple(record[1]))


def object_record(thing: SceneObject) -> dict[str, Any]:
    return {name: getattr(thing, name) for name in SceneObject.__slots__} | {
        "prism": (thing.prism.footprint_xy, thing.prism.bottom_z, thing.prism.top_z),
        "appearance": _appearance_record(thing.appearance),
        "surroundings": _appearance_record(thing.surroundings),
    }


def object_from(record: dict[str, Any]) -> SceneObject:
    typed: dict[str, Any] = {
        "box": box_from(record["box"]),
        "prism": Prism(*record["prism"]),
        "appearance": record["appearance"] and Appearance(*record["appearance"]),
        "surroundings": record["surroundings"] and Appearance(*record["surroundings"]),
        "deployments": tuple(record["deployments"]),
        "views": tuple(View(*view) for view in record["views"]),
        "keyframes": tuple(record["keyframes"]),
    }
    return SceneObject(**(record | typed))


def primitive_record(primitive: Primitive) -> tuple[Any, ...]:
    appearance = _appearance_record(primitive.appearance)
    return (
        primitive.id,
        primitive.box,
        appearance,
        primitive.object_id,
        sorted(primitive.apart_from),
        primitive.wholeness,
    )


def primitive_from(record: list[Any]) -> Primitive:
    primitive_id, box, appearance, object_id, apart_from, *rest = record
    return Primitive(primitive_id, box_from(box), Appearance(*appearance), object_id, frozenset(apart_from), *rest)
