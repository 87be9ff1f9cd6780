"""Read-only Cypher."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import ReaderDep
from scenekb.queries.cypher import CypherResult, run_cypher

router = APIRouter()


class CypherRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(examples=["MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label"])
    parameters: dict[str, Any] = Field(default={}, description="The values of the query's $names, other than $map")


@router.post("/maps/{map}/cypher")
def cypher(reader: ReaderDep, request: CypherRequest) -> CypherResult:
    """Run a read-only Cypher query with `$map` bound to this map. Nothing confines the query to that map."""
    return run_cypher(reader, request.query, request.parameters)
