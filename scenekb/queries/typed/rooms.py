"""Ranks rooms and floors against a typed query."""

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.queries.typed.evaluation import Evaluation
from scenekb.queries.typed.language import ORDERINGS, Condition, Thing
from scenekb.queries.typed.ranking import Ranking
from scenekb.queries.typed.scene import Scene
from scenekb.queries.typed.wording import condition_words, storey_words

_UNNAMED_SCORE = 0.45


def rank_spaces(evaluation: Evaluation, thing: Thing) -> tuple[Ranking, list[str]]:
    """With the id for each row."""
    scene, are_rooms = evaluation.namer.scene, thing.layer == "rooms"
    ids = [room.id for room in scene.rooms] if are_rooms else list(scene.floors)
    if not ids:
        evaluation.unseen.append(f"The map has no {thing.layer}: they come from a recording or an occupancy map.")
    evaluation.note_unseen(thing)
    ranking = _named(scene, thing, ids)
    # For each room, and for the objects outside every room, the row of the space that it is a part of.
    parts = [-1 if room.floor is None else room.floor for room in scene.rooms]
    space_of = np.array([*(range(len(ids)) if are_rooms else parts), -1])
    if thing.floor is not None:
        on_it = np.isin(ranking.rows, space_of[scene.rooms_on(thing.floor)])
        ranking.require(storey_words(thing.floor), on_it.astype(float))
    if thing.room:
        ranking.require(f"with the {thing.room}", np.isin(ranking.rows, space_of[scene.rooms_named(thing.room)]) * 1.0)
    evaluation.unchecked += filter(None, [thing.state, thing.use, thing.not_room])
    for condition in sorted(thing.where, key=lambda one: one.kind in ORDERINGS):
        if (degrees := _degrees(evaluation, ranking, condition, space_of)) is None:
            evaluation.unchecked.append(condition_words(condition))
        else:
            ranking.require(condition_words(condition), 1 - degrees if condition.negated else degrees)
    return ranking, ids


def _named(scene: Scene, thing: Thing, ids: list[str]) -> Ranking:
    """A room that has no name may be the one asked for."""
    names = [name for name in (thing.id, thing.description, *thing.alternatives) if name]
    found = {row for name in names for row in scene.rooms_named(name)} if thing.layer == "rooms" else set()
    found |= {row for row, key in enumerate(ids) if key in names or not names}
    rows = np.array(sorted(found) or (scene.unnamed_rooms if thing.layer == "rooms" else []), int)
    sure = np.full(len(rows), bool(found))
    return Ranking(rows, np.where(sure, 1, _UNNAMED_SCORE), np.ones(len(rows)), sure, sure.astype(float))


def _degrees(evaluation: Evaluation, ranking: Ranking, condition: Condition, space_of: Ints) -> Floats | None:
    scene, other = evaluation.namer.scene, condition.to[0] if condition.to else Thing()
    if condition.kind in ("largest", "smallest"):
        areas_m2 = np.array([room.area_m2 for room in scene.rooms] + [0])
        merits = np.array([areas_m2[space_of == row].sum() for row in ranking.rows])
        merits *= 1 if condition.kind == "largest" else -1
        standing = np.sort(merits[ranking.holds])[::-1][condition.rank - 1 : condition.rank]
        return np.isin(merits, standing).astype(float)
    is_room = other == Thing(room=other.room)
    if condition.kind in ("near", "beside", "at") and other.room and is_room:
        beside = {key for row in scene.rooms_named(other.room) for key in scene.rooms[row].neighbors}
        rooms = [number for number, room in enumerate(scene.rooms) if room.id in beside]
    elif condition.kind in ("with", "contains") and other.room and is_room:
        rooms = scene.rooms_named(other.room)
    elif condition.kind in ("with", "contains", "supports"):
        held = evaluation.rank(other, as_landmark=True)
        rooms = scene.room_of[held.rows[held.holds & held.labelled]].tolist()
        if not held.sure[held.holds & held.labelled].all():
            evaluation.doubts.append(f"The map is not sure of every {other.description or 'object'}.")
    else:
        return None
    return np.isin(ranking.rows, space_of[rooms]).astype(float)
