import numpy as np
import pytest

from scenekb.ingest.trails import Trail, not_begun
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from tests.bare_frames import UTM, bare_frame

SPOTS = {".": (0, 0, 0), "u": UTM, "k": (10_000, 0, 0), "n": (0, 30, 0), "z": (0, 0, -12)}


@pytest.mark.parametrize(
    ("run", "believed"),
    [
        (".", "."),
        (".uuuuu", " uuuuu"),
        ("..k...", ".. ..."),
        ("..k", ".. "),
        ("....k..n..z..", ".... .. .. .."),
        ("...k.k.kk.k", "... . .  . "),
        ("...knz...", "...   ..."),
        ("...kkk.", "...kkk."),
        ("...n.nnn.n.n", "...n.nnn.n.n"),
    ],
)
def test_a_pose_that_leaps_counts_only_if_later_frames_bear_it_out(run, believed):
    state, taken = MapState("model"), []
    for index, spot in enumerate(run):
        doubt = Trail(state, "d").follow(Keyframe(index, "d", 0, np.eye(4), bare_frame(index, SPOTS[spot])))
        taken += doubt.borne_out if doubt else [index]
    taken += Trail(state, "d").begin() if not_begun(state) else []
    assert len(taken) == len({*taken})
    assert "".join(spot if index in taken else " " for index, spot in enumerate(run)) == believed
