"""Poses that lay many objects of one level map on look-alikes in another. Level maps differ by a yaw and a shift."""

import numpy as np
from scipy.spatial.transform import Rotation

from scenekb.geometry.arrays import Bools, Floats, Ints, Pose
from scenekb.geometry.poses import pose_from, transform

REACH_M = 0.25  # an object seen from two sides has two centres this far apart
_SHORTEST_BASE_M = 0.4
_MOST_TRIED = 5000


class Pairings:
    """Row i says that the new object `which[i]`, at `new_m[i]`, may be the old one at `old_m[i]`."""

    def __init__(self, which: Ints, new_m: Floats, old_m: Floats) -> None:
        self.which, self.new_m, self.old_m = which, new_m, old_m

    def fitting(self, old_T_new: Pose) -> Bools:
        return np.linalg.norm(transform(old_T_new, self.new_m) - self.old_m, axis=1) < REACH_M

    def support(self, old_T_new: Pose) -> int:
        """How many objects the pose explains. Many fragments on one look-alike count once."""
        fitting = self.fitting(old_T_new)
        return min(len(set(self.which[fitting].tolist())), len(np.unique(self.old_m[fitting], axis=0)))

    def proposals(self, count: int) -> list[Pose]:
        """Poses that differ from each other, best first."""
        poses = self._poses_from_twos()
        chosen: list[Pose] = []
        for index in np.argsort([-int(self.fitting(pose).sum()) for pose in poses], kind="stable"):
            if len(chosen) < count and not any(self.alike(poses[index], other) for other in chosen):
                chosen.append(poses[index])
        return chosen

    def alike(self, a: Pose, b: Pose) -> bool:
        return bool(np.linalg.norm(transform(a, self.new_m) - transform(b, self.new_m), axis=1).mean() < 2 * REACH_M)

    def _poses_from_twos(self) -> list[Pose]:
        i, j = np.triu_indices(len(self.which), 1)
        new, old = self.new_m[j] - self.new_m[i], self.old_m[j] - self.old_m[i]
        new_base_m, old_base_m = np.hypot(new[:, 0], new[:, 1]), np.hypot(old[:, 0], old[:, 1])
        rigid = np.hypot(new_base_m - old_base_m, new[:, 2] - old[:, 2]) < REACH_M / 2
        tried = np.random.default_rng(0).permutation(np.flatnonzero(rigid & (new_base_m > _SHORTEST_BASE_M)))
        if not len(tried := tried[:_MOST_TRIED]):
            return []
        yaws = np.arctan2(old[tried, 1], old[tried, 0]) - np.arctan2(new[tried, 1], new[tried, 0])
        turns = Rotation.from_rotvec(yaws[:, None] * [0, 0, 1])
        shifts = self.old_m[i[tried]] + old[tried] / 2 - turns.apply(self.new_m[i[tried]] + new[tried] / 2)
        return [pose_from(*parts) for parts in zip(turns.as_matrix(), shifts, strict=True)]
