import asyncio
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from scenekb.api.dependencies import MapName, ReaderDep, ServiceDep
from scenekb.errors import Conflict
from scenekb.graphstore.reader import MapReader
from scenekb.queries.export import node_json
from scenekb.queries.history.moments import moment_of
from scenekb.queries.history.past import Changes, Past, Timeline, changes_between, page_at, timeline
from scenekb.scene.fields import STORABLE, Id
from scenekb.scene.graph import Edge

router = APIRouter(tags=["history"])

_WHEN = Query(description="A time, such as 2027-01-31T14:00Z or 'yesterday', or a deployment, meaning its end")
_POLL_S = 0.1

Limit = Annotated[int | None, Query(ge=1, le=100_000, description="The size of a page. Without it, all come at once")]
After = Annotated[str, Query(max_length=300, pattern=STORABLE, description="The `next` of the page before")]


class Feed(BaseModel):
    """Absolute values: apply them in any order, and ask again after `revision`."""

    uid: str = Field(description="Changes if the map is replaced by another of its name; then start again from 0")
    revision: int
    nodes: list[dict[str, Any]]
    removed_nodes: list[str]
    edges: list[Edge]
    removed_edges: list[Edge]


@router.get("/maps/{map}/timeline")
def object_timeline(reader: ReaderDep, id: Annotated[Id, Query()]) -> Timeline:
    """What became of one object, even if it was merged or removed."""
    return reader.of_one_revision(lambda now: timeline(now, id))


@router.get("/maps/{map}/changes")
def changes(
    reader: ReaderDep,
    since: Annotated[Id | None, _WHEN] = None,
    until: Annotated[Id | None, _WHEN] = None,
    limit: Limit = None,
    after: After = "",
) -> Changes:
    since_ns = moment_of(reader, since).since_ns if since else 0
    until_ns = moment_of(reader, until).until_ns if until else 2**63
    return reader.of_one_revision(lambda now: changes_between(now, since_ns, until_ns, limit, after))


@router.get("/maps/{map}/past")
def past(reader: ReaderDep, at: Annotated[Id, _WHEN], limit: Limit = None, after: After = "") -> Past:
    """The objects as they stood."""
    at_ns = moment_of(reader, at).until_ns
    return reader.of_one_revision(lambda now: page_at(now, at_ns, limit, after))


@router.get("/maps/{map}/feed")
async def feed(
    service: ServiceDep,
    name: MapName,
    after: Annotated[int, Query(ge=0, lt=2**63, description="The last revision that the client has")] = 0,
    wait_s: Annotated[float, Query(ge=0, le=30, description="How long to wait for a newer one")] = 0,
) -> Feed:
    """What turns the graph of one revision into the present one."""
    deadline = time.monotonic() + wait_s
    while (reader := await run_in_threadpool(service.store.reader, name)).revision == after:
        if time.monotonic() >= deadline:
            break
        await asyncio.sleep(_POLL_S)
    if reader.revision < after:
        raise Conflict(f"The map is only at revision {reader.revision}, so it was replaced. Start again from 0.")
    return await run_in_threadpool(_feed, reader, after)


def _feed(reader: MapReader, after: int) -> Feed:
    with reader.snapshot() as reader:
        delta = reader.changes_after(after)
    return Feed.model_construct(
        uid=reader.row.uid,
        revision=reader.revision,
        nodes=[node_json(key, node.properties) | {"node_kind": node.kind} for key, node in delta.nodes.items() if node],
        removed_nodes=[key for key, node in delta.nodes.items() if node is None],
        edges=[edge for edge, properties in delta.edges.items() if properties is not None],
        removed_edges=[edge for edge, properties in delta.edges.items() if properties is None],
    )
