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
# For each: how it is asked, and the lead over every rival, in logits, from which it is seldom wrong.
_LEGIBLE = {"color": ("{} color", 0.5), "material": (f"{{}} {ANYTHING}", 1.0)}
_MOST_HINTED_LOGITS = 1.0
_CERTAIN_LOGITS = 10.0
_MOST_LOOKED_AT = 200


def state_logits(namer: Namer, rows: Ints, word: str) -> Floats:
    """The log odds that the word is true of each, against the likeliest word that it rules out. 0 is unknown."""
    scene, logits = namer.scene, np.zeros(len(rows))
    same, rivals = nouns().contrast(word)
    if rivals and len(seen := np.flatnonzero(~scene.imported[rows])[:_MOST_LOOKED_AT]):
        logits[seen] = _by_views(namer, rows[seen], word)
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


def _by_views(namer: Namer, rows: Ints, word: str) -> Floats:
    """Each rival has one word: with all of its synonyms, it would win by luck."""
    kind, values = next(pair for pair in nouns().states.items() if any(word in value for value in pair[1]))
    same = list(dict.fromkeys([word, *(value[0] for value in values if word in value)]))
    rivals = [value[0] for value in values if word not in value]
    # Colours look the same on anything, so their texts are embedded once. An open door is not like an open book.
    prompt, sure_lead = _LEGIBLE.get(kind, ("", 0))
    noun = namer.scene.label_of[rows[0]] or ANYTHING
    texts = [prompt.format(each) or f"{each} {noun}" for each in (*same, *rivals)]
    likeness = namer.likeness([namer.scene.ids[row] for row in rows], texts)
    leads = likeness[:, : len(same)].max(1) - likeness[:, len(same) :].max(1)
    if not sure_lead:
        return leads.clip(-_MOST_HINTED_LOGITS, _MOST_HINTED_LOGITS)
    return np.where(leads > 0, leads * CONFIRMED_LOGITS / sure_lead, leads)
