"""Which objects an inspection is about, and which stored keyframes show them best."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from scenekb.errors import InvalidInput, Missing
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import SceneObject

_SEARCHED_KEYFRAMES = 3
_WITNESS_KEYFRAMES = 10
_CUES = 5
_SPREAD_KEYFRAMES = 10
_AROUND_M = 0.5


@dataclass(frozen=True)
class Scope:
    things: list[SceneObject]  # each has a view
    bounds: Box | None  # of what may be found
    spread: tuple[int, ...] = ()  # keyframes from all over the map, newest first, for a search with no bounds

    @property
    def searched(self) -> list[int]:
        """Within bounds: the first thing's best view, then those that show most of the things."""
        if not self.bounds:
            return list(dict.fromkeys([*(thing.views[0].keyframe for thing in self.things), *self.spread]))
        seen = Counter(keyframe for thing in self.things for keyframe in thing.keyframes)
        best = sorted({view.keyframe for thing in self.things for view in thing.views}, key=lambda k: (-seen[k], k))
        return list(dict.fromkeys([self.things[0].views[0].keyframe, *best]))[:_SEARCHED_KEYFRAMES]

    @property
    def witnesses(self) -> list[int]:
        """The keyframes that may give a second view."""
        keyframes = sorted({keyframe for thing in self.things for keyframe in thing.keyframes})
        return keyframes[:: len(keyframes) // _WITNESS_KEYFRAMES + 1]


def scope_at(reader: MapReader, target: str) -> Scope:
    """`target` is the id of an object or of a vicinity."""
    vicinity = reader.nodes("Vicinity", [target]).get(target)
    members = [edge.target for edge in reader.edges(["CONTAINS"], sources=[target])] if vicinity else [target]
    if not (things := _things(reader, members)):
        raise Missing(f"Map {reader.name!r} has no object or vicinity {target!r}. To look for a thing, give a phrase.")
    things = sorted((thing for thing in things if thing.views), key=lambda thing: -thing.box.volume_m3)
    if not things:
        raise InvalidInput(f"No stored keyframe shows {target!r}. Only what a camera has seen can be inspected.")
    return Scope(things, Box.around(np.concatenate([thing.box for thing in things])).grown(_AROUND_M))


def scope_for(reader: MapReader, models: Models, phrase: str) -> Scope:
    """Around the objects whose own crop, or wider view, is most like the phrase; and a sample of the rest."""
    (vector,) = models.embedder.embed_texts([phrase])
    hits = [
        hit for kind in ("object", "surroundings") for hit in reader.nearest(kind, vector, models.embedder_name, 32)
    ]
    cues = list(dict.fromkeys(hit.id for hit in sorted(hits, key=lambda hit: -hit.similarity)))[:_CUES]
    if not (things := [thing for thing in _things(reader, cues) if thing.views]):
        raise InvalidInput(f"Map {reader.name!r} has no pictures to look at. Ingest a recording first.")
    keyframes = reader.keyframe_ids()
    return Scope(things, None, tuple(keyframes[:: -(len(keyframes) // _SPREAD_KEYFRAMES + 1)]))


def _things(reader: MapReader, ids: list[str]) -> list[SceneObject]:
    records = reader.records("object", ids)
    return [object_from(records[key]) for key in ids if key in records]
