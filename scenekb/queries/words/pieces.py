"""From tokens to the pieces of a sentence: phrases, and the words that link them."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import lark

from scenekb.queries.words.lexer import Token


@dataclass(frozen=True)
class Phrase:
    """ "The larger white mug": `name` is "white mug"."""

    name: str
    traits: tuple[str, ...]
    determiners: frozenset[str]
    pronoun: str | None  # a key of ONE or IT in the wording table
    text: str
    alternatives: tuple[str, ...] = ()  # other names that would do


@dataclass(frozen=True)
class Piece:
    """A phrase alone, or a token with the phrases that it governs."""

    type: str  # "PHRASE", or the token's
    meaning: str
    text: str
    phrases: tuple[Phrase, ...] = ()


def pieces_of(tokens: list[Token]) -> list[Piece]:
    parser = _parser().parse_interactive()
    for token in tokens:
        parser.feed_token(lark.Token(token.type, token))
    tree = parser.feed_eof()
    return [_piece(child) for child in tree.children]


def _piece(tree: Any) -> Piece:
    text = " ".join(token.text for token in _tokens(tree))
    if tree.data == "phrase":
        return Piece("PHRASE", "", text, (_phrase(tree),))
    lead = tree.children[0].value
    return Piece(lead.type, lead.meaning, text, tuple(map(_phrase, tree.find_data("phrase"))))


def _phrase(tree: Any) -> Phrase:
    tokens = _tokens(tree)
    return Phrase(
        name=" ".join(token.text for token in tokens if token.type == "WORD"),
        traits=tuple(token.meaning for token in tokens if token.type == "TRAIT"),
        determiners=frozenset(token.meaning for token in tokens if token.type == "DETERMINER"),
        pronoun=next((token.meaning for token in tokens if token.type in ("ONE", "IT")), None),
        text=" ".join(token.text for token in tokens),
    )


def _tokens(tree: Any) -> list[Token]:
    return [leaf.value for leaf in tree.scan_values(lambda _: True)]


@cache
def _parser() -> lark.Lark:
    return lark.Lark(files(__package__).joinpath("grammar.lark").read_text("utf-8"), parser="lalr", lexer="basic")
