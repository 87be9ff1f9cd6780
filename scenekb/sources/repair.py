"""What is done to one camera's frames because the data shows a fault in them, and how the user is told."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from scenekb.geometry.camera import Camera
from scenekb.sources.source import Rig, Source


@dataclass(frozen=True)
class Repair:
    lag_ns: int = 0  # by which the camera's stamps are behind the clock of the poses
    focal_factors: tuple[float, float] = (1.0, 1.0)  # for fx and fy
    along_ray: bool = False

    def applied(self, source: Source, camera_name: str) -> Source:
        if self == Repair():
            return source
        rig_of = cache(self._rig)
        own = [shot for shot in source.shots if shot.camera_name == camera_name]
        stamps_ns, poses = [shot.timestamp_ns + self.lag_ns for shot in own], [shot.pose for shot in own]
        if self.lag_ns:
            poses = list(source.timelines[camera_name].poses_at(stamps_ns))
        repaired = [
            replace(shot, timestamp_ns=stamp_ns, pose=pose, rig=rig_of(shot.rig))
            for shot, stamp_ns, pose in zip(own, stamps_ns, poses, strict=True)
        ]
        return replace(source, shots=[*(shot for shot in source.shots if shot.camera_name != camera_name), *repaired])

    def notes(self, given: Camera, whose: str) -> Iterator[str]:
        if self.along_ray:
            yield f"The depth{whose} is measured along the ray, not along z (--depth-along ray), so it is converted."
        if self.lag_ns:
            yield f"{lag_in_words(self.lag_ns, whose)}, so its frames are posed and stamped by the clock of the poses."
        if self.focal_factors != (1, 1):
            yield f"{focal_in_words(given, self.focal_factors, whose)}, so that is used. Correct the calibration."

    def _rig(self, rig: Rig) -> Rig:
        x, y = self.focal_factors
        depth = replace(rig.depth, fx=rig.depth.fx * x, fy=rig.depth.fy * y)
        # Colour that has depth's intrinsics has their fault too.
        as_depth = rig.depth.resized(rig.color.width, rig.color.height)
        is_shared = np.allclose((rig.color.fx, rig.color.fy), (as_depth.fx, as_depth.fy), rtol=0.02)
        color = replace(rig.color, fx=rig.color.fx * x, fy=rig.color.fy * y) if is_shared else rig.color
        return replace(rig, color=color, depth=depth, depth_along_ray=rig.depth_along_ray or self.along_ray)


def lag_in_words(lag_ns: int, whose: str) -> str:
    way = "lags" if lag_ns > 0 else "is ahead of"
    return f"The camera's clock{whose} {way} that of the poses by {abs(lag_ns) / 1e9:.3f} s"


def focal_in_words(given: Camera, factors: tuple[float, float], whose: str) -> str:
    wrong = (
        f"{name} is about {value * factor:.0f}, not {value:.0f}"
        for name, value, factor in zip(("fx", "fy"), (given.fx, given.fy), factors, strict=True)
        if factor != 1
    )
    return f"The intrinsics{whose} do not fit the depth images: the data shows that {' and '.join(wrong)}"
