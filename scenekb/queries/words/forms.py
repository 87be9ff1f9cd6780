"""What a sentence wants to know: a yes or a no, a size, a distance, or else just the things that it describes."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from scenekb.queries.nouns import nouns
from scenekb.queries.typed.language import Wanted
from scenekb.queries.words.patterns import with_parts

_CLAUSE_START = re.compile(r"^|(?<=[,.;:!?] )")
_LIST_COMMA = re.compile(r"(?:,(?=(?: (?:\w+ ){0,2}\w+,)*(?: \w+){1,3},? or )|,? or\b)")
_ABOUT_A_NAME = re.compile(r"(?:is|are) (\w+ .+)")  # without its question mark, this may be a description
_MOST_CLAUSES = 4
_LONGEST_FORM_CHARS = 300  # the patterns backtrack


class Form(NamedTuple):
    answer: Wanted | None  # None for a plain description
    thing: str
    to: str | None = None


def form_of(text: str) -> Form:
    said = plain(text)
    if said.count(" or ") == 1 and re.search(r"\ban? \w+(?: \w+)?, an? ", said):  # "a pen, a pencil or a marker"
        said = _LIST_COMMA.sub(" or", said)
    for start in [found.start() for found in _CLAUSE_START.finditer(said)][:_MOST_CLAUSES]:
        before, clause = said[:start], plain(said[start:])
        if len(clause) > _LONGEST_FORM_CHARS or (start and not text.rstrip().endswith("?")):
            continue
        reworded = _reworded(clause)
        for answer, found in _fitting(reworded):
            thing = " ".join(filter(None, [found["thing"].strip(), found.get("rest")]))
            return Form(answer, before + thing, found.get("to"))
        if text.rstrip().endswith("?") and (asked := _ABOUT_A_NAME.fullmatch(reworded)):
            return Form("whether", before + asked[1])
        if reworded != clause:
            return Form(None, before + reworded)
    return Form(None, said)


def plain(text: str) -> str:
    """In lower case, on one line, and without the greeting and the thanks."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("\n", ". ")
    text = re.sub(f"^{_table()['opening']}", "", " ".join(text.split()).rstrip("?.! "))
    while (shorter := re.sub(_table()["closing"], "", text)) != text:
        text = shorter
    return text


def _reworded(clause: str) -> str:
    for rule in _table()["rewordings"]:
        if found := _compiled(rule["pattern"]).fullmatch(clause):
            clause = rule["say"].format(**found.groupdict())
    return clause


def _fitting(clause: str) -> Iterator[tuple[Wanted, dict[str, str]]]:
    for answer, patterns in _table()["answers"].items():
        for pattern in patterns:
            if found := _compiled(pattern).fullmatch(clause):
                yield answer, found.groupdict()


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    parts = _table()["parts"] | {"room": "|".join(" ".join(name) for name in sorted(nouns().rooms))}
    return re.compile(with_parts(pattern, parts))


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("forms.toml").read_text("utf-8"))
