"""Lays people's edits over the rooms. An edit holds points, not ids, so it outlasts any change of outline."""

from collections.abc import Iterable
from typing import Any

import shapely

from scenekb.ingest.space.open_plan import Anchor, Part, divide_by_anchors


def edited(parts: list[Part], edits: Iterable[dict[str, Any]]) -> list[Part]:
    for edit in edits:
        points = shapely.multipoints(edit["points_xy"])
        touched = [part for part in parts if part.outline_m.intersects(points)]
        if touched:
            parts = [part for part in parts if part not in touched] + _result(edit, touched)
    return parts


def _result(edit: dict[str, Any], touched: list[Part]) -> list[Part]:
    if edit["action"] == "rename":
        return [Part(part.outline_m, edit["label"]) for part in touched]
    if edit["action"] == "merge":
        return [Part(shapely.union_all([part.outline_m for part in touched]), None)]
    if len(touched) > 1:  # the points have come to lie in two rooms anyway
        return touched
    anchors = [Anchor(x, y, str(number), None) for number, (x, y) in enumerate(edit["points_xy"])]
    return divide_by_anchors(touched[0].outline_m, anchors)
