"""What a robot can be sent to by its id: an object, a part, a segment or a task object, each as an object's node."""

from collections.abc import Collection

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore.reader import MapReader
from scenekb.scene.graph import Properties
from scenekb.scene.object_records import box_properties, primitive_from
from scenekb.scene.objects import UNNAMED


def thing_nodes(reader: MapReader, ids: Collection[str]) -> dict[str, Properties]:
    """One that is less than an object has `part_of`, which may be None."""
    nodes = reader.nodes("Object", ids)
    if rest := set(ids) - nodes.keys():
        nodes |= {key: {"part_of": None} | node for key, node in reader.nodes("Part", rest).items()}
        for key, node in reader.nodes("TaskObject", rest).items():
            nodes[key] = _boxed(Box(node["box_min"], node["box_max"]), node.get("label", UNNAMED))
        for segment in map(primitive_from, reader.records("primitive", rest).values()):
            nodes.setdefault(segment.id, _boxed(segment.box, UNNAMED) | {"part_of": segment.object_id})
    return nodes


def _boxed(box: Box, label: str) -> Properties:
    footprint_xy = Prism.of_box(box).footprint_xy.ravel().tolist()
    return {"label": label, "confidence": 0.0, "has_crop": False, "footprint_xy": footprint_xy, **box_properties(box)}
