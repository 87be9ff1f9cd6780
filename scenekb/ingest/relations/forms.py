"""What a label says about the inside of an object's box. A sofa's box and a cupboard's look alike without it."""

import re
from enum import IntEnum
from functools import lru_cache


class Form(IntEnum):
    UNKNOWN = 0
    CONTAINER = 1  # encloses things
    TABLE = 2  # a top, with open space beneath
    SEAT = 3  # a surface part of the way up, with a back or a headboard
    SURFACE = 4  # carries things at any height of its box
    HANGER = 5  # things hang from it
    UPRIGHT = 6  # a sheet: its box is deep only when it stands askew
    DRAWER = 7  # a container that has no top, and is a part of something else


_NOUNS = {
    Form.CONTAINER: (
        "backpack bag barrel basin basket bathtub bin bowl box bucket cabinet can carton case chest closet container "
        "cooler crate cup cupboard dishwasher drawers dresser dryer freezer fridge hamper jar locker microwave mug "
        "oven pan pot refrigerator safe sink suitcase tote tub vanity vase wardrobe washer washingmachine"
    ),
    Form.DRAWER: "drawer",
    Form.TABLE: "desk table workbench",
    Form.SEAT: "armchair bed bench chair couch crib futon loveseat ottoman seat sofa stool toilet",
    Form.SURFACE: (
        "bookcase bookshelf bookshelves carpet cart counter countertop floor island ledge mat nightstand pallet plate "
        "rack rug shelf shelves shelving shelvingunit stand tray trolley tvstand windowsill worktop"
    ),
    Form.HANGER: "coatrack hanger holder hook rail rod towelrack",
    Form.UPRIGHT: "blind ceiling curtain door doorframe mirror painting picture poster wall whiteboard window",
}
_FORMS = {noun: form for form, nouns in _NOUNS.items() for noun in nouns.split()}


@lru_cache(maxsize=4096)
def is_building(label: str) -> bool:
    return "".join(_words(label)[-1:]).removesuffix("s") in ("wall", "floor", "ceiling")


@lru_cache(maxsize=4096)
def is_opening(label: str) -> bool:
    """Whether its box may span a way through."""
    words = _words(label)
    return not {"door", "doorframe", "doorway", "gate"}.isdisjoint(
        "".join(words[-n:]).removesuffix("s") for n in (1, 2)
    )


def _words(label: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label).lower().split(" of ")[0])


@lru_cache(maxsize=4096)
def form_of(label: str) -> Form:
    """By the head noun: a "table lamp" is no table, and a "box of tea" is a box."""
    words = _words(label)
    for noun in ("".join(words[-2:]), "".join(words[-1:])):
        for singular in (noun, noun.removesuffix("s"), noun.removesuffix("es")):
            if singular in _FORMS:
                return _FORMS[singular]
    return Form.UNKNOWN
