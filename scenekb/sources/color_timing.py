"""Colour that was stamped at another time than its depth, and so saw the scene from another place."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.sources.convention import Convention
from scenekb.sources.registration import Outlines, contrast
from scenekb.sources.source import Source
from scenekb.sources.trajectory import PAIRING_NS


def color_motions(source: Source, convention: Convention, outlines: Mapping[int, Outlines]) -> Floats | None:
    """For each shot, the depth camera's motion from the time of its depth to that of its colour: then_T_now.

    None where the two are in step, or where the images show that only their stamps differ.
    """
    shots, motions = source.shots, np.tile(np.eye(4), (len(source.shots), 1, 1))
    for name, timeline in source.timelines.items():
        if apart := [n for n, s in enumerate(shots) if s.camera_name == name and abs(s.color_lag_ns) > PAIRING_NS]:
            then = timeline.poses_at([shots[n].timestamp_ns + shots[n].color_lag_ns for n in apart])
            now = np.array([shots[n].pose for n in apart])
            motions[apart] = np.linalg.inv(convention.world_T_camera(then)) @ convention.world_T_camera(now)
    motions[~np.isfinite(motions).all((1, 2))] = np.eye(4)
    if (motions == np.eye(4)).all():
        return None
    still, moved = contrast([*outlines.values()]), contrast([*after_motion(outlines, motions).values()])
    return None if still and moved and still > moved else motions


def after_motion(outlines: Mapping[int, Outlines], motions: Floats) -> dict[int, Outlines]:
    return {index: replace(each, rig=each.rig.with_color_moved(motions[index])) for index, each in outlines.items()}


def timing_notes(source: Source, is_followed: bool) -> list[str]:
    lags_ms = [shot.color_lag_ns / 1e6 for shot in source.shots if abs(shot.color_lag_ns) > PAIRING_NS]
    if not lags_ms:
        return []
    done = "Each is placed where the camera was at its own time" if is_followed else "They are taken as simultaneous"
    return [
        f"{len(lags_ms)} colour images are stamped about {np.median(np.abs(lags_ms)):.0f} ms from their depth. {done}."
    ]
