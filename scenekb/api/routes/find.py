from functools import partial

from fastapi import APIRouter
from pydantic import Field

from scenekb.api.dependencies import ReaderDep, ServiceDep
from scenekb.api.service import Service
from scenekb.graphstore.reader import MapReader
from scenekb.queries.answers import Answer, Asking
from scenekb.queries.find import find
from scenekb.queries.matches import for_robot
from scenekb.queries.task_objects import find_task_objects
from scenekb.scene.fields import Id

router = APIRouter(tags=["queries"])


class Search(Asking):
    limit: int = Field(default=10, ge=1, le=1000)
    tasks: Id | None = Field(default=None, description="Search this task set's task objects instead of the objects")


@router.post("/maps/{map}/find")
def find_things(service: ServiceDep, reader: ReaderDep, search: Search) -> Answer:
    """Things that match a description, best first; only real matches."""
    return reader.of_one_revision(partial(_search, service, search))


def _search(service: Service, search: Search, reader: MapReader) -> Answer:
    if search.tasks:
        answer = find_task_objects(reader, service.models, search.text, search.tasks, search.limit)
    else:
        answer = find(reader, service.models, search.text, search.limit)
    return for_robot(reader, answer, search.deployment, search.robot_radius_m)
