"""From text to tokens, by the wording table and the map's own labels."""

import re
import tomllib
import unicodedata
from collections.abc import Container, Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from spellchecker import SpellChecker

from scenekb.queries.labels import Labels
from scenekb.queries.nouns import Name, name_of, nouns
from scenekb.queries.words.patterns import with_parts

_LONGEST_NAME_WORDS = 6
_CLAUSE_END = re.compile(r"[,;:!?()\[\]\n]|\.(?!\d)|\s[-–—]+\s")
_WORD = re.compile(r"switched-o(?:n|ff)|[^\W_]+(?:[_-][^\W_]+)*[_-]\d+\b|\d+\.\d+\w*|[^\W_]+(?:'[^\W_]+)?")


class Token(NamedTuple):
    type: str  # a terminal of the grammar
    meaning: str
    text: str


def tokens_of(text: str, labels: Labels, called: Container[Name] = ()) -> list[Token]:
    """`called` are the names that users gave to single things."""
    tokens = list(_scan(text, labels, called))
    looks = [False, *(token.text in nouns().looks for token in tokens), False]
    # "The red and white towel" is one phrase.
    tokens = [
        t
        for i, t in enumerate(tokens)
        if not (t.type in ("AND", "STOP") and t.text != "or" and looks[i] and looks[i + 2])
    ]
    if tokens[0].type == "RELATION" and tokens[1].text in ("which", "what"):
        # "On which table is the mug?" reads as "which table is the mug on?"
        end = next(i for i, token in enumerate(tokens) if token.type == "STOP")
        tokens.insert(end - 1, tokens.pop(0))
    return tokens


def _scan(text: str, labels: Labels, called: Container[Name]) -> Iterator[Token]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    for clause in _CLAUSE_END.split(text):
        words = [word if name_of(word) in called else _respelled(word, labels) for word in _WORD.findall(clause)]
        start = 0
        while start < len(words):
            token = _token_at(words, start, labels, called)
            start += len(token.text.split())
            if token.type != "SKIP":
                yield token
        yield Token("STOP", "", "")


def _token_at(words: list[str], start: int, labels: Labels, called: Container[Name]) -> Token:
    clause, offset = " ".join(words), sum(len(word) + 1 for word in words[:start])
    name = _name_at(words[start : start + _LONGEST_NAME_WORDS], labels, called)
    worded = [Token(kind, meaning, m[0]) for kind, meaning, rule in _rules() if (m := rule.match(clause, offset))]
    options = [Token("WORD", "", name)] * bool(name) + worded
    return max(options, key=lambda token: len(token.text), default=Token("WORD", "", words[start]))


def _name_at(words: list[str], labels: Labels, called: Container[Name]) -> str:
    """The longest known name that starts here, so that "small parts bin" and "chest of drawers" stay whole."""
    for end in range(len(words), 1, -1):
        name = name_of(text := " ".join(words[:end]))
        if labels.spelled(name) or name in called or name in nouns().same or name in nouns().rooms:
            return text
    return ""


def _respelled(word: str, labels: Labels) -> str:
    """A word that is not English, one slip from a label or from the wording. "Cable" never becomes "table"."""
    if (
        word in labels.words
        or word in _wording_words()
        or not (word.isascii() and word.isalpha() and 3 < len(word) < 25)
    ):
        return word
    if word.endswith("ish") and (colors := nouns().colors & {word[:-3], word[:-4], f"{word[:-3]}e"}):
        return min(colors)  # "grayish", "reddish", "bluish"
    if word in _english():
        return word
    meant = [near for near in _english().edit_distance_1(word) if near in labels.words or near in _wording_words()]
    return max(sorted(meant), key=lambda near: (near in labels.words, _english()[near]), default=word)


@cache
def _rules() -> list[tuple[str, str, re.Pattern[str]]]:
    table = tomllib.loads(files(__package__).joinpath("wording.toml").read_text("utf-8"))
    parts = table.pop("parts")
    return [
        (kind, meaning, re.compile(f"(?:{with_parts(pattern, parts)})(?= |$)"))
        for kind, meanings in table.items()
        for meaning, patterns in meanings.items()
        for pattern in patterns
    ]


@cache
def _wording_words() -> frozenset[str]:
    patterns = " ".join(rule.pattern for _, _, rule in _rules())
    listed = {word for name in nouns().same for word in name} | nouns().looks
    return frozenset(_english().known(re.findall("[a-z]{4,}", patterns)) | listed)


@cache
def _english() -> SpellChecker:
    return SpellChecker(language="en", distance=1)
