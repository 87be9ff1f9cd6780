"""Takes deployments and their frames into a map.

A deployment whose place in the map is not known is mapped apart, in a side map of its own, until it can be aligned.
"""

from contextlib import suppress

import numpy as np
from anyio.to_thread import run_sync

from scenekb.api.service import Service
from scenekb.api.standing import Standing, holder, standing
from scenekb.errors import Conflict, InvalidInput, Missing, ScenekbError, other_embedder
from scenekb.graphstore import queue
from scenekb.graphstore.reader import MapReader
from scenekb.ingest import arrears
from scenekb.ingest.alignment.align import align
from scenekb.ingest.command import CatchUp, Settle
from scenekb.ingest.commands.corrections import CorrectPoses, NewPoses
from scenekb.ingest.commands.deployments import OpenDeployment
from scenekb.scene.frame_codec import check_new_frame


async def open_deployment(service: Service, name: str, command: OpenDeployment) -> Standing:
    store = service.store
    try:
        known = await run_sync(standing, store, name, command.id)
    except Missing:
        known = None
        await run_sync(_refuse_a_side_map, service, name)
    # A sender that resumes must not queue a command: the checkpoint that it forces would change the map.
    if known is None or (not known.fused and (command.same_frame or command.map_T_world)):
        if (await service.change(name, command, create=True))["placed"]:
            await _take_over_side_map(service, name, command.id)
        else:
            side = await run_sync(lambda: store.open_side_map(store.reader(name).row, command.id))
            try:
                await service.change(side.name, command)
            except InvalidInput:
                if not side.revision:
                    await run_sync(store.discard_map, side)
                raise
    return await run_sync(standing, store, name, command.id)


def _refuse_a_side_map(service: Service, name: str) -> None:
    with suppress(Missing):
        if parent := service.store.reader(name).row.side_of:
            raise Conflict(f"Map {name!r} holds one run apart from {parent!r}, and ends with that. Send to {parent!r}.")


def add_frame(service: Service, name: str, deployment: str, key: str, body: bytes) -> tuple[bool, int]:
    """Returns once the frame is durable: whether the map lacked it, and how many of the run's are set aside."""
    reader, _ = holder(service.store, name, deployment)
    if reader.model != service.models.of_map(reader.model).embedder_name:
        raise other_embedder(reader.model, service.models.embedder_name)
    check_new_frame(body)
    try:
        with service.store.postgres.connection() as connection:
            added = queue.add_frame(connection, reader.row.id, deployment, key, body)
            set_aside = queue.count_set_aside(connection, reader.row.id, deployment)
    except Missing:  # the side map was taken over just now
        return add_frame(service, name, deployment, key, body)
    service.worker.wake(reader.name)
    return added, set_aside


async def finish(service: Service, name: str, deployment: str) -> Standing:
    """Makes all of a deployment's frames queryable, in the map itself if it can be placed there."""
    store = service.store
    reader, known = await run_sync(holder, store, name, deployment)
    if reader.name != name:
        await _settle(service, reader, deployment)
        fit = await run_sync(lambda: align(store.reader(name), store.reader(reader.name)))
        if isinstance(fit, str):
            return await run_sync(_outcome, service, name, deployment, fit)
        map_T_world = (fit.old_T_new @ np.array(known.map_T_world)).tolist()
        placed = OpenDeployment(id=deployment, map_T_world=map_T_world, residual_m=fit.residual_m, live=known.live)
        await service.change(name, placed)
    await _take_over_side_map(service, name, deployment)
    await _settle(service, await run_sync(store.reader, name), deployment)
    return await run_sync(_outcome, service, name, deployment)


async def retry(service: Service, name: str, deployment: str, jumps: bool, new_name: str | None) -> Standing:
    """Queues the frames that were set aside again, under the deployment's own name or another."""
    reader, known = await run_sync(holder, service.store, name, deployment)
    target = new_name or deployment
    if target != deployment:
        if not await run_sync(reader.set_aside, deployment):
            raise Conflict(f"Deployment {deployment!r} has no frame set aside, so there is nothing to make a run of.")
        await open_deployment(service, name, OpenDeployment(id=target, up_world=known.map_T_world[2][:3]))

    def requeue() -> None:
        into, _ = holder(service.store, name, target)
        with service.store.postgres.connection() as connection:
            queue.retry(connection, (reader.row.id, deployment), (into.row.id, target), jumps)

    await run_sync(requeue)
    return await finish(service, name, target)


async def _settle(service: Service, reader: MapReader, deployment: str) -> None:
    await service.change(reader.name, Settle(ended=[deployment]))
    if await run_sync(reader.record, *arrears.RECORD):
        with suppress(ScenekbError):  # the standing says so
            await service.change(reader.name, CatchUp())


def _outcome(service: Service, name: str, deployment: str, why_apart: str | None = None) -> Standing:
    found = standing(service.store, name, deployment, why_apart)
    if found.deployment.set_aside and not service.store.reader(found.map).has_frames_of(deployment):
        raise Conflict(f"No frame of deployment {deployment!r} could be mapped. {' '.join(found.deployment.notes)}")
    return found


async def _take_over_side_map(service: Service, name: str, deployment: str) -> None:
    store = service.store
    into = await run_sync(store.reader, name)
    if side := await run_sync(store.side_map, into.row, deployment):
        if table := await run_sync(store.reader_of(side).record, "trajectory", deployment):
            rows = [(ns, *pose) for ns, pose in zip(*(part.tolist() for part in table), strict=True)]
            await service.change(name, CorrectPoses(deployment=deployment, poses=NewPoses(trajectory=rows)))
        await run_sync(store.absorb, side, into.row, deployment)
        service.worker.wake(name)
