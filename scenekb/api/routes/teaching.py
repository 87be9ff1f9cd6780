import base64
from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, model_validator
from starlette.concurrency import run_in_threadpool

from scenekb.api.dependencies import ReaderDep, ServiceDep
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.commands.teaching import MOST_PICTURES, PICTURE_PX, Forget, Teach
from scenekb.ingest.objects.lessons import LESSON, Lesson
from scenekb.perception.crops import jpeg_of
from scenekb.queries.objects import objects_with
from scenekb.scene.fields import Id, Label
from scenekb.sources.images import decode_picture

router = APIRouter(tags=["teaching"])


class Examples(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Label
    one: bool = Field(default=False, description="They show one thing, which gets this name; else a kind, and a label")
    pictures: list[Base64Bytes] = Field(default=[], max_length=MOST_PICTURES, description="JPEGs or PNGs, in Base64")
    objects: list[Id] = Field(default=[], max_length=MOST_PICTURES)

    @model_validator(mode="after")
    def _has_some(self) -> Self:
        if not (self.pictures or self.objects):
            raise ValueError("give pictures, objects or both")
        return self


class Taught(BaseModel):
    name: str
    one: bool
    pictures: int
    objects: list[str] = Field(description="Those that go by it now")


@router.post("/maps/{map}/lessons")
async def teach(service: ServiceDep, reader: ReaderDep, given: Examples) -> Taught:
    """Adds examples, and names the objects that resemble them, now and as they are mapped."""
    small = await run_in_threadpool(lambda: [jpeg_of(decode_picture(one), PICTURE_PX) for one in given.pictures])
    pictures = list(map(base64.b64encode, small))
    await service.change(
        reader.name, Teach(name=given.name, is_one=given.one, pictures=pictures, objects=given.objects)
    )
    now = await run_in_threadpool(service.store.reader, reader.name)
    return await run_in_threadpool(lambda: _taught(now, Lesson(*now.record(LESSON, given.name.casefold()))))


@router.get("/maps/{map}/lessons")
def lessons(reader: ReaderDep) -> list[Taught]:
    return [_taught(reader, Lesson(*record)) for record in reader.records(LESSON).values()]


@router.delete("/maps/{map}/lessons", status_code=204)
async def forget(service: ServiceDep, reader: ReaderDep, name: Annotated[Label, Query()]) -> None:
    await service.change(reader.name, Forget(name=name))


def _taught(reader: MapReader, lesson: Lesson) -> Taught:
    objects = objects_with(reader, lesson.name, {}) if lesson.is_one else reader.labelled([lesson.name])
    return Taught(name=lesson.name, one=lesson.is_one, pictures=len(lesson.pictures), objects=sorted(objects))
