"""A deployment joins a map."""

from typing import Any, get_args

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import level, orthonormalize
from scenekb.ingest.command import Command
from scenekb.ingest.site import Site
from scenekb.scene.deployment import Deployment
from scenekb.scene.fields import Matrix, PointM
from scenekb.scene.frame_codec import checked_pose
from scenekb.scene.graph import HistoryKind


class OpenDeployment(Command):
    """Changes nothing if the map has a coordinate frame and nothing says where the deployment lies in it."""

    id: str
    up_world: PointM = (0, 0, 1)
    same_frame: bool = False
    map_T_world: Matrix | None = None
    residual_m: float | None = None
    live: bool = False

    def apply(self, site: Site) -> dict[str, Any]:
        state = site.state
        if state.record("deployment", self.id):
            return {"placed": True}
        site.require_own_embedder()
        earlier = sorted(map(Deployment.model_validate, state.records("deployment").values()), key=lambda d: d.number)
        is_empty = all(node.kind in get_args(HistoryKind) for node in state.graph.nodes.values())
        if not (placement := self._placement(earlier, map_is_empty=is_empty)):
            return {"placed": False}
        placed_by, map_T_world = placement
        deployment = Deployment(
            id=self.id,
            number=earlier[-1].number + 1 if earlier else 1,
            map_T_world=map_T_world.tolist(),
            placed_by=placed_by,
            residual_m=self.residual_m,
            live=self.live,
        )
        state.put_record("deployment", self.id, deployment.model_dump())
        return {"placed": True}

    def _placement(self, earlier: list[Deployment], map_is_empty: bool) -> tuple[Any, Pose] | None:
        if self.map_T_world is not None:
            pose = orthonormalize(checked_pose("map_T_world", self.map_T_world))
            return "given" if self.residual_m is None else "aligned", pose
        if earlier and self.same_frame:
            return "same_frame", np.array(earlier[0].map_T_world)
        if earlier or not (map_is_empty or self.same_frame):
            return None
        if np.linalg.norm(self.up_world) < 1e-6:
            raise InvalidInput("up_world has no direction. Give the world's up axis, such as [0, 0, 1].")
        return "first", level(self.up_world)
