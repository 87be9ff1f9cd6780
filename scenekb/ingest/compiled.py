"""The one way in which this package compiles a loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Cached on disk, free of the GIL, and with numpy's rules for division by zero."""
    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy")(loop))
