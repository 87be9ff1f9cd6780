"""Whether things are red, open or wooden: by their attributes and labels, and else by their stored views."""

from collections.abc import Mapping

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.queries.nouns import nouns
from scenekb.queries.typed.naming import ANYTHING, Namer
from scenekb.scene.attributes import Value

CONFIRMED_LOGITS = 1.5
DENIED_LOGITS = -3.0  # a thing may have several colours, so it takes more to deny one
# The embedder reads colours and materials. Of open, switched on or tidy it knows little more than chance.
_LEGIBLE = ("color", "material")
_MOST_HINTED_LOGITS = 1.0
_CERTAIN_LOGITS = 10.0
_MOST_LOOKED_AT = 200


def state_logits(namer: Namer, rows: Ints, word: str) -> Floats:
    """The log odds that the word is true of each, against the likeliest word that it rules out. 0 is unknown."""
    scene, logits = namer.scene, np.zeros(len(rows))
    same, rivals = nouns().contrast(word)
    if rivals and len(seen := np.flatnonzero(~scene.imported[rows])[:_MOST_LOOKED_AT]):
        likeness = _likeness(namer, rows[seen], [*same, *rivals])
        logits[seen] = likeness[:, : len(same)].max(1) - likeness[:, len(same) :].max(1)
        if not any(word in value for kind in _LEGIBLE for value in nouns().states[kind]):
            logits = logits.clip(-_MOST_HINTED_LOGITS, _MOST_HINTED_LOGITS)
    for words, logit in (rivals, -_CERTAIN_LOGITS), (same, _CERTAIN_LOGITS):
        labels = [label for label, name in scene.labels.names.items() if not set(words).isdisjoint(name[:-1])]
        logits[np.isin(rows, [row for label in labels for row in scene.labelled[label]])] = logit
    for at in np.flatnonzero(np.isin(rows, list(scene.attributes))):
        if (is_so := _noted(scene.attributes[rows[at]], same, rivals)) is not None:
            logits[at] = _CERTAIN_LOGITS if is_so else -_CERTAIN_LOGITS
    return logits


def _noted(attributes: Mapping[str, Value], same: list[str], rivals: list[str]) -> bool | None:
    """As in "state": "open", "broken": true, or "owner": "Bob". A longer text may mention the word in passing."""
    noted = {
        name.casefold(): value.casefold() if isinstance(value, str) else value for name, value in attributes.items()
    }
    if same[0].endswith("'s") and isinstance(owner := noted.get("owner"), str):
        return same[0].removesuffix("'s") in owner.split()
    for words, is_so in (same, True), (rivals, False):
        for word in (word.removeprefix("switched-") for word in words):
            if word in noted.values() or noted.get(word) is True:
                return is_so
            if noted.get(word) is False:
                return not is_so
    return None


def color_of(namer: Namer, row: int) -> str | None:
    rows = np.array([row])
    logits = {same[0]: state_logits(namer, rows, same[0])[0] for same in nouns().states["color"]}
    best = max(logits, key=logits.__getitem__)
    return best if logits[best] >= CONFIRMED_LOGITS else None


def _likeness(namer: Namer, rows: Ints, words: list[str]) -> Floats:
    # Colours look the same on anything, so their texts are embedded once. An open door is not like an open book.
    noun = ANYTHING if words[0] in nouns().colors else namer.scene.label_of[rows[0]]
    return namer.likeness([namer.scene.ids[row] for row in rows], [f"{word} {noun}" for word in words])
