"""What people and robots note about a thing: its owner, its state, an asset number."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StringConstraints

from scenekb.scene.fields import STORABLE

MAX_ATTRIBUTES = 100
# Neo4j has no nested properties, and the prefix keeps an attribute called "label" apart from the label.
PROPERTY_PREFIX = "attr_"
# A longer whole number would pass as a float, and lose digits.
_STORABLE_NUMBER = Field(gt=-9 * 10**18, lt=9 * 10**18)

Value = bool | int | float | str
AttributeName = Annotated[str, StringConstraints(min_length=1, max_length=100, pattern=STORABLE)]
AttributeValue = (
    StrictBool
    | Annotated[StrictInt, _STORABLE_NUMBER]
    | Annotated[StrictFloat, _STORABLE_NUMBER]
    | Annotated[str, StringConstraints(strict=True, max_length=10_000, pattern=STORABLE)]
)
