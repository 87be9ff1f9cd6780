"""What a page must know of a map before it shows any of it."""

import numpy as np
from pydantic import BaseModel, Field

from scenekb.geometry.box import Box, Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.areas import UNDER_FLOOR_M
from scenekb.queries.answers import BoxJson, Named
from scenekb.queries.browsing.layout import layout_of
from scenekb.scene.fields import MAX_COORDINATE_M
from scenekb.scene.object_records import iso_time


class Storey(Named):
    z: float
    low_z: float = Field(description="A thing whose middle is between this and `high_z` is on this floor")
    high_z: float
    open_place: Point | None = Field(description="Its place with the most room around it")


class Overview(BaseModel):
    uid: str = Field(description="Changes if the map is replaced by another of its name")
    revision: int
    objects: int
    rooms: int
    bounds: BoxJson | None
    floors: list[Storey] = Field(description="Lowest first")
    deployments: list[str] = Field(description="In the order of joining")
    seen: tuple[str, str] | None = Field(description="When its first and its last frame were taken")


def overview(reader: MapReader) -> Overview:
    return reader.cached("overview", lambda: _overview(reader))


def _overview(reader: MapReader) -> Overview:
    objects, rooms = layout_of(reader, "Object"), layout_of(reader, "Room")
    corners = np.concatenate([objects.boxes, rooms.boxes]).reshape(-1, 3)
    times = [time for span in reader.records("span").values() for time_ns in span if (time := iso_time(time_ns))]
    return Overview(
        uid=reader.row.uid,
        revision=reader.revision,
        objects=len(objects),
        rooms=len(rooms),
        bounds=BoxJson(**Box.around(corners)._asdict()) if len(corners) else None,
        floors=_storeys(reader),
        deployments=[deployment.id for deployment in reader.deployments()],
        seen=(min(times), max(times)) if times else None,
    )


def _storeys(reader: MapReader) -> list[Storey]:
    floors = sorted((node["position"][2], key, node["label"]) for key, node in reader.nodes("Floor").items())
    cuts_z = [-MAX_COORDINATE_M, *(z - UNDER_FLOOR_M for z, *_ in floors[1:]), MAX_COORDINATE_M]
    places, storeys = layout_of(reader, "Place"), []
    for (z, key, label), low_z, high_z in zip(floors, cuts_z, cuts_z[1:], strict=False):
        rows = np.flatnonzero(places.between(low_z, high_z))
        open_place = places.centers[rows[places.ranks[rows].argmax()]].tolist() if len(rows) else None
        storeys.append(Storey(id=key, label=label, z=z, low_z=low_z, high_z=high_z, open_place=open_place))
    return storeys
