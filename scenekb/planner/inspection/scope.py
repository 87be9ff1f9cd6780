"""Which objects an inspection is about."""

from scenekb.errors import InvalidInput, Missing
from scenekb.graphstore.reader import MapReader
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import SceneObject


def things_at(reader: MapReader, target: str) -> list[SceneObject]:
    """Those that have a view, largest first. `target` is the id of an object or of a vicinity."""
    vicinity = reader.nodes("Vicinity", [target]).get(target)
    members = [edge.target for edge in reader.edges(["CONTAINS"], sources=[target])] if vicinity else [target]
    if not (things := list(map(object_from, reader.records("object", members).values()))):
        raise Missing(f"Map {reader.name!r} has no object or vicinity {target!r}. To look for a thing, give a phrase.")
    if not (things := sorted((thing for thing in things if thing.views), key=lambda thing: -thing.box.volume_m3)):
        raise InvalidInput(f"No stored keyframe shows {target!r}. Only what a camera has seen can be inspected.")
    return things
