"""What a sentence wants to know, where it has none of the plain forms: the words around its things are embedded."""

import re
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.queries.nouns import name_of, nouns, thing_nouns, words_of
from scenekb.queries.typed.naming import Namer
from scenekb.queries.words.forms import Form, plain

Embed = Callable[[Sequence[str]], Floats]

_RIDGE = 0.1
_LEAST_LEAD = 0.15
_LONGEST_FRAME_WORDS = 14
_MOST_MODIFIERS = _MOST_JOINTS = 4
_MOST_UNKNOWN = 2
_DETERMINERS = ("the", "a", "an", "my", "our", "your", "any", "this", "these")
_JOINT = re.compile(r" (?:from|(?<!next )(?<!close )(?<!closest )(?<!nearest )(?<!adjacent )to|and|is) ")
_IS_PLACED = re.compile(r"'s (?=(?:in|on|by|under|next|near)\b)")
_SLOTS = {"X": "the thing", "Y": "the other thing"}


class _Framed(NamedTuple):
    frame: str  # with a slot for each thing
    things: tuple[str, ...]


def intended_form(namer: Namer, text: str) -> tuple[Form, list[str]] | None:
    """With the words that no example has, since they may change the question. None if it only asks for a thing."""
    said = plain(text)
    if not (namer.embed and (whole := _framed(namer, said, "X"))):
        return None
    for framed in (*_in_two(namer, said), whole):
        intent = _intent_of(namer.embed, framed.frame)
        things = framed.things * (2 if intent == "distance" and framed.frame.endswith("between X") else 1)
        unknown = [word for word in words_of(framed.frame) if word not in _vocabulary()]
        if intent and (intent == "distance") == (len(things) == 2) and len(unknown) <= _MOST_UNKNOWN:
            is_indefinite = intent == "whether" and not things[0].startswith(("the ", "my ", "our "))
            return Form("exists" if is_indefinite else intent, *things), unknown
    return None


def warm(embed: Embed) -> None:
    _weights(embed)


def _in_two(namer: Namer, said: str) -> list[_Framed]:
    for joint in list(_JOINT.finditer(said))[:_MOST_JOINTS]:
        first, second = _framed(namer, said[: joint.start()], "X"), _framed(namer, said[joint.end() :], "Y")
        if first and second:
            return [_Framed(first.frame + joint[0] + second.frame, first.things + second.things)]
    return []


def _framed(namer: Namer, said: str, slot: str) -> _Framed | None:
    """The thing runs from the article of the first name to the last word that no example has after its thing."""
    words = re.findall(r"'s\b|[^\s,']+(?:'(?!s\b)\w+)?|,", said)
    if not (names := [at for at, word in enumerate(words) if _is_name(namer, word)]):
        return None
    start, end = names[0], len(words)
    for at in range(start - 1, max(start - _MOST_MODIFIERS, 0) - 1, -1):
        if words[at] in ("of", "is", "are", ","):
            break
        if words[at] in _DETERMINERS:
            start = at
            break
    while start and words[start] not in _DETERMINERS and not set(words_of(words[start - 1])) <= _vocabulary():
        start -= 1
    while end > names[-1] + 1 and words[end - 1] in _tails() and words[end - 2] not in _DETERMINERS:
        end -= 1
    frame, thing = [*words[:start], slot, *words[end:]], _joined(words[start:end])
    describes = "," in thing or not (nouns().looks - _vocabulary()).isdisjoint(frame)
    if describes or len(frame) > _LONGEST_FRAME_WORDS:
        return None
    return _Framed(_joined(frame), (_IS_PLACED.sub(" is ", thing),))


def _joined(words: list[str]) -> str:
    return re.sub(r" (?='s\b|,)", "", " ".join(words))


def _is_name(namer: Namer, word: str) -> bool:
    scene, name = namer.scene, name_of(word)
    if not name or word in _vocabulary() or word in nouns().looks - nouns().things_too:
        return False
    is_own = name[-1] in scene.labels.words or name in scene.called or scene.coded(word) is not None
    return is_own or name[-1] in thing_nouns()


def _intent_of(embed: Embed, frame: str) -> Any:
    # The tail of "where is X measure" is the rest of a name.
    if frame == "X" or f"{frame.partition('X')[0]}X" in _examples()["other"]:
        return None
    scores = embed([_filled(frame)])[0] @ _weights(embed)
    second, best = np.argsort(scores)[-2:]
    intent = list(_examples())[best]
    return intent if intent != "other" and scores[best] - scores[second] >= _LEAST_LEAD else None


def _filled(frame: str) -> str:
    return re.sub(r"\b[XY]\b", lambda slot: _SLOTS[slot[0]], frame)


@cache
def _weights(embed: Embed) -> Floats:
    """A ridge regression from an embedding to the intents."""
    frames = [(number, frame) for number, frames in enumerate(_examples().values()) for frame in frames]
    vectors = embed([_filled(frame) for _, frame in frames]).astype(float)
    wanted = np.eye(len(_examples()))[[number for number, _ in frames]]
    return vectors.T @ np.linalg.solve(vectors @ vectors.T + _RIDGE * np.eye(len(vectors)), wanted)


@cache
def _vocabulary() -> frozenset[str]:
    return frozenset(word for frame in _questions() for word in words_of(frame))


@cache
def _tails() -> frozenset[str]:
    return frozenset(word for frame in _questions() for word in re.findall(r"'s\b|[a-z']+|,", frame.partition("X")[2]))


def _questions() -> list[str]:
    return [frame for intent, frames in _examples().items() if intent != "other" for frame in frames]


@cache
def _examples() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("intents.toml").read_text("utf-8"))
