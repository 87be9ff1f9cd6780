"""A bookcase shows only as thin edges round its rows of books, so it is found from the rows."""

import numpy as np

from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.patches import Kind

_SHORTEST_ROW_M = 0.35
_FRAME_M = 0.16  # how far a frame reaches past its rows
_SHELF_PITCH_M = 0.45


def with_shelving(bodies: list[Body]) -> list[Body]:
    for rows in _stacks([b for b in bodies if b.kind is Kind.CROWD and max(b.extent[:2]) > _SHORTEST_ROW_M]):
        low, high = np.min([row.low for row in rows], 0), np.max([row.high for row in rows], 0)
        if len(rows) < 2 or high[2] - low[2] < 0.6:
            continue
        low, high = low - np.array([_FRAME_M, _FRAME_M, 2]), high + np.array([_FRAME_M, _FRAME_M, _SHELF_PITCH_M])
        near = dict.fromkeys(other for row in rows for other in row.contacts)
        near |= dict.fromkeys(other for body in near if _is_frame(body) for other in body.contacts)
        parts = [body for body in near if _is_frame(body) and (low < body.low).all() and (body.high < high).all()]
        if parts:
            frame = max(parts, key=lambda body: body.size)
            for part in parts:
                if part is not frame:
                    frame.absorb(part)
            frame.hint = "bookshelf"
    return [body for body in bodies if body.version >= 0]


def _is_frame(body: Body) -> bool:
    """A board or an upright, not a box or a vase that stands on the shelf."""
    thin, _, long = sorted(body.extent)
    return body.kind is Kind.SOLID and (long > 0.7 or (not body.votes.bits[2] and (long > 0.45 or thin < 0.1)))


def _stacks(rows: list[Body]) -> list[list[Body]]:
    stacks: list[list[Body]] = []
    for row in sorted(rows, key=lambda row: row.low[2]):
        if stack := next((stack for stack in stacks if any(_is_over(row, lower) for lower in stack)), None):
            stack.append(row)
        else:
            stacks.append([row])
    return stacks


def _is_over(upper: Body, lower: Body) -> bool:
    shared = [min(upper.high[i], lower.high[i]) - max(upper.low[i], lower.low[i]) for i in (0, 1)]
    return min(shared) > 0 and max(shared) > 0.25 and upper.low[2] - lower.high[2] < _SHELF_PITCH_M
