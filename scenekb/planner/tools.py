"""What an LLM can do with one map. The caller's token decides that, and nothing in the map or the prompt can."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from scenekb.errors import Forbidden
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.store import Store
from scenekb.graphstore.tokens import Grant
from scenekb.graphstore.untrusted import Limits
from scenekb.perception.models import Models
from scenekb.planner.inspection.inspector import Inspect, Inspector
from scenekb.queries.cypher import run_cypher
from scenekb.queries.routes import DEFAULT_RADIUS_M, find_route
from scenekb.queries.routes.destinations import destinations
from scenekb.queries.typed.language import Query
from scenekb.queries.typed.run import run_query
from scenekb.scene.fields import Metres, Text

_MOST_MATCHES = 12
_CYPHER_LIMITS = Limits(seconds=5, rows=30, bytes=2**16)


class Cypher(BaseModel):
    """Runs read-only Cypher, for what `query` cannot say. Match every node with {map: $map}."""

    model_config = ConfigDict(extra="forbid")

    query: Text


class Way(BaseModel):
    """Finds the shortest way from a point to an object or a room."""

    model_config = ConfigDict(extra="forbid")

    start: list[Metres] = Field(min_length=3, max_length=3, description="x, y, z of a free spot, such as a goal")
    to: Text = Field(description="An id, a room's name or a description")
    robot_radius_m: float = Field(DEFAULT_RADIUS_M, ge=0, le=2)


@dataclass(frozen=True)
class Tools:
    store: Store
    models: Models
    inspector: Inspector
    map_name: str
    grant: Grant

    def reader(self) -> MapReader:
        """A new one each time, since an inspection changes the map."""
        return self.store.reader(self.map_name)

    @property
    def why_no_inspection(self) -> str | None:
        if not self.grant.has_role("write"):
            return "Slow mode changes the map, so it needs a token with the write role."
        return None

    @property
    def allowed(self) -> dict[str, type[BaseModel]]:
        """Each tool's name and the form of its arguments."""
        forms: dict[str, type[BaseModel]] = {"query": Query, "route": Way}
        if self.grant.maps is None:  # Neo4j Community cannot confine Cypher to one map
            forms["cypher"] = Cypher
        if not self.why_no_inspection:
            forms["inspect"] = Inspect
        return forms

    def call(self, name: str, arguments_json: str) -> Any:
        if name not in self.allowed:
            raise Forbidden(f"There is no tool {name[:50]!r}. The tools are: {', '.join(self.allowed)}.")
        reader = self.reader()
        match self.allowed[name].model_validate_json(arguments_json):
            case Query() as query:
                return run_query(
                    reader, self.models, query.model_copy(update={"limit": min(query.limit, _MOST_MATCHES)})
                )
            case Way(start=[x, y, z]) as way:
                return find_route(reader, (x, y, z), destinations(reader, self.models, way.to), way.robot_radius_m)
            case Cypher() as cypher:
                return run_cypher(reader, cypher.query, limits=_CYPHER_LIMITS)
            case Inspect() as request:
                return self.inspector.inspect(reader, request, self.grant.name)
