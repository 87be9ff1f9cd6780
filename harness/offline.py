"""Runs the worker's layers with no database, checkpointing where the worker does."""

from dataclasses import replace

import numpy as np

from scenekb.client.gate import KeyframeGate
from scenekb.geometry.poses import invert, level
from scenekb.ingest.layer import Remap
from scenekb.ingest.site import LAYERS, Site
from scenekb.ingest.surfaces.loops import closures
from scenekb.ingest.tuning import KEYFRAMES_PER_CHECKPOINT
from scenekb.scene.frame import Keyframe
from scenekb.scene.frame_codec import decode_frame, encode_frame
from scenekb.scene.map_state import MapState
from scenekb.scene.working_graph import WorkingGraph
from scenekb.sources.recording import open_recording


class KeptRecords:
    """Records by (kind, key), as a `MapState` reads them from its store."""

    def __init__(self, records):
        self._records = records

    def keys(self, kind):
        return sorted(key for own_kind, key in self._records if own_kind == kind)

    def bodies(self, kind, keys):
        return [(key, self._records[kind, key]) for key in keys]


class OfflineMap:
    """Keeps what the stores would: `records`, `vectors`, `crops` and the keyframes that added something."""

    def __init__(self, models, layers=LAYERS):
        self.models, self.layers = models, layers
        self.records, self.vectors, self.crops, self.keyframes = {}, {}, {}, {}
        self._next_id, self._uncommitted = 1, {}
        state = MapState(models.embedder_name, stored=KeptRecords(self.records))
        self.site = Site(state, models, self.keyframe, layers, self.kept)

    def add(self, frames, map_T_world=None, deployment="d1", restart_at_checkpoints=False):
        map_T_world = np.eye(4) if map_T_world is None else map_T_world
        for frame in frames:
            seen_ns = 1_700_000_000 * 10**9 + self._next_id * 10**8
            keyframe = Keyframe(self._next_id, deployment, seen_ns, map_T_world @ frame.world_T_camera, frame)
            self._next_id += 1
            self.keyframes[keyframe.id] = keyframe
            self._uncommitted[keyframe.id] = self.site.observe(keyframe)
            if len(self._uncommitted) == KEYFRAMES_PER_CHECKPOINT:
                self.checkpoint(settled=False)
                if restart_at_checkpoints:
                    self.restart()
        self.checkpoint()
        if closures(self.site.state):
            self.site.close_loops()
            self.checkpoint()
        return self

    def checkpoint(self, settled=True):
        delta = self.site.checkpoint(settled)
        for stored, changes in (
            (self.records, delta.records),
            (self.vectors, delta.vectors),
            (self.crops, delta.crops),
        ):
            stored.update(changes)
            for key in [key for key, value in changes.items() if value is None]:
                del stored[key]
        for keyframe_id in [key for key, keep in self._uncommitted.items() if not keep]:
            del self.keyframes[keyframe_id]
        self._uncommitted = {}
        self.site.state.release_committed()
        return delta

    def keyframe(self, key):
        keyframe = self.keyframes[key]
        if (refined := self.site.state.record("pose", str(key))) is None:
            return keyframe
        map_T_camera = keyframe.map_T_camera @ invert(keyframe.frame.world_T_camera) @ refined
        return replace(keyframe, map_T_camera=map_T_camera, frame=replace(keyframe.frame, world_T_camera=refined))

    def kept(self):
        return sorted(self.keyframes)

    def remap(self, moved=lambda keyframe: np.eye(4), removed_deployment=None, new_embedder=False, afresh=False):
        """`moved(keyframe)` gives its new_T_old."""
        new_T_old = {key: moved(k) for key, k in self.keyframes.items() if k.deployment != removed_deployment}
        for key, pose in new_T_old.items():
            self.keyframes[key] = replace(self.keyframes[key], map_T_camera=pose @ self.keyframes[key].map_T_camera)
        remaining = lambda: map(self.keyframe, new_T_old)  # noqa: E731
        self.site.remap(Remap(remaining, new_T_old, removed_deployment, new_embedder, afresh))
        self.checkpoint()
        for key in self.keyframes.keys() - new_T_old.keys():
            del self.keyframes[key]
        return self

    def restart(self):
        """Rebuilds the site from what is stored, as after a crash."""
        graph = self.site.state.graph
        graph = WorkingGraph(dict(sorted(graph.nodes.items())), dict(sorted(graph.edges.items())))
        state = MapState(self.site.state.model, graph, KeptRecords(self.records))
        self.site = Site(state, self.models, self.keyframe, self.layers, self.kept)


def keyframes_of(recording):
    """The frames that `ingest` would send, as the worker would decode them."""
    return (decode_frame(encode_frame(frame)) for _, frame in recording.frames(KeyframeGate()))


def map_frames(frames, models, map_T_world=None, layers=LAYERS):
    return OfflineMap(models, layers).add(frames, map_T_world).site


def map_recording(path, models, layers=LAYERS):
    recording = open_recording(path)
    return map_frames(keyframes_of(recording), models, level(recording.up_world), layers)
