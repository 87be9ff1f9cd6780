import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from scenekb.api.dependencies import GrantDep, MapName, ReaderDep, ServiceDep
from scenekb.planner.plans.plan import Plan, PlanRequest
from scenekb.scene.fields import Id

router = APIRouter(tags=["planner"])

_POLL_S = 0.2


def _plan(service: ServiceDep, reader: ReaderDep, plan: Annotated[Id, Path()]) -> Plan:
    return service.planner.plan(reader, plan)


PlanDep = Annotated[Plan, Depends(_plan)]


@router.post("/maps/{map}/plans", status_code=201)
def create_plan(service: ServiceDep, name: MapName, grant: GrantDep, request: PlanRequest) -> Plan:
    """Stores a plan and returns at once. Follow its events, or get it until its status is no longer `watching`."""
    return service.planner.create(name, grant, request)


@router.get("/maps/{map}/plans")
def list_plans(service: ServiceDep, reader: ReaderDep, limit: Annotated[int, Query(ge=1, le=200)] = 100) -> list[Plan]:
    """Those under way, then the newest."""
    return service.planner.plans(reader, limit)


@router.get("/maps/{map}/plans/{plan}")
def get_plan(found: PlanDep) -> Plan:
    return found


@router.get("/maps/{map}/plans/{plan}/events", response_class=EventSourceResponse)
async def follow_plan(
    service: ServiceDep, reader: ReaderDep, found: PlanDep, last_event_id: Annotated[int, Header()] = 0
) -> AsyncIterator[ServerSentEvent]:
    """Each event after `Last-Event-ID` as it happens, and at the end the whole plan as the event `plan`."""
    while True:
        for event in found.events:
            if event.number > last_event_id:
                last_event_id = event.number
                yield ServerSentEvent(data=event, event=event.kind, id=str(event.number))
        if found.status != "watching":
            yield ServerSentEvent(data=found, event="plan")
            return
        await asyncio.sleep(_POLL_S)
        found = await asyncio.to_thread(service.planner.plan, reader, found.id)


@router.post("/maps/{map}/plans/{plan}/cancel")
def cancel_plan(service: ServiceDep, reader: ReaderDep, grant: GrantDep, found: PlanDep) -> Plan:
    return service.planner.cancel(reader, grant, found)
