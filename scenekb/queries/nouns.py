"""The table of nouns, and the form in which names are compared."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from inflection import singularize

Name = tuple[str, ...]  # lower-case words in the singular


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=100_000)
def singular(word: str) -> str:
    return singularize(word) if word.endswith(("s", "men", "mice", "people")) and len(word) > 2 else word


def name_of(text: str) -> Name:
    return tuple(map(singular, words_of(text)))


@dataclass(frozen=True)
class Nouns:
    same: dict[Name, list[Name]]
    kinds: dict[Name, list[Name]]
    stand_ins: dict[Name, list[Name]]
    colors: frozenset[str]
    looks: frozenset[str]  # colours too
    things_too: frozenset[str]
    parts: frozenset[str]
    rooms: frozenset[Name]
    structure: frozenset[Name]


@cache
def nouns() -> Nouns:
    table = tomllib.loads(files(__package__).joinpath("nouns.toml").read_text("utf-8"))
    return Nouns(
        same={name_of(name): list(map(name_of, group)) for group in table["same"] for name in group},
        kinds={name_of(name): list(map(name_of, kinds)) for name, kinds in table["kinds"].items()},
        stand_ins={name_of(name): list(map(name_of, others)) for name, others in table["stand_ins"].items()},
        colors=frozenset(table["colors"]),
        looks=frozenset(table["colors"] + table["looks"]),
        things_too=frozenset(table["things_too"]),
        parts=frozenset(table["parts"]),
        rooms=frozenset(map(name_of, table["rooms"])),
        structure=frozenset(map(name_of, table["structure"])),
    )
