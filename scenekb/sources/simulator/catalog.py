"""Every kind of thing that a home can hold."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from scenekb.errors import InvalidInput
from scenekb.sources.simulator import furniture, small_things
from scenekb.sources.simulator.materials import COLORS
from scenekb.sources.simulator.shapes import Part

_WOODS = ("brown", "beige")
_BRIGHT = ("red", "blue", "green", "yellow", "orange")
_CLOTHS = ("blue", "red", "green", "grey")


class Kind(NamedTuple):
    build: Callable[[str], list[Part]]
    colors: tuple[str, ...]  # those that a generated home picks from
    inner_floor_m: float | None = None  # of a container, which holds things in it rather than on it


_KINDS = (
    Kind(furniture.armchair, _CLOTHS),
    Kind(furniture.bathtub, ("white",), 0.31),
    Kind(furniture.bed, _CLOTHS),
    Kind(furniture.bookshelf, _WOODS),
    Kind(furniture.cabinet, _WOODS),
    Kind(furniture.chair, (*_WOODS, "black")),
    Kind(furniture.coffee_table, _WOODS),
    Kind(furniture.counter, ("white", "beige")),
    Kind(furniture.desk, _WOODS),
    Kind(furniture.floor_lamp, ("white", "yellow")),
    Kind(furniture.kitchen_island, ("blue", "grey", "green")),
    Kind(furniture.nightstand, _WOODS),
    Kind(furniture.person, _BRIGHT),
    Kind(furniture.picture, ("brown", "black")),
    Kind(furniture.potted_plant, ("orange", "brown", "white")),
    Kind(furniture.refrigerator, ("white", "silver")),
    Kind(furniture.sink, ("white",), 0.745),
    Kind(furniture.sofa, _CLOTHS),
    Kind(furniture.stove, ("white", "silver")),
    Kind(furniture.table, _WOODS),
    Kind(furniture.toilet, ("white",)),
    Kind(furniture.trash_can, ("silver", "grey", "green")),
    Kind(furniture.wardrobe, _WOODS),
    Kind(small_things.apple, ("red", "green")),
    Kind(small_things.backpack, _BRIGHT),
    Kind(small_things.book, _BRIGHT),
    Kind(small_things.bottle, ("green", "brown")),
    Kind(small_things.bowl, ("blue", "yellow"), 0.012),
    Kind(small_things.fork, ("silver",)),
    Kind(small_things.knife, ("silver",)),
    Kind(small_things.lamp, ("white", "yellow")),
    Kind(small_things.laptop, ("silver",)),
    Kind(small_things.microwave, ("white", "silver")),
    Kind(small_things.mug, _BRIGHT),
    Kind(small_things.plate, ("white",)),
    Kind(small_things.television, ("black",)),
    Kind(small_things.vase, ("blue", "white")),
)
CATALOG = {kind.build.__name__.replace("_", " "): kind for kind in _KINDS}


def kind_of(label: str) -> Kind:
    if label not in CATALOG:
        raise InvalidInput(f"The simulator has no {label!r}. Choose one of: {', '.join(sorted(CATALOG))}.")
    return CATALOG[label]


@cache
def parts_of(label: str, color: str) -> tuple[Part, ...]:
    if color not in COLORS:
        raise InvalidInput(f"The simulator has no colour {color!r}. Choose one of: {', '.join(COLORS)}.")
    return tuple(kind_of(label).build(color))
