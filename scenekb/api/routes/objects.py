from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import StringConstraints

from scenekb.api.dependencies import ReaderDep
from scenekb.queries.export import node_json
from scenekb.queries.objects import object_json, objects_with
from scenekb.scene.fields import Id, Label

router = APIRouter(tags=["objects"])

_Condition = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^=]+=")]


@router.get("/maps/{map}/object")
def get_object(reader: ReaderDep, id: Annotated[Id, Query()]) -> dict[str, Any]:
    """One object, as in an export."""
    return object_json(reader, id)


@router.get("/maps/{map}/objects")
def list_objects(
    reader: ReaderDep,
    name: Label | None = None,
    where: Annotated[list[_Condition] | None, Query(description="ATTRIBUTE=VALUE; all must hold")] = None,
) -> list[dict[str, Any]]:
    """The objects with this name and these attributes, whatever the letter case, as in an export."""
    attributes = dict(condition.split("=", 1) for condition in where or ())
    ids = objects_with(reader, name, attributes) if name or attributes else None
    return [node_json(key, node) for key, node in reader.nodes("Object", ids).items()]
