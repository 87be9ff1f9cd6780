from dataclasses import replace

import numpy as np
import pytest

from scenekb.sources.simulator import Sensor, SimulatedRecording, small_kitchen


@pytest.fixture(scope="session")
def frames():
    """A short walk around a generated kitchen, in a Z-up world, with a hole in each depth image."""
    recording = SimulatedRecording(*small_kitchen(), sensor=Sensor(width=128), start_ns=1_700_000_000 * 10**9)
    made = [frame for _, frame in recording.frames()]
    for frame in made:
        frame.depth_m[:6, :9] = np.nan
    return [replace(frame, masks=None) for frame in made]
