"""Coloured points, as they go over the wire."""

import numpy as np

POINT = np.dtype([("position_m", "<f8", 3), ("rgb", "u1", 3)])
