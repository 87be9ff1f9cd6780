"""What a closer look at the stored pictures adds to the objects that a description names."""

import re
from dataclasses import replace

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.details.looks import Look
from scenekb.perception.calibration import MATCH
from scenekb.queries.nouns import nouns
from scenekb.queries.typed.named import Named
from scenekb.queries.typed.ranking import SURE
from scenekb.queries.typed.relations import gap_m
from scenekb.queries.typed.scene import Scene

_SURE_FIND = 0.5  # a look's confidence is a share among some 350 rivals, so it is lower than a label's
_VOUCHING = 0.75
_SAME_M = 0.02
_LARGE_M = 0.5
_EACH_PLACE, _PASSED_OVER = 0.9, 0.5  # weights


def visible_phrase(description: str) -> str:
    """What a look can be for. A picture does not show whose a thing is, and the embedder cannot tell an open one."""
    table, (*before, noun) = nouns(), description.casefold().split() or [""]
    unseen = table.looks - table.legible
    return " ".join([*(word for word in before if word not in unseen and not word.endswith("'s")), noun])


def with_look(scene: Scene, named: Named, description: str, look: Look) -> Named:
    """A sure label outlasts a look that refutes it, and one that ends at a piece of its object."""
    is_sure = named.chances >= SURE
    sure, named = named.rows[is_sure], named.at(is_sure | ~np.isin(named.rows, scene.rows_of(look.refuted)))
    if not (hits := {scene.rows[key]: confidence for key, confidence in look.hits.items() if key in scene.rows}):
        return named
    rows, confidences, checked = np.array(list(hits)), np.array(list(hits.values())), _still_to_check(description)
    wholes, is_standing_in = scene.wholes_of(rows), stands_in(named, description)
    if len(sure) and not is_standing_in:
        gaps_m = gap_m(scene.boxes[rows, None], scene.boxes[sure])
        rows = np.where(scene.is_part[rows] & (gaps_m.min(1) <= _SAME_M), sure[gaps_m.argmin(1)], rows)
    found = _found(scene, rows, confidences, named.rows[named.labelled])
    is_new = ~np.isin(rows, named.rows[named.labelled])
    if is_standing_in and is_new.any():  # the door is no longer needed for "door handle"
        return replace(found.at(is_new), dropped=checked)
    if len(sure):  # where the map has sure cups, it takes a plain find to add a "coffee cup"
        is_kept = ~is_new | ((confidences >= _VOUCHING) & (not are_large(scene, sure)))
        rows, found, is_new = rows[is_kept], found.at(is_kept), is_new[is_kept]
    if is_new.any() and not set(named.dropped) <= set(checked):
        return replace(found.at(is_new), dropped=checked)
    both = named.at(np.isin(named.rows, sure) | ~np.isin(named.rows, wholes)).union(found)
    # Its order is the look's, which also weighs how well each is outlined.
    places = np.full(len(scene.ids), _PASSED_OVER)
    places[rows[::-1]] = np.maximum(_EACH_PLACE ** np.arange(len(rows)), _PASSED_OVER)[::-1]
    return replace(both, weights=both.weights * places[both.rows], dropped=checked if is_new.any() else named.dropped)


def stands_in(named: Named, description: str) -> bool:
    """Whether it is the noun that no label bore out."""
    return "".join(re.split(" (?:of|with) ", description.casefold())[0].split()[-1:]) in named.dropped


def are_large(scene: Scene, rows: Ints) -> bool:
    """Such things are not missed, and what a look outlines is only a piece of one."""
    return bool(np.median(scene.sizes[rows].max(1)) > _LARGE_M)


def vouched_for(scene: Scene, look: Look | None) -> Ints:
    """Those that fit a phrase so much better than its bare noun that they have its colours too."""
    return scene.rows_of(key for key, confidence in (look.hits if look else {}).items() if confidence >= _VOUCHING)


def _found(scene: Scene, rows: Ints, confidences: Floats, labelled: Ints) -> Named:
    chances = np.interp(confidences, (0, _SURE_FIND, 1), (0, SURE, 1))
    is_renamed = ~scene.is_part[rows] & ~np.isin(rows, labelled)
    is_guess = is_renamed & ((scene.confidences[rows] >= SURE) | (chances < SURE))
    return Named(rows, MATCH + (1 - MATCH) * chances, np.ones(len(rows)), chances * ~is_guess, ~is_guess)


def _still_to_check(description: str) -> tuple[str, ...]:
    """A look for a red mug may end at a blue one."""
    before_noun = description.casefold().partition(" with ")[0].split()[:-1]
    return tuple(word for word in before_noun if word in nouns().looks or word.endswith("'s"))
