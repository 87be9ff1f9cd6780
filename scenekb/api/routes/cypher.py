"""Read-only Cypher."""

import asyncio
from typing import Any
from weakref import WeakValueDictionary

from anyio import to_thread
from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import GrantDep, ReaderDep
from scenekb.errors import Busy
from scenekb.queries.cypher import CypherResult, run_cypher
from scenekb.queries.cypher.run import MAX_CONCURRENT, WAIT_FOR_TURN_S

router = APIRouter()

_MOST_FOR_ONE_TOKEN = MAX_CONCURRENT - 1  # so that it cannot keep all others out
_shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()


class CypherRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(examples=["MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label"])
    parameters: dict[str, Any] = Field(default={}, description="The values of the query's $names, other than $map")


@router.post("/maps/{map}/cypher")
async def cypher(reader: ReaderDep, grant: GrantDep, request: CypherRequest) -> CypherResult:
    """Run a read-only Cypher query with `$map` bound to this map. Nothing confines the query to that map."""
    share = _shares.setdefault(grant.name, asyncio.Semaphore(_MOST_FOR_ONE_TOKEN))
    try:
        await asyncio.wait_for(share.acquire(), WAIT_FOR_TURN_S)
    except TimeoutError:
        raise Busy(f"This token has {_MOST_FOR_ONE_TOKEN} Cypher queries running. Try again when one ends.") from None
    try:
        return await to_thread.run_sync(run_cypher, reader, request.query, request.parameters)
    finally:
        share.release()
