"""Runs, their placement and their poses."""

from collections.abc import Sequence

from scenekb.client import answers
from scenekb.client.answers import Json
from scenekb.client.calls.base import Calls, Numbers, floats
from scenekb.client.connection import segment


class DeploymentCalls(Calls):
    def open_deployment(self, deployment: str, placement: Json) -> answers.Standing:
        """`scenekb.client.upload.placement` makes a placement."""
        return self.put(f"deployments/{segment(deployment)}", placement)

    def deployment(self, deployment: str) -> answers.Standing:
        return self.get(f"deployments/{segment(deployment)}")

    def settle(self, deployment: str) -> answers.Standing:
        return self.post(f"deployments/{segment(deployment)}/settle")

    def correct_poses(
        self, deployment: str, trajectory: Sequence[Numbers] = (), map_T_world: Sequence[Numbers] | None = None
    ) -> answers.Moved:
        """Rows of the trajectory are timestamp_ns, x, y, z, qx, qy, qz, qw of the depth camera."""
        rows = [[int(stamp_ns), *map(float, pose)] for stamp_ns, *pose in trajectory]
        matrix = None if map_T_world is None else list(map(floats, map_T_world))
        return self.put(f"deployments/{segment(deployment)}/poses", {"trajectory": rows, "map_T_world": matrix})

    def undo_correction(self, deployment: str) -> answers.Moved:
        return self.delete(f"deployments/{segment(deployment)}/poses")

    def retry(self, deployment: str, jumps: bool = False, as_deployment: str | None = None) -> answers.Standing:
        """Maps the frames that were set aside."""
        return self.post(f"deployments/{segment(deployment)}/retry", {"jumps": jumps, "deployment": as_deployment})

    def remove_deployment(self, deployment: str, accept_loss: bool = False) -> answers.Removed:
        return self.request("DELETE", f"deployments/{segment(deployment)}", params={"accept_loss": accept_loss})
