"""The evidence under a map changes, and what was derived from it follows."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import Conflict, InvalidInput, Missing
from scenekb.geometry.arrays import Floats, Ints, Pose
from scenekb.geometry.poses import invert, orthonormalize
from scenekb.ingest import trails
from scenekb.ingest.command import Command
from scenekb.ingest.intake import beyond_reach
from scenekb.ingest.layer import Remap
from scenekb.ingest.losses import Witnessed, loss_in_words, witnessed
from scenekb.ingest.pose_check import fault_of_poses
from scenekb.ingest.site import Site
from scenekb.scene.fields import Matrix, Metres
from scenekb.scene.frame import Keyframe
from scenekb.scene.frame_codec import checked_pose
from scenekb.scene.map_state import MapState
from scenekb.sources.pose_table import are_poses
from scenekb.sources.trajectory import Trajectory

_MAX_GAP_NS = 2 * 10**9  # a pose graph has a node only every second or so
_MOST_UNDONE = 5
_PLACEMENT = ("map_T_world", "placed_by", "residual_m")

StampedPose = tuple[Annotated[int, Field(ge=0, lt=2**62)], Metres, Metres, Metres, Metres, Metres, Metres, Metres]


class _Shot(NamedTuple):
    deployment: str
    timestamp_ns: int
    map_T_camera: Pose
    world_T_camera: Pose


def _shots(site: Site) -> dict[int, _Shot]:
    keyframes = map(site.context.keyframe, site.keyframe_ids())
    return {k.id: _Shot(k.deployment, k.frame.timestamp_ns, k.map_T_camera, k.frame.world_T_camera) for k in keyframes}


def _remap(
    site: Site, new_T_old: dict[int, Pose], removed: str | None = None, new_embedder: bool = False, afresh: bool = False
) -> None:
    def keyframes() -> Iterator[Keyframe]:
        return map(site.context.keyframe, new_T_old)

    if not new_embedder:
        site.require_own_embedder()
    site.remap(Remap(keyframes, new_T_old, removed, new_embedder, afresh))


def _move(site: Site, shots: dict[int, _Shot], map_T_cameras: dict[int, Pose]) -> dict[str, Any]:
    moves = {key: pose @ invert(shots[key].map_T_camera) for key, pose in map_T_cameras.items()}
    if moves:
        _remap(site, dict.fromkeys(shots, np.eye(4)) | moves)
    shifts_m = (np.linalg.norm((pose - shots[key].map_T_camera)[:3, 3]) for key, pose in map_T_cameras.items())
    return {"moved_m": float(max(shifts_m, default=0))}


def _deployment(site: Site, deployment: str) -> dict[str, Any]:
    if record := site.state.record("deployment", deployment):
        return dict(record)
    raise Missing(f"The map has no deployment {deployment!r}. `scenekb deployments list` shows them.")


def follow_correction(state: MapState, keyframe: Keyframe) -> bool:
    """A frame that comes back after its deployment's poses were corrected gets its corrected pose."""
    if (table := state.record("trajectory", keyframe.deployment)) is None:
        return False
    [pose] = Trajectory(*table).at([keyframe.frame.timestamp_ns], _MAX_GAP_NS)
    if is_covered := not np.isnan(pose).any():
        state.put_record("pose", str(keyframe.id), pose)
    return is_covered


class NewPoses(BaseModel):
    model_config = ConfigDict(extra="forbid")

    trajectory: list[StampedPose] = Field(
        default=[], description="world_T_camera of the depth camera, as timestamp_ns, x, y, z, qx, qy, qz, qw"
    )
    map_T_world: Matrix | None = None
    trust_poses: bool = Field(default=False, description="Do not test the poses against the depth images")

    @property
    def table(self) -> tuple[Ints, Floats]:
        return np.array([row[0] for row in self.trajectory]), np.reshape([row[1:] for row in self.trajectory], (-1, 7))

    @model_validator(mode="after")
    def _every_row_counts(self) -> Self:
        if not self.trajectory and not self.map_T_world:
            raise ValueError("give a trajectory, a map_T_world, or both")
        if not (valid := are_poses(self.table[1])).all():
            raise ValueError(f"the quaternion of row {valid.argmin() + 1} of the trajectory is not of length 1")
        by_time: dict[int, StampedPose] = {}
        for row in self.trajectory:
            if by_time.setdefault(row[0], row) != row:
                raise ValueError(f"the trajectory has two poses for the time {row[0] / 1e9:.6f} s; keep one")
        return self


