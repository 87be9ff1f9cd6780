"""The table of nouns, and the form in which names are compared."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from inflection import singularize

from scenekb.perception.label_lists import built_in_labels, part_labels

Name = tuple[str, ...]  # lower-case words in the singular

# Words that qualify a colour, each with whether it says that the colour is light.
SHADES = {"light": True, "pale": True, "dark": False, "deep": False, "bright": None}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=100_000)
def singular(word: str) -> str:
    return singularize(word) if word.endswith(("s", "men", "mice", "people")) and len(word) > 2 else word


def is_plural(name: str) -> bool:
    """By its noun: "cups of tea" is, and "a box of tools" is not."""
    noun = "".join(re.split(" (?:of|with) ", name)[0].split()[-1:])
    return singular(noun) != noun


def name_of(text: str) -> Name:
    return tuple(map(singular, words_of(text)))


@dataclass(frozen=True)
class Nouns:
    same: dict[Name, list[Name]]
    kinds: dict[Name, list[Name]]
    stand_ins: dict[Name, list[Name]]
    colors: frozenset[str]
    legible: frozenset[str]  # colours and materials. Of open, switched on or tidy, the embedder knows little
    looks: frozenset[str]  # all of those, and more
    things_too: frozenset[str]
    parts: frozenset[str]
    rooms: frozenset[Name]
    structure: frozenset[Name]
    states: dict[str, list[list[str]]]
    packages: tuple[str, ...]
    closed: frozenset[Name]
    immovable: frozenset[Name]
    lengthwise: frozenset[Name]
    kept: dict[str, list[str]]
    abstract: tuple[str, ...]

    def contrast(self, word: str) -> tuple[list[str], list[str]]:
        """The words that say the same as this one, and those that it rules out."""
        for values in self.states.values():
            if same := [each for value in values if word in value for each in value]:
                return list(dict.fromkeys(same)), [each for value in values for each in value if each not in same]
        return [word], []

    def is_a(self, label: str, names: frozenset[Name]) -> bool:
        """By its noun or a synonym of that: a "kitchen cupboard" is a cabinet."""
        name = name_of(label)
        return any(not names.isdisjoint(self.same.get(name[at:], [name[at:]])) for at in range(len(name)))


@cache
def thing_nouns() -> frozenset[str]:
    """The nouns that are known to name things or rooms, whatever a map holds."""
    table = nouns()
    return frozenset(name[-1] for name in (*map(name_of, built_in_labels()), *table.same, *table.kinds, *table.rooms))


@cache
def nouns() -> Nouns:
    table = tomllib.loads(files(__package__).joinpath("nouns.toml").read_text("utf-8"))
    states = {kind: [value.split(", ") for value in values] for kind, values in table["states"].items()}
    return Nouns(
        same={name_of(name): list(map(name_of, group)) for group in table["same"] for name in group},
        kinds={name_of(name): list(map(name_of, kinds)) for name, kinds in table["kinds"].items()},
        stand_ins={name_of(name): list(map(name_of, others)) for name, others in table["stand_ins"].items()},
        colors=frozenset(word for value in states["color"] for word in value),
        legible=frozenset(word for kind in ("color", "shade", "material") for value in states[kind] for word in value),
        looks=frozenset([*table["looks"], *(word for values in states.values() for value in values for word in value)]),
        things_too=frozenset(table["things_too"]),
        parts=frozenset([*table["parts"], *part_labels()]),
        rooms=frozenset(map(name_of, table["rooms"])),
        structure=frozenset(map(name_of, table["structure"])),
        states=states,
        packages=tuple(table["packages"]),
        closed=frozenset(map(name_of, table["closed"])),
        immovable=frozenset(map(name_of, table["immovable"])),
        lengthwise=frozenset(map(name_of, table["lengthwise"])),
        abstract=tuple(table["abstract"]),
        kept=table["kept"],
    )
