"""Array aliases, named for their content."""

from typing import Any  # noqa: F401

import numpy as np
from numpy.typing import NDArray

# Quoted for the client, since the NumPy of ROS 2 Humble cannot subscript these.
Floats = NDArray["np.floating[Any]"]
Ints = NDArray["np.integer[Any]"]
Bools = NDArray[np.bool_]
Image = NDArray[np.uint8]  # height x width x 3, RGB
Pose = NDArray[np.float64]  # 4 x 4; a_T_b takes coordinates in b to coordinates in a
