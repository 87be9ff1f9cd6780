from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import ReaderDep, ServiceDep
from scenekb.queries.answers import Answer
from scenekb.queries.find import find
from scenekb.queries.task_objects import find_task_objects
from scenekb.scene.fields import Id, Text

router = APIRouter(tags=["queries"])


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text
    limit: int = Field(default=10, ge=1, le=1000)
    tasks: Id | None = Field(default=None, description="Search this task set's task objects instead of the objects")


@router.post("/maps/{map}/find")
def find_things(service: ServiceDep, reader: ReaderDep, search: Search) -> Answer:
    """Things that match a description, best first; only real matches."""
    if search.tasks:
        return find_task_objects(reader, service.models, search.text, search.tasks, search.limit)
    return find(reader, service.models, search.text, search.limit)
