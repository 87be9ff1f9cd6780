"""Refuses, by its text alone, a query that could do more than read the graph. Neo4j never sees such a query."""

import re
from dataclasses import dataclass

from scenekb.errors import InvalidInput, TooLarge
from scenekb.graphstore.json_values import MAX_NESTING
from scenekb.graphstore.untrusted import READ_ONLY, SCHEMA_PROCEDURES

MAX_CHARACTERS = 20_000

_TOKEN = re.compile(
    r"""
      (?P<blank> \s+ | //[^\r\n]* | /\*.*?\*/ )
    | (?P<string> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" )
    | (?P<quoted> (?:`[^`]*`)+ )
    | (?P<word> [^\W\d]\w* )
    | (?P<unclosed> ['"`] | /\* )
    | (?P<symbol> . )
    """,
    re.VERBOSE | re.DOTALL,
)
# Neo4j decodes \uXXXX before it finds strings and keywords, so an escaped ASCII character could hide either.
_ESCAPE = re.compile(r"\\\\|(?P<ascii>\\u(?!(?!00[0-7])[0-9a-fA-F]{4}))")
_OPENING_CLAUSES = ("MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL")
_REFUSED_CLAUSES = {"USE", "SHOW", "TERMINATE"}
# A server with plugins has functions in other namespaces, and some of them run a query given as a string.
_BUILT_IN_NAMESPACES = {"POINT", "DATE", "DATETIME", "LOCALDATETIME", "LOCALTIME", "TIME", "DURATION", "VECTOR"}


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    end: int = 0

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind == "word" else ""

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")


_EDGE = _Token("edge", "")


def without_explain(query: str) -> tuple[str, bool]:
    """The query, and whether only its plan is asked for."""
    tokens = _tokenise(query)
    return (query[tokens[0].end :], True) if tokens and tokens[0].keyword == "EXPLAIN" else (query, False)


def screen(query: str) -> None:
    tokens = _without_discovery(_tokenise(query))
    if not tokens:
        raise InvalidInput("The query is empty. Try: MATCH (o:Object {map: $map}) RETURN o.label")
    if tokens[0].keyword not in _OPENING_CLAUSES:
        raise InvalidInput(
            f"{READ_ONLY}: a query starts with one of {', '.join(_OPENING_CLAUSES)}, not {tokens[0].text[:40]!r}."
        )
    _check_nesting(tokens)
    for before, token, after in zip([_EDGE, *tokens], tokens, [*tokens[1:], _EDGE], strict=False):
        _check_clause(before, token, after)
    _check_functions(tokens)


def _tokenise(query: str) -> list[_Token]:
    if len(query) > MAX_CHARACTERS:
        raise TooLarge(f"The query has over {MAX_CHARACTERS} characters. Pass long values as parameters.")
    if any(match["ascii"] for match in _ESCAPE.finditer(query)):
        raise InvalidInput(
            r"\u must be followed by four hex digits above 007F. Write the character, or use a parameter."
        )
    tokens = []
    for match in _TOKEN.finditer(query):
        if match["unclosed"]:
            raise InvalidInput(f"The {match[0]} at character {match.start() + 1} of the query is never closed.")
        if not match["blank"]:
            tokens.append(_Token(str(match.lastgroup), match[0], match.end()))
    return tokens


def _without_discovery(tokens: list[_Token]) -> list[_Token]:
    """The name of a procedure that only describes the schema gives way to a bracket, as of a subquery."""
    kept = list(tokens)
    for start in reversed([at + 1 for at, token in enumerate(tokens) if token.keyword == "CALL"]):
        end = start + 1
        while end + 1 < len(tokens) and tokens[end].text == ".":
            end += 2
        if "".join(token.text for token in tokens[start:end]) in SCHEMA_PROCEDURES:
            kept[start:end] = _Token("symbol", "("), _Token("symbol", ")")
    return kept


def _check_nesting(tokens: list[_Token]) -> None:
    depth = 0
    for token in tokens:
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if depth > MAX_NESTING:
            raise TooLarge(f"The query nests brackets over {MAX_NESTING} deep. Split it into steps with WITH.")


def _check_clause(before: _Token, token: _Token, after: _Token) -> None:
    if token.text == ";" and after is not _EDGE:
        raise InvalidInput("Send one query at a time: this text goes on after a semicolon.")
    if token.keyword == "LOAD" and after.keyword == "CSV":
        raise InvalidInput(f"{READ_ONLY}: LOAD CSV is refused. Pass the rows as a parameter.")
    if before.text in (".", ":", "$") or after.text == ":":
        return  # a property, label, parameter or key
    if token.keyword in _REFUSED_CLAUSES:
        raise InvalidInput(f"{READ_ONLY}: {token.keyword} is refused. As a variable, write it `{token.text}`.")
    if token.keyword == "CALL" and after.text not in ("{", "("):
        allowed = ", ".join(SCHEMA_PROCEDURES)
        raise InvalidInput(f"{READ_ONLY}: procedures are refused, except {allowed}. CALL {{ ... }} is allowed.")


def _check_functions(tokens: list[_Token]) -> None:
    name = ""
    for token in tokens:
        if token.text == "(" and "." in name and name.partition(".")[0].upper() not in _BUILT_IN_NAMESPACES:
            raise InvalidInput(f"{READ_ONLY}: only Cypher's own functions are allowed, not {name}().")
        if token.is_name:
            name = (name if name.endswith(".") else "") + token.text.replace("`", "")
        else:
            name = f"{name}." if token.text == "." and name and not name.endswith(".") else ""
