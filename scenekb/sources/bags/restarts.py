"""A simulator's clock starts again when it is reset, and then one stamp stands for two moments."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from scenekb.geometry.arrays import Ints

_STEP_BACK_NS = 500_000_000  # messages that merely arrive out of order are closer than this
_PAUSE_NS = 5 * 10**9  # put between two runs of the clock, so that no pose is interpolated across it


@dataclass(kw_only=True)
class Stamped:
    """The header stamps of one stream, kept flat because tf comes hundreds of times a second."""

    stamps_ns: array = field(default_factory=lambda: array("q"))
    places: array = field(default_factory=lambda: array("q"))  # of its messages among all those of the bag
    delay_ns: int = 0  # from the first message's stamp to its arrival, by the recorder's clock

    def add_stamp(self, stamp_ns: int, place: int, logged_ns: int) -> None:
        if not self.stamps_ns:
            self.delay_ns = logged_ns - stamp_ns
        self.stamps_ns.append(stamp_ns)
        self.places.append(place)


def undo_restarts(streams: Sequence[Stamped]) -> list[str]:
    """Makes each run of the clock follow the one before, in all streams alike. Returns what the user should know."""
    for clock in sorted(streams, key=lambda stream: -len(stream.stamps_ns)):
        stamps_ns = np.array(clock.stamps_ns)
        if len(restarts := _restarts(stamps_ns)):
            break
    else:
        return []
    shifts_ns = np.r_[0, np.cumsum(stamps_ns[restarts - 1] - stamps_ns[restarts] + _PAUSE_NS)]
    if shifts_ns.min() < 0 or shifts_ns.max() > 2**61:
        return []
    places = np.array(clock.places)[restarts]
    for stream in streams:
        own_ns = np.array(stream.stamps_ns, np.int64)
        # Messages that were on their way at a restart arrive among the new ones, so a stream's own steps tell best.
        if len(own := _steps_back(own_ns)) == len(restarts):
            runs = np.searchsorted(own, np.arange(len(own_ns)), "right")
        else:
            runs = np.searchsorted(places, stream.places, "right")
        stream.stamps_ns = array("q", (own_ns + shifts_ns[runs]).tobytes())
    before_s, after_s = stamps_ns[restarts[0] - 1 : restarts[0] + 1] / 1e9
    return [
        f"The clock restarts {len(restarts)} time(s), first from {before_s:.3f} to {after_s:.3f} s, as when a "
        "simulator is reset. Later stamps are moved on, to follow the earlier ones."
    ]


def _steps_back(stamps_ns: Ints) -> Ints:
    return np.flatnonzero(np.diff(stamps_ns) < -_STEP_BACK_NS) + 1


def _restarts(stamps_ns: Ints) -> Ints:
    """Steps back that last, unlike one wrong stamp, and that cover time again, unlike parts that are out of order."""
    steps = _steps_back(stamps_ns)
    steps = steps[(steps >= 2) & (steps < len(stamps_ns) - 1)]
    steps = steps[(stamps_ns[steps + 1] < stamps_ns[steps - 1]) & (stamps_ns[steps - 2] > stamps_ns[steps])]
    runs = sorted((run.min(), run.max()) for run in np.split(stamps_ns, steps) if len(run))
    return steps if any(later[0] <= earlier[1] for earlier, later in pairwise(runs)) else steps[:0]
