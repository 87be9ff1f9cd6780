"""A layer that is derived from the objects may fail, and no frame is lost by it.

That layer and those above it stand still. What they miss is recorded, and given to them when they catch up.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from scenekb.errors import Missing, Unavailable
from scenekb.graphstore.failures import explained
from scenekb.ingest.layer import Layer, Remap
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.ingest.site import LAYERS, L, Site
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import object_from, object_record, primitive_from, primitive_record
from scenekb.scene.objects import SceneChanges

RECORD = ("map", "arrears")

_DERIVED = LAYERS[LAYERS.index(RelationLayer) :]


class Arrears(NamedTuple):
    layer: str
    cause: str

    @property
    def standing_still(self) -> tuple[type[Layer], ...]:
        names = [kind.__name__ for kind in _DERIVED]
        return _DERIVED[names.index(self.layer) if self.layer in names else 0 :]

    def __str__(self) -> str:
        first, *later = (kind.__name__.removesuffix("Layer").lower() for kind in self.standing_still)
        return f"The map's {first} layer failed ({self.cause})" + (f", which {', '.join(later)} build on" * bool(later))


class LayerFailed(Exception):
    def __init__(self, arrears: Arrears) -> None:
        super().__init__(str(arrears))
        self.arrears = arrears


def cause_of(error: BaseException) -> str:
    """One storable line."""
    return " ".join(f"{type(error).__name__}: {error}".replace("\0", "").split())[:200]


class GuardedSite(Site):
    """A command that needs a layer which stands still makes it catch up first."""

    def __init__(
        self, state: MapState, models: Models, keyframe: Callable[[int], Keyframe], kept: Callable[[], list[int]]
    ) -> None:
        super().__init__(state, models, keyframe, keyframe_ids=kept)
        self._derived = {kind: self._layers[kind] for kind in _DERIVED}
        record = state.record(*RECORD)
        self.arrears: Arrears | None = record and Arrears(*record)
        self._guard(self.arrears.standing_still if self.arrears else ())

    def layer(self, kind: type[L]) -> L:
        if self.arrears and kind in self.arrears.standing_still:
            self.catch_up()
        layer = self._derived.get(kind) or super().layer(kind)
        assert isinstance(layer, kind)
        return layer

    def remap(self, remap: Remap) -> None:
        self.catch_up()
        super().remap(remap)

    def catch_up(self) -> None:
        """Takes effect with the next checkpoint."""
        if not self.arrears:
            return
        resumed, self.arrears = self.arrears.standing_still, None
        self.state.drop_record(*RECORD)
        self._guard(())
        for keyframe in map(self.context.keyframe, sorted(map(int, _take(self.state, "owed keyframe")))):
            for kind in resumed:
                _attempt(self._derived[kind], partial(self._derived[kind].observe, keyframe))
        self._layers[resumed[0]] = _Guarded(self._derived[resumed[0]], _take_owed(self.state))

    def _guard(self, still: tuple[type[Layer], ...]) -> None:
        self._layers |= {kind: _Guarded(layer) for kind, layer in self._derived.items()}
        self._layers |= {kind: Layer(self.context) for kind in still}
        if still:
            self._layers[still[0]] = _StandIn(self.context)


class _Guarded(Layer):
    def __init__(self, layer: Layer, owed: SceneChanges | None = None) -> None:
        super().__init__(layer.context)
        self._layer, self._owed = layer, owed

    def observe(self, keyframe: Keyframe) -> bool:
        return self._layer.observe(keyframe)

    def remap(self, remap: Remap) -> None:
        self._layer.remap(remap)

    def update(self, changes: SceneChanges, settled: bool) -> None:
        owed, self._owed = self._owed, None
        if owed:
            changes.objects |= owed.objects
            changes.primitives |= owed.primitives
            changes.parts |= owed.parts
            changes.looks |= owed.looks
            changes.places |= owed.places
            changes.edits |= owed.edits
        _attempt(self._layer, partial(self._layer.update, changes, settled))


class _StandIn(Layer):
    def observe(self, keyframe: Keyframe) -> bool:
        self.context.state.put_record("owed keyframe", str(keyframe.id), True)
        return True

    def update(self, changes: SceneChanges, settled: bool) -> None:
        state = self.context.state
        ends = (end for edge in state.graph.pending.edges for end in (edge.source, edge.target))
        missed: dict[str, dict[str, Any]] = {
            "owed object": {key: thing and object_record(thing) for key, thing in changes.objects.items()},
            "owed primitive": {key: piece and primitive_record(piece) for key, piece in changes.primitives.items()},
            "owed part": dict.fromkeys(changes.parts),
            "owed look": dict.fromkeys(changes.looks),
            "owed place": dict.fromkeys(changes.places),
            "owed edit": dict.fromkeys(changes.edits),
            "owed node": dict.fromkeys([*state.graph.pending.nodes, *ends]),
        }
        for kind, earlier in missed.items():
            for key, value in earlier.items():
                if state.record(kind, key) is None:  # what counts is the value that the layers last saw
                    state.put_record(kind, key, [value])


def _take_owed(state: MapState) -> SceneChanges:
    state.graph.touch(_take(state, "owed node"))
    return SceneChanges(
        {key: record and object_from(record) for key, (record,) in _take(state, "owed object").items()},
        {key: record and primitive_from(record) for key, (record,) in _take(state, "owed primitive").items()},
        *(set(_take(state, f"owed {kind}")) for kind in ("part", "look", "place", "edit")),
    )


def _take(state: MapState, kind: str) -> dict[str, Any]:
    records = state.records(kind)
    for key in records:
        state.drop_record(kind, key)
    return records


def _attempt(layer: Layer, work: Callable[[], object]) -> None:
    try:
        with explained():
            work()
    except (Unavailable, Missing):
        raise
    except Exception as error:
        raise LayerFailed(Arrears(type(layer).__name__, cause_of(error))) from error
