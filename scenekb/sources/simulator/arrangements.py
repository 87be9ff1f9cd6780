"""What each kind of room holds: groups of things that belong together, placed as one."""

from typing import NamedTuple


class Item(NamedTuple):
    label: str
    x: float = 0.0  # in the frame of its holder, or else of its group, whose front is towards +y
    y: float = 0.0
    yaw_deg: float = 0.0
    holds: tuple["Item", ...] = ()
    hung_at_m: float = 0.0


class Group(NamedTuple):
    items: tuple[Item, ...]
    against_wall: bool = True
    chance: float = 1.0


def _alone(label: str, *holds: Item, chance: float = 1.0) -> Group:
    return Group((Item(label, holds=holds),), chance=chance)


_BOOK_STACK = Item("book", -0.5, 0.05, 10, (Item("book", yaw_deg=-18, holds=(Item("book", yaw_deg=25),)),))
_LAID_TABLE = (
    _BOOK_STACK,
    Item("mug", -0.12, 0.2, 20),
    Item("mug", 0.08, -0.08, 170),
    Item("plate", 0.52, 0.18),
    Item("fork", 0.3, 0.22),
    Item("knife", 0.326, 0.22),
)
DINING = Group((Item("table", holds=_LAID_TABLE), Item("chair", -0.25, -0.68), Item("chair", 0.25, -0.68)), False)
REFRIGERATOR, TRASH_CAN = _alone("refrigerator"), _alone("trash can")

_COUNTER = Item("counter", holds=(Item("microwave", -0.45, -0.05), Item("bottle", 0.35, 0.05)))
_ISLAND = Item("kitchen island", holds=(Item("bowl", 0.3, 0, holds=(Item("apple"),)), Item("apple", -0.3, 0.15)))
_COFFEE_TABLE = Item("coffee table", 0, 1.1, holds=(Item("vase", 0.25), Item("book", -0.2, 0, 70)))
_NIGHTSTAND = Item("nightstand", 1.06, -0.84, holds=(Item("lamp"),))
_DESK = Item("desk", holds=(Item("laptop", -0.05, 0.05), Item("mug", 0.45, 0.12), Item("lamp", -0.55, -0.15)))

# The largest groups come first, while there is still space for them.
GROUPS = {
    "kitchen": (
        Group((_COUNTER, Item("stove", 1.14))),
        Group((_ISLAND,), against_wall=False),
        DINING,
        REFRIGERATOR,
        TRASH_CAN,
    ),
    "living room": (
        Group((Item("sofa"), Item("picture", 0, -0.43, hung_at_m=1.1), _COFFEE_TABLE)),
        _alone("cabinet", Item("television")),
        _alone("armchair", chance=0.7),
        _alone("potted plant"),
        _alone("floor lamp", chance=0.6),
    ),
    "bedroom": (
        Group((Item("bed"), _NIGHTSTAND)),
        _alone("wardrobe"),
        _alone("backpack", chance=0.7),
        _alone("armchair", chance=0.3),
    ),
    "office": (
        Group((_DESK, Item("chair", -0.25, 0.68, 165))),
        _alone("bookshelf"),
        _alone("potted plant", chance=0.5),
        _alone("trash can", chance=0.4),
    ),
    "hallway": (_alone("cabinet", Item("vase", 0.3), chance=0.6), _alone("potted plant", chance=0.5)),
    "bathroom": (_alone("bathtub"), _alone("toilet"), _alone("sink")),
}
