"""The evidence under a map changes, and what was derived from it follows."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import Conflict, InvalidInput, Missing
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import invert, orthonormalize
from scenekb.ingest.command import Command
from scenekb.ingest.layer import Remap
from scenekb.ingest.site import Site
from scenekb.scene.fields import Matrix, Metres
from scenekb.scene.frame import Keyframe
from scenekb.scene.frame_codec import checked_pose
from scenekb.sources.trajectory import Trajectory

_MAX_GAP_NS = 2 * 10**9  # a pose graph has a node only every second or so

StampedPose = tuple[Annotated[int, Field(ge=0, lt=2**62)], Metres, Metres, Metres, Metres, Metres, Metres, Metres]


class _Shot(NamedTuple):
    deployment: str
    timestamp_ns: int
    map_T_camera: Pose
    world_T_camera: Pose


def _shots(site: Site) -> dict[int, _Shot]:
    keyframes = map(site.context.keyframe, site.keyframe_ids())
    return {k.id: _Shot(k.deployment, k.frame.timestamp_ns, k.map_T_camera, k.frame.world_T_camera) for k in keyframes}


def _remap(site: Site, new_T_old: dict[int, Pose], removed: str | None = None, new_embedder: bool = False) -> None:
    def keyframes() -> Iterator[Keyframe]:
        return map(site.context.keyframe, new_T_old)

    if not new_embedder:
        site.require_own_embedder()
    site.remap(Remap(keyframes, new_T_old, removed, new_embedder))


def _deployment(site: Site, deployment: str) -> dict[str, Any]:
    if record := site.state.record("deployment", deployment):
        return dict(record)
    raise Missing(f"The map has no deployment {deployment!r}. `scenekb deployments list` shows them.")


class NewPoses(BaseModel):
    model_config = ConfigDict(extra="forbid")

    trajectory: list[StampedPose] = Field(
        default=[], description="world_T_camera of the depth camera, as timestamp_ns, x, y, z, qx, qy, qz, qw"
    )
    map_T_world: Matrix | None = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.trajectory and not self.map_T_world:
            raise ValueError("give a trajectory, a map_T_world, or both")
        return self


class CorrectPoses(Command):
    deployment: str
    poses: NewPoses

    def apply(self, site: Site) -> dict[str, Any]:
        state, record, shots = site.state, _deployment(site, self.deployment), _shots(site)
        own = {key: shot for key, shot in shots.items() if shot.deployment == self.deployment}
        if self.poses.map_T_world:
            given = orthonormalize(checked_pose("map_T_world", self.poses.map_T_world))
            record |= {"map_T_world": given.tolist(), "placed_by": "given", "residual_m": None}
            state.put_record("deployment", self.deployment, record)
        new_T_old = dict.fromkeys(shots, np.eye(4))
        for key, world_T_camera in zip(own, self._world_T_cameras(list(own.values())), strict=True):
            state.put_record("pose", str(key), world_T_camera)
            new_T_old[key] = np.array(record["map_T_world"]) @ world_T_camera @ invert(own[key].map_T_camera)
        _remap(site, new_T_old)
        return {}

    def _world_T_cameras(self, shots: list[_Shot]) -> list[Pose]:
        if not (rows := self.poses.trajectory):
            return [shot.world_T_camera for shot in shots]
        stamps_ns = [shot.timestamp_ns for shot in shots]
        poses = Trajectory([row[0] for row in rows], [row[1:] for row in rows]).at(stamps_ns, _MAX_GAP_NS)
        if lacking := int(np.isnan(poses).any((1, 2)).sum()):
            raise InvalidInput(
                f"The trajectory has no pose for {lacking} of the deployment's {len(shots)} keyframes, stamped "
                f"from {min(stamps_ns) / 1e9:.3f} to {max(stamps_ns) / 1e9:.3f} s. Cover them all, with unit "
                f"quaternions and gaps of at most {_MAX_GAP_NS / 1e9:.0f} s."
            )
        return list(poses)


class RemoveDeployment(Command):
    deployment: str

    def apply(self, site: Site) -> dict[str, Any]:
        state, shots = site.state, _shots(site)
        _deployment(site, self.deployment)
        if len(state.records("deployment")) == 1:
            raise Conflict("This is the map's only deployment, which gives it its frame. Delete the map instead.")
        for number, event in state.records("event").items():
            if event["deployment"] == self.deployment:
                state.drop_record("event", number)
        remaining = {key: np.eye(4) for key, shot in shots.items() if shot.deployment != self.deployment}
        _remap(site, remaining, removed=self.deployment)
        for key in shots.keys() - remaining.keys():
            state.drop_record("pose", str(key))
        state.drop_deployment(self.deployment)
        return {}


class Reembed(Command):
    """With the embedder that the worker runs now."""

    def apply(self, site: Site) -> dict[str, Any]:
        if site.state.model != site.models.embedder_name:
            site.state.model = site.models.embedder_name
            site.state.put_record("map", "embedder", site.state.model)  # so that there is a new revision
            _remap(site, dict.fromkeys(site.keyframe_ids(), np.eye(4)), new_embedder=True)
        return {"model": site.state.model}
