"""Takes deployments and their frames into a map.

A deployment whose place in the map is not known is mapped apart, in a side map of its own, until it can be aligned.
"""

import hashlib
from contextlib import suppress

import numpy as np
from pydantic import BaseModel, Field

from scenekb.api.service import Service
from scenekb.errors import Missing, other_embedder
from scenekb.graphstore import queue
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.alignment.align import align
from scenekb.ingest.command import Settle
from scenekb.ingest.commands.deployments import OpenDeployment
from scenekb.scene.deployment import Deployment
from scenekb.scene.frame_codec import decode_frame
from scenekb.scene.names import MAX_NAME_LENGTH


class Standing(BaseModel):
    deployment: Deployment
    map: str = Field(description="The map that holds it: the one asked for, or a side map")
    fused: bool
    reason: str | None = Field(default=None, description="Why an alignment left it apart")
    revision: int


def _side_name(name: str, deployment: str) -> str:
    whole = f"{name}~{deployment}"
    return (
        whole if len(whole) <= MAX_NAME_LENGTH else f"{whole[:100]}~{hashlib.sha256(whole.encode()).hexdigest()[:16]}"
    )


def _holder(service: Service, name: str, deployment: str) -> tuple[MapReader, Deployment]:
    reader = service.store.reader(name)
    try:
        return reader, reader.deployment(deployment)
    except Missing:
        with suppress(Missing):
            side = service.store.reader(_side_name(name, deployment))
            return side, side.deployment(deployment)
        raise


def standing(service: Service, name: str, deployment: str, reason: str | None = None) -> Standing:
    reader, found = _holder(service, name, deployment)
    return Standing(
        deployment=found, map=reader.name, fused=reader.name == name, reason=reason, revision=reader.revision
    )


def open_deployment(service: Service, name: str, command: OpenDeployment) -> Standing:
    try:
        known = standing(service, name, command.id)
    except Missing:
        known = None
    # A sender that resumes must not queue a command: the checkpoint that it forces would change the map.
    if known is None or (not known.fused and (command.same_frame or command.map_T_world)):
        if service.run(name, command, create=True)["placed"]:
            _take_over_side_map(service, name, command.id)
        else:
            service.run(_side_name(name, command.id), command, create=True)
    return standing(service, name, command.id)


def add_frame(service: Service, name: str, deployment: str, key: str, body: bytes) -> bool:
    """Returns once the frame is durable; False if the map had it already."""
    reader, _ = _holder(service, name, deployment)
    if reader.model != service.models.embedder_name:
        raise other_embedder(reader.model, service.models.embedder_name)
    decode_frame(body)
    try:
        with service.store.postgres.connection() as connection:
            added = queue.add_frame(connection, reader.row.id, deployment, key, body)
    except Missing:  # the side map was taken over just now
        return add_frame(service, name, deployment, key, body)
    service.worker.wake(reader.name)
    return added


def finish(service: Service, name: str, deployment: str) -> Standing:
    """Makes all of a deployment's frames queryable, in the map itself if it can be placed there."""
    reader, known = _holder(service, name, deployment)
    if reader.name != name:
        service.run(reader.name, Settle())
        fit = align(service.store.reader(name), service.store.reader(reader.name))
        if isinstance(fit, str):
            return standing(service, name, deployment, reason=fit)
        map_T_world = (fit.old_T_new @ np.array(known.map_T_world)).tolist()
        service.run(
            name, OpenDeployment(id=deployment, map_T_world=map_T_world, residual_m=fit.residual_m, live=known.live)
        )
    _take_over_side_map(service, name, deployment)
    service.run(name, Settle())
    return standing(service, name, deployment)


def _take_over_side_map(service: Service, name: str, deployment: str) -> None:
    with suppress(Missing):
        side = service.store.reader(_side_name(name, deployment))
        # A map that only happens to have this name is somebody's own.
        if [known.id for known in side.deployments()] == [deployment]:
            service.store.absorb(side.row, service.store.reader(name).row)
            service.worker.wake(name)
