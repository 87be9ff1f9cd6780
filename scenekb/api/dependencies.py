"""What a route can ask for."""

from typing import Annotated

from fastapi import Depends, Path, Request

from scenekb.api.service import Service
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.tokens import Grant
from scenekb.scene.names import checked_name


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _grant(request: Request) -> Grant:
    return request.state.grant


async def _map_name(map: Annotated[str, Path(description="The map's name")]) -> str:
    return checked_name(map)


GrantDep = Annotated[Grant, Depends(_grant)]
ServiceDep = Annotated[Service, Depends(_service)]
MapName = Annotated[str, Depends(_map_name)]


def _reader(service: ServiceDep, name: MapName) -> MapReader:
    return service.store.reader(name)


ReaderDep = Annotated[MapReader, Depends(_reader)]
