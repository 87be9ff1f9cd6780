"""Counts the keyframes of a run that are weighed less than others, so that whoever sent them can be told why."""

from typing import NamedTuple

from scenekb.ingest.surfaces.scan import Scan
from scenekb.ingest.surfaces.sightings import sharpness_of
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState

RECORD = "frame_quality"

_BLURRED = 1.9  # sharpness
_MANY = 0.25


class Quality(NamedTuple):
    keyframes: int = 0
    blurred: int = 0
    noisy: int = 0
    unfitting: int = 0

    def notes(self, corrected: int) -> list[str]:
        reasons = (
            (self.blurred, "are blurred, so they count for less in naming things. Move the camera more slowly."),
            (self.noisy, "have noisy depth, which was smoothed. Small things may be missing."),
            (self.unfitting, "do not fit the map, so they remove nothing from it. Check their poses."),
            (corrected, "had their poses refined against the map."),
        )
        return [
            f"{count} of {self.keyframes} keyframes {why}" for count, why in reasons if count > _MANY * self.keyframes
        ]


def note_quality(state: MapState, keyframe: Keyframe, scan: Scan, fits: bool) -> None:
    if not scan.depth_m.any():
        return
    own = 1, sharpness_of(keyframe) < _BLURRED, scan.was_noisy, not fits
    earlier = state.record(RECORD, keyframe.deployment, Quality())
    state.put_record(RECORD, keyframe.deployment, [a + b for a, b in zip(earlier, own, strict=True)])
