"""The typed query. Its JSON schema is both the HTTP contract and the tool description that an LLM reads."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from scenekb.scene.fields import Metres

MAX_DEPTH = 4
MAX_THINGS = 16
MAX_CONDITIONS = 8
MAX_PHRASE_CHARS = 200

Relation = Literal[
    "on", "in", "from", "above", "under", "supports", "contains", "with", "at", "near", "beside", "far", "closest",
    "farthest", "left", "right", "front", "behind", "opposite", "larger", "smaller", "higher", "lower",
    "taller", "shorter", "longer",
]  # fmt: skip
Superlative = Literal[
    "largest", "smallest", "tallest", "shortest", "longest", "highest", "lowest",
    "leftmost", "rightmost", "frontmost", "backmost", "middle", "loneliest", "squarest",
]  # fmt: skip
Spot = Literal["in_corner", "in_room_center", "on_floor"]
Kind = Literal[Relation, "between", Superlative, Spot]
ANCHOR_COUNTS = dict.fromkeys(get_args(Kind), 0) | dict.fromkeys(get_args(Relation), 1) | {"between": 2}
ORDERINGS = frozenset({"closest", "farthest", *get_args(Superlative)})

Whether = Literal["exists", "whether", "every"]
Size = Literal["height", "elevation", "width", "length", "depth", "size"]
Wanted = Literal["all", "one", "count", "source", Whether, Size, "distance", "color"]
YES_OR_NO = frozenset(get_args(Whether))
ABOUT_ONE = frozenset({"one", *get_args(Size), "distance", "color"})

Phrase = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_PHRASE_CHARS, pattern=r"^[^\x00]*$")
]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Condition(_Part):
    """Something that is true of the thing described."""

    kind: Kind = Field(
        description="Up to `longer`: how the described thing relates to the one thing in `to`. `from` is on or in; "
        "`with` is supports, contains or near. `between` takes two things, and the rest none. "
        "Superlatives pick among the things that meet the other conditions."
    )
    to: tuple["Thing", ...] = Field(default=(), max_length=2, description="The other things of a relation.")
    negated: bool = Field(default=False, description="The condition must not hold.")
    within_m: float | None = Field(
        default=None, gt=0, le=1e5, description="For near: the widest gap between the boxes, in metres."
    )
    rank: int = Field(
        default=1, ge=1, le=100, description="For closest, largest and the like: 2 is the second closest."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if len(self.to) != ANCHOR_COUNTS[self.kind]:
            raise ValueError(f"'{self.kind}' takes {ANCHOR_COUNTS[self.kind]} things in `to`, not {len(self.to)}")
        if self.rank > 1 and self.kind not in ORDERINGS:
            raise ValueError(f"'{self.kind}' does not order things, so it takes no `rank`")
        if self.within_m and self.kind != "near":
            raise ValueError(f"only 'near' takes `within_m`, not '{self.kind}'")
        return self


class Thing(_Part):
    """Objects that meet every field given. With no field, any object."""

    description: Phrase | None = Field(
        default=None, description="A short noun phrase with no spatial words: 'white mug'."
    )
    alternatives: tuple[Phrase, ...] = Field(
        default=(), max_length=MAX_CONDITIONS, description="Other descriptions that would do as well."
    )
    state: Phrase | None = Field(default=None, description="One word for how it looks or is: 'open', 'red'.")
    layer: Literal["objects", "rooms", "floors"] = Field(default="objects", description="What is described.")
    use: Phrase | None = Field(
        default=None, description="What it is needed for, when its name is unknown: 'drink coffee'."
    )
    id: Phrase | None = Field(default=None, description="An object id from an earlier answer.")
    room: Phrase | None = Field(default=None, description="A room's label or id: 'kitchen'.")
    not_room: Phrase | None = Field(default=None, description="A room that it is not in.")
    floor: int | None = Field(
        default=None, ge=-200, le=200, description="A storey: 0 is the lowest in the map, 1 the next, -1 the highest."
    )
    where: tuple[Condition, ...] = Field(
        default=(), max_length=MAX_CONDITIONS, description="Conditions that must all hold."
    )

    def nested(self, depth: int = 1) -> Iterator[tuple["Thing", int]]:
        """This thing and all that its conditions mention, each with its depth."""
        yield self, depth
        for condition in self.where:
            for anchor in condition.to:
                yield from anchor.nested(depth + 1)


class Viewpoint(_Part):
    """Where left, right, front and behind are seen from. By default, from the open side of the thing looked at."""

    # As a pair, its schema would have no `items`, which some clients of tools insist on.
    position: tuple[Metres, ...] | None = Field(
        default=None, min_length=2, max_length=2, description="The viewer's x, y in the map, in metres."
    )
    heading_deg: float | None = Field(
        default=None, ge=-360, le=360, description="The way the viewer looks: 0 is +x and 90 is +y."
    )
    at: Thing | None = Field(default=None, description="What the viewer stands at, when `position` is not given.")
    facing: Thing | None = Field(default=None, description="What the viewer looks at, when `heading_deg` is not given.")


class Query(_Part):
    """Finds, counts, checks or measures objects and rooms.

    "What is the mug on?" is {"find": {"where": [{"kind": "supports", "to": [{"description": "mug"}]}]}}.
    """

    find: Thing = Field(description="The objects wanted.")
    answer: Wanted = Field(
        default="all",
        description="`one` reports several equal fits as ambiguous. Yes or no: `exists`; `whether` a known thing meets "
        "its conditions; `every` one meets the last. `elevation` is its top above the floor. "
        "`source` also guesses where such a thing is kept.",
    )
    to: Thing | None = Field(default=None, description="For `distance`: the other end.")
    viewpoint: Viewpoint | None = None
    best_effort: bool = Field(
        default=False,
        description="When only some conditions can be met, give the best guess as ambiguous, not not_found.",
    )
    limit: int = Field(default=10, ge=1, le=1000, description="The most matches to list. It does not cap a count.")

    @property
    def things(self) -> list[Thing]:
        """All that it describes, the one wanted first."""
        return [thing for thing, _ in self._nested()]

    def _nested(self) -> list[tuple[Thing, int]]:
        roots = [self.find, self.to, *((self.viewpoint.at, self.viewpoint.facing) if self.viewpoint else ())]
        return [entry for root in roots if root for entry in root.nested()]

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        things = self._nested()
        if max(depth for _, depth in things) > MAX_DEPTH or len(things) > MAX_THINGS:
            raise ValueError(f"a query may describe {MAX_THINGS} things, nested {MAX_DEPTH} deep: split it up")
        if any(thing.layer != "objects" and thing not in (self.find, self.to) for thing, _ in things):
            raise ValueError("only `find` and `to` can be rooms or floors; elsewhere, give a thing's `room`")
        if (self.to is None) == (self.answer == "distance"):
            raise ValueError('`to` and the answer "distance" go together')
        return self
