import asyncio
from contextlib import suppress
from typing import Annotated
from uuid import uuid4

from fastapi import APIRouter, Depends, Path
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from scenekb.api.dependencies import ReaderDep, ServiceDep
from scenekb.api.service import Service
from scenekb.errors import ScenekbError
from scenekb.ingest.commands.tasks import DeleteTasks, SetTasks
from scenekb.ingest.tasks.task_set import checked_tasks
from scenekb.ingest.tasks.wording import subject_of
from scenekb.queries.evaluation import Evaluation, evaluate, true_boxes
from scenekb.queries.task_objects import TaskSetSummary, list_task_sets, read_task_set, summary_of
from scenekb.scene.fields import Id
from scenekb.scene.names import checked_name
from scenekb.scene.task_truth import Truth

router = APIRouter(tags=["tasks"])

_LOOK_S = 25.0


class Tasks(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tasks: list[str]
    look_s: float = Field(_LOOK_S, ge=0, le=3600, description="The time for a closer look at what the tasks name")


class GroundTruth(BaseModel):
    model_config = ConfigDict(extra="forbid")

    truth: Truth
    tasks: Id | None = Field(None, description="The task set to measure; by default one made of the truth's tasks")
    deployment: Id | None = Field(None, description="The one whose world the boxes are in; by default the first")


async def _set_name(name: Annotated[str, Path(description="The task set's name")]) -> str:
    return checked_name(name)


SetName = Annotated[str, Depends(_set_name)]


@router.get("/maps/{map}/tasks")
def list_tasks(reader: ReaderDep) -> list[TaskSetSummary]:
    return list_task_sets(reader)


@router.put("/maps/{map}/tasks/{name}")
async def set_tasks(service: ServiceDep, reader: ReaderDep, name: SetName, given: Tasks) -> TaskSetSummary:
    """Creates or replaces a task set. It can be queried once it is clustered, and is refined by a closer look."""
    # Checked here as well, since a command that is refused makes the writer load the whole map again.
    tasks = await run_in_threadpool(checked_tasks, given.tasks, service.models)
    return await _set(service, reader.name, SetTasks(name=name, tasks=tasks), given.look_s)


async def _set(service: Service, map_name: str, command: SetTasks, look_s: float) -> TaskSetSummary:
    summary = TaskSetSummary(**await service.change(map_name, command))

    def look() -> TaskSetSummary:
        before, subjects = service.store.reader(map_name), [subject_of(task)[1] for task in summary.tasks]
        after = service.planner.inspector.look_closer(before, subjects, look_s)
        return summary if after is before else summary_of(after, summary.name, summary.tasks)

    return await run_in_threadpool(look)


@router.delete("/maps/{map}/tasks/{name}", status_code=204)
async def delete_tasks(service: ServiceDep, reader: ReaderDep, name: SetName) -> None:
    await run_in_threadpool(read_task_set, reader, name)
    await service.change(reader.name, DeleteTasks(name=name))


@router.post("/maps/{map}/evaluate")
async def evaluate_tasks(service: ServiceDep, reader: ReaderDep, given: GroundTruth) -> Evaluation:
    """Open-set recall and precision, by the Clio paper's definitions."""
    truth = await run_in_threadpool(true_boxes, reader, service.models, given.truth, given.deployment)
    if given.tasks:
        return await run_in_threadpool(evaluate, reader, service.models, given.tasks, truth)
    name = f"evaluation-{uuid4().hex[:8]}"
    try:
        await _set(service, reader.name, SetTasks(name=name, tasks=list(truth)), max(_LOOK_S, 3 * len(truth)))
        return await run_in_threadpool(lambda: evaluate(service.store.reader(reader.name), service.models, name, truth))
    finally:
        with suppress(ScenekbError):  # the set may never have been made
            # Shielded, since a change is withdrawn when its caller leaves.
            await asyncio.shield(service.change(reader.name, DeleteTasks(name=name)))
