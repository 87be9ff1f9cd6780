"""The checked forms in which users' values enter a map."""

from typing import Annotated

from pydantic import Field, StringConstraints

# Holds UTM coordinates, and keeps squares and volumes far from overflow.
MAX_COORDINATE_M = 1e7

# PostgreSQL's text cannot hold NUL.
STORABLE = r"^[^\x00]*$"

Id = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=STORABLE)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=300, pattern=STORABLE)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000, pattern=STORABLE)]
Metres = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
PointM = tuple[Metres, Metres, Metres]
Matrix = tuple[
    tuple[Metres, Metres, Metres, Metres],
    tuple[Metres, Metres, Metres, Metres],
    tuple[Metres, Metres, Metres, Metres],
    tuple[Metres, Metres, Metres, Metres],
]
