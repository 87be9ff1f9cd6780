"""Frames as a robot's faults make them, for the fault run and the soak to mix in."""

from dataclasses import replace

import numpy as np

from scenekb.geometry.poses import pose_from

HELD_BACK, REFUSED = "held back", "refused"
SITE_M = 100  # no sound frame of these benchmarks shows anything farther out


def _shifted(frame, offset_m):
    return replace(frame, world_T_camera=pose_from(np.eye(3), offset_m) @ frame.world_T_camera)


def _with_intrinsics(frame, **values):
    return replace(frame, depth_camera=replace(frame.depth_camera, **values))


_FAULTS = (
    (HELD_BACK, lambda frame: _shifted(frame, (500_000, 5_000_000, 0))),
    (REFUSED, lambda frame: _with_intrinsics(frame, fx=10, fy=10)),
    (HELD_BACK, lambda frame: _shifted(frame, (10_000, 0, 0))),
    (REFUSED, lambda frame: _with_intrinsics(frame, fx=0.8, fy=1.1, cx=0.5, cy=0.5)),
    (HELD_BACK, lambda frame: _shifted(frame, (0, 0, -300))),
    (REFUSED, lambda frame: replace(frame, world_T_camera=np.full((4, 4), np.nan))),
)


def mixed_in(frame, index, bad_every):
    """The frame to send, and what must become of it: None if it must be mapped. The very first is a bad one."""
    if not bad_every or index % bad_every:
        return frame, None
    fate, spoil = _FAULTS[index // bad_every % len(_FAULTS)]
    return spoil(frame), fate


def ghosts(graph):
    return [
        f"{node['id']} lies where only a bad frame was"
        for part in ("objects", "places", "rooms")
        for node in graph[part]
        if np.abs(node["position"]).max() > SITE_M
    ]


def add_option(parser):
    def every(text):
        if int(text) < 4:
            parser.error("--bad-every must be 4 or more: a run begins with three sound frames in a row")
        return int(text)

    parser.add_argument("--bad-every", type=every, metavar="N", help="spoil every Nth frame, in one of six ways")