class CorrectPoses(Command):
    moves_evidence = True

    deployment: str
    poses: NewPoses

    def apply(self, site: Site) -> dict[str, Any]:
        state, record, shots = site.state, _deployment(site, self.deployment), _shots(site)
        own = {key: shot for key, shot in shots.items() if shot.deployment == self.deployment}
        before = {
            "placement": {name: record[name] for name in _PLACEMENT},
            "trajectory": state.record("trajectory", self.deployment),
            "poses": {key: state.record("pose", str(key)) for key in own},
        }
        if self.poses.map_T_world:
            given = orthonormalize(checked_pose("map_T_world", self.poses.map_T_world))
            record |= {"map_T_world": given.tolist(), "placed_by": "given", "residual_m": None}
        map_T_world, world_T_cameras = np.array(record["map_T_world"]), self._world_T_cameras(list(own.values()))
        if own:
            self._check(site, own, world_T_cameras, map_T_world)
        earlier = state.record("corrections", self.deployment, [])
        state.put_record("corrections", self.deployment, [*earlier, before][-_MOST_UNDONE:])
        state.put_record("deployment", self.deployment, record)
        if self.poses.trajectory:
            state.put_record("trajectory", self.deployment, self.poses.table)
            for key, pose in zip(own, world_T_cameras, strict=True):
                state.put_record("pose", str(key), pose)
        return _move(site, shots, {key: map_T_world @ pose for key, pose in zip(own, world_T_cameras, strict=True)})

    def _world_T_cameras(self, shots: list[_Shot]) -> list[Pose]:
        if not (self.poses.trajectory and shots):
            return [shot.world_T_camera for shot in shots]
        stamps_ns = [shot.timestamp_ns for shot in shots]
        poses = Trajectory(*self.poses.table).at(stamps_ns, _MAX_GAP_NS)
        if lacking := int(np.isnan(poses).any((1, 2)).sum()):
            raise InvalidInput(
                f"The trajectory has no pose for {lacking} of the deployment's {len(shots)} keyframes, stamped "
                f"from {min(stamps_ns) / 1e9:.3f} to {max(stamps_ns) / 1e9:.3f} s. Cover them all, with gaps of at "
                f"most {_MAX_GAP_NS / 1e9:.0f} s."
            )
        return list(poses)

    def _check(self, site: Site, own: dict[int, _Shot], world_T_cameras: list[Pose], map_T_world: Pose) -> None:
        stamps_ns, old = {key: shot.timestamp_ns for key, shot in own.items()}, [s.map_T_camera for s in own.values()]
        rows_ns = np.sort(self.poses.table[0])
        if not self.poses.trust_poses and (
            fault := fault_of_poses(site.context.keyframe, stamps_ns, old, world_T_cameras, map_T_world, rows_ns)
        ):
            raise InvalidInput(f"The new poses were not taken. {fault} --trust-poses takes them as they are.")
        for pose in world_T_cameras:
            if too_far := beyond_reach(site, (map_T_world @ pose)[:3, 3]):
                raise InvalidInput(f"The new poses were not taken. They lie {too_far}. Ingest them into a new map.")


class UndoCorrection(Command):
    """The deployment's latest."""

    moves_evidence = True

    deployment: str

    def apply(self, site: Site) -> dict[str, Any]:
        state, record = site.state, _deployment(site, self.deployment)
        if not (corrections := state.record("corrections", self.deployment)):
            raise Conflict(f"Deployment {self.deployment!r} has no correction to undo. Its last {_MOST_UNDONE} can be.")
        before, shots = corrections.pop(), _shots(site)
        state.put_record("corrections", self.deployment, corrections)
        state.put_record("deployment", self.deployment, record | before["placement"])
        state.put_record("trajectory", self.deployment, before["trajectory"])
        own = [key for key, shot in shots.items() if shot.deployment == self.deployment]
        for key in own:
            state.drop_record("pose", str(key))
            if key not in before["poses"]:
                follow_correction(state, site.context.keyframe(key))
            elif (pose := before["poses"][key]) is not None:
                state.put_record("pose", str(key), pose)
        return _move(site, shots, {key: site.context.keyframe(key).map_T_camera for key in own})


class RemoveDeployment(Command):
    moves_evidence = True

    deployment: str
    accept_loss: bool = False

    def apply(self, site: Site) -> dict[str, Any]:
        state, shots = site.state, _shots(site)
        _deployment(site, self.deployment)
        if len(state.records("deployment")) == 1:
            raise Conflict("This is the map's only deployment, which gives it its frame. Delete the map instead.")
        by_others = witnessed(state, self.deployment)
        for number, event in state.records("event").items():
            if event["deployment"] == self.deployment:
                state.drop_record("event", number)
        remaining = {key: np.eye(4) for key, shot in shots.items() if shot.deployment != self.deployment}
        _remap(site, remaining, removed=self.deployment)
        for key in shots.keys() - remaining.keys():
            state.drop_record("pose", str(key))
        for kind in (*trails.RECORDS, "visited", "trajectory", "corrections"):
            state.drop_record(kind, self.deployment)
        state.drop_deployment(self.deployment)
        return {"by_others": by_others}

    def conclude(self, site: Site, result: dict[str, Any]) -> dict[str, Any]:
        by_others: Witnessed = result["by_others"]
        if (loss := loss_in_words(site.state, by_others)) and not self.accept_loss:
            raise Conflict(
                f"Deployment {self.deployment!r} was not removed. {loss} Sending their recordings again afterwards "
                "restores it. To go on, pass --accept-loss."
            )
        return {"loss": loss}


class Reembed(Command):
    """With the embedder that the worker runs now."""

    def apply(self, site: Site) -> dict[str, Any]:
        if site.state.model != site.models.embedder_for_new_maps:
            site.state.model = site.models.embedder_for_new_maps
            site.state.put_record("map", "embedder", site.state.model)  # so that there is a new revision
            _remap(site, dict.fromkeys(site.keyframe_ids(), np.eye(4)), new_embedder=True)
        return {"model": site.state.model}


class Rederive(Command):
    """Maps the kept keyframes again with today's models and grouping. Ids and edits stay with their things."""

    def apply(self, site: Site) -> dict[str, Any]:
        is_new = site.state.model != site.models.embedder_for_new_maps
        site.state.model = site.models.embedder_for_new_maps
        _remap(site, dict.fromkeys(site.keyframe_ids(), np.eye(4)), new_embedder=is_new, afresh=True)
        site.state.put_record("map", "embedder", site.state.model)
        return {}
