"""One map in its writer's memory: the state, and the layers that keep it. No database is involved."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from scenekb.errors import other_embedder
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import invert
from scenekb.ingest.approaches import ApproachLayer
from scenekb.ingest.chronicle import ChronicleLayer
from scenekb.ingest.details.inspected import InspectedLayer
from scenekb.ingest.details.layer import PartLayer
from scenekb.ingest.edits import EditLayer
from scenekb.ingest.history.layer import HistoryLayer
from scenekb.ingest.label_vectors import LabelVectorLayer
from scenekb.ingest.layer import Context, Layer, Remap
from scenekb.ingest.objects.layer import ObjectLayer
from scenekb.ingest.relations.layer import RelationLayer, WallLayer
from scenekb.ingest.space.layer import SpaceLayer
from scenekb.ingest.spans import SpanLayer
from scenekb.ingest.surfaces.loops import closures, note_given
from scenekb.ingest.surfaces.pose_track import TRACK
from scenekb.ingest.tasks.layer import TaskLayer
from scenekb.ingest.vicinities.layer import VicinityLayer
from scenekb.migrations.records import migrate_records
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe
from scenekb.scene.graph import MapDelta
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneChanges

# Each layer builds on those before it.
LAYERS: tuple[type[Layer], ...] = (
    ObjectLayer,
    InspectedLayer,
    EditLayer,
    PartLayer,
    ChronicleLayer,
    SpanLayer,
    LabelVectorLayer,
    RelationLayer,
    SpaceLayer,
    WallLayer,
    VicinityLayer,
    TaskLayer,
    ApproachLayer,
    HistoryLayer,
)

L = TypeVar("L", bound=Layer)


class Site:
    def __init__(
        self,
        state: MapState,
        models: Models,
        keyframe: Callable[[int], Keyframe],
        layers: Sequence[type[Layer]] = LAYERS,
        keyframe_ids: Callable[[], list[int]] = list,
    ) -> None:
        self.state, self.models = state, models.of_map(lambda: state.model)
        migrate_records(state)
        self.keyframe_ids = keyframe_ids  # of those that have been mapped and kept
        self.context = Context(state, self.models, keyframe)
        self._layers = {kind: kind(self.context) for kind in layers}

    def layer(self, kind: type[L]) -> L:
        layer = self._layers[kind]
        assert isinstance(layer, kind)
        return layer

    def require_own_embedder(self) -> None:
        if self.state.model != self.models.embedder_name:
            raise other_embedder(self.state.model, self.models.embedder_name)

    def observe(self, given: Keyframe) -> bool:
        keyframe, useful = given, False
        for layer in self._layers.values():
            keyframe = layer.locate(keyframe)
        for kind, layer in self._layers.items():
            with self.context.stopwatch(kind.__name__):
                useful |= layer.observe(keyframe)
        if useful:
            note_given(self.state, given)
        if useful and keyframe is not given:
            self._note_pose(given, keyframe.map_T_camera)
        return useful

    def _note_pose(self, keyframe: Keyframe, map_T_camera: Pose) -> None:
        world_T_camera = keyframe.frame.world_T_camera @ invert(keyframe.map_T_camera) @ map_T_camera
        self.state.put_record("pose", str(keyframe.id), world_T_camera)

    def close_loops(self) -> None:
        """Only straight after a commit, as for any remap."""
        moves = {}
        for deployment, map_T_cameras, track in closures(self.state):
            self.state.put_record(TRACK, deployment, track)
            for key, pose in map_T_cameras.items():
                self._note_pose(keyframe := self.context.keyframe(key), pose)
                moves[key] = pose @ invert(keyframe.map_T_camera)
        if moves:
            new_T_old = dict.fromkeys(self.keyframe_ids(), np.eye(4)) | moves
            self.remap(Remap(lambda: map(self.context.keyframe, new_T_old), new_T_old, closed=moves.keys()))

    def remap(self, remap: Remap) -> None:
        for layer in self._layers.values():
            layer.remap(remap)

    def checkpoint(self, settled: bool) -> MapDelta:
        """Nothing is settled while a loop waits to be closed: its two ends would be taken for changes."""
        changes, settled = SceneChanges(), settled and not closures(self.state)
        for kind, layer in self._layers.items():
            latest = self.state.take_changes()
            changes.objects = latest.objects | changes.objects
            changes.primitives = latest.primitives | changes.primitives
            changes.edits |= latest.edits
            with self.context.stopwatch(kind.__name__):
                layer.update(changes, settled)
        self.state.take_changes()
        return self.state.take_delta()
