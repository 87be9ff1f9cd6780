from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import Field

from scenekb.api.dependencies import GrantDep, ReaderDep, ServiceDep
from scenekb.api.service import Service
from scenekb.graphstore.reader import MapReader
from scenekb.queries.answers import Answer, Asking, Match
from scenekb.queries.find import find, is_open_question, parts_of
from scenekb.queries.matches import for_robot
from scenekb.queries.pictures import find_by_picture
from scenekb.queries.task_objects import find_task_objects
from scenekb.scene.fields import Id
from scenekb.sources.images import decode_picture

router = APIRouter(tags=["queries"])


class Search(Asking):
    limit: int = Field(default=10, ge=1, le=1000)
    tasks: Id | None = Field(default=None, description="Search this task set's task objects instead of the objects")
    look: bool = Field(default=True, description="Look closer if no label settles it, with a token that may write")


@router.post("/maps/{map}/find")
def find_things(service: ServiceDep, reader: ReaderDep, grant: GrantDep, search: Search) -> Answer:
    """Things that match a description, best first; only real matches."""
    may_look = search.look and not search.tasks and service.may_look(grant)
    if may_look and is_open_question(reader, service.models, search.text):
        reader = service.planner.inspector.look_closer(reader, [search.text])
    return reader.of_one_revision(partial(_search, service, search))


@router.post("/maps/{map}/find-image")
def find_by_image(
    service: ServiceDep,
    reader: ReaderDep,
    picture: Annotated[bytes, Body(media_type="application/octet-stream", description="A JPEG or PNG of one thing")],
    limit: Annotated[int, Query(ge=1, le=1000)] = 10,
    deployment: Id | None = None,
    robot_radius_m: Annotated[float | None, Query(ge=0, le=5)] = None,
) -> Answer:
    """Objects that look like a picture, best first."""
    image = decode_picture(picture)
    return reader.of_one_revision(
        lambda now: for_robot(now, find_by_picture(now, service.models, image, limit), deployment, robot_radius_m)
    )


@router.get("/maps/{map}/parts")
def parts(reader: ReaderDep, id: Annotated[Id, Query()]) -> list[Match]:
    """What closer looks have found within an object."""
    return reader.of_one_revision(partial(parts_of, object_id=id))


def _search(service: Service, search: Search, reader: MapReader) -> Answer:
    if search.tasks:
        answer = find_task_objects(reader, service.models, search.text, search.tasks, search.limit)
    else:
        answer = find(reader, service.models, search.text, search.limit)
    return for_robot(reader, answer, search.deployment, search.robot_radius_m)
