"""Read-only Cypher."""

import asyncio
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from anyio import to_thread
from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import GrantDep, ReaderDep, ServiceDep
from scenekb.api.service import Service
from scenekb.errors import Busy
from scenekb.graphstore.reader import MapReader
from scenekb.queries.cypher import CypherResult, run_cypher
from scenekb.queries.cypher.run import MAX_CONCURRENT, WAIT_FOR_TURN_S
from scenekb.queries.cypher.schema import Schema, schema_of
from scenekb.queries.cypher.similarity import MAX_BINDINGS, Similar, scored_matches

router = APIRouter()

_MOST_FOR_ONE_TOKEN = MAX_CONCURRENT - 1  # so that it cannot keep all others out
_shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()


class CypherRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(examples=["MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label"])
    parameters: dict[str, Any] = Field(default={}, description="The values of the query's $names, other than $map")
    similar: dict[str, Similar] = Field(
        default={},
        max_length=MAX_BINDINGS,
        description="Binds each $name to a list of {id, score}, best first. A part also has part_of",
    )


@router.post("/maps/{map}/cypher")
async def cypher(service: ServiceDep, reader: ReaderDep, grant: GrantDep, request: CypherRequest) -> CypherResult:
    """Run a read-only Cypher query with `$map` bound to this map. Nothing confines the query to that map."""
    lookups = {name: partial(_matches, service, similar) for name, similar in request.similar.items()}
    share = _shares.setdefault(grant.name, asyncio.Semaphore(_MOST_FOR_ONE_TOKEN))
    try:
        await asyncio.wait_for(share.acquire(), WAIT_FOR_TURN_S)
    except TimeoutError:
        raise Busy(f"This token has {_MOST_FOR_ONE_TOKEN} Cypher queries running. Try again when one ends.") from None
    try:
        return await to_thread.run_sync(partial(run_cypher, reader, request.query, request.parameters, lookups=lookups))
    finally:
        share.release()


def _matches(service: Service, similar: Similar, reader: MapReader) -> list[dict[str, Any]]:
    return scored_matches(reader, service.models, similar)


@router.get("/maps/{map}/schema")
def schema(reader: ReaderDep) -> Schema:
    """The kinds of node and edge in this map's graph, with their numbers and properties."""
    return schema_of(reader)
