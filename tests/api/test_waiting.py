"""Changes that wait, in a service with no worker."""

import asyncio
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anyio
import httpx
import pytest

from scenekb.client import Client
from scenekb.errors import Busy, Missing, Unauthorized, Unavailable
from scenekb.graphstore import ledger
from scenekb.ingest.command import Settle
from tests.inventory import MUG
from tests.planner.serving import Host

pytestmark = pytest.mark.slow

EDIT = {"action": "dismiss", "object": "mug"}


@pytest.fixture
def host(tmp_path, endpoints, models):
    hosting = Host(tmp_path, endpoints, models)
    yield hosting.restart(worker=False)
    hosting.stop()


@pytest.fixture
def reader(store, models):
    store.create_map(name := uuid.uuid4().hex, models.embedder_name)
    return store.reader(name)


def until_backlog(reader, count):
    deadline = time.monotonic() + 60
    while reader.backlog() != count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_those_who_wait_hold_up_no_one_and_take_their_changes_with_them(host, reader):
    path = f"/maps/{reader.name}/edits/objects"

    async def crowd():
        options = {"headers": {"Authorization": "Bearer t"}, "timeout": 60, "trust_env": False}
        async with httpx.AsyncClient(base_url=host.client.url, **options) as callers:
            waiting = [asyncio.create_task(callers.post(path, json=EDIT)) for _ in range(45)]
            await asyncio.to_thread(until_backlog, reader, 45)
            for other in ("/health", f"/maps/{reader.name}"):
                assert (await callers.get(other)).is_success
            for caller in waiting:
                assert caller.cancel()

    asyncio.run(crowd())
    until_backlog(reader, 0)


def test_work_that_waits_on_its_own_thread_leaves_as_many_for_others(host, reader):
    def work():
        with suppress(Unavailable):
            host.service.run(reader.name, Settle())

    async def crowd():
        async with anyio.create_task_group() as callers:
            for _ in range(45):
                callers.start_soon(anyio.to_thread.run_sync, work)
            await asyncio.to_thread(until_backlog, reader, 45)
            assert await anyio.to_thread.run_sync(reader.backlog) == 45
            callers.cancel_scope.cancel()

    asyncio.run(crowd())
    until_backlog(reader, 0)


def test_a_wait_ends_with_its_cause_and_leaves_nothing(host, store, reader):
    impatient = Client(host.restart(worker=False, change_wait_s=0.2).client.url, "t", patience_s=0)
    with pytest.raises(Unavailable, match=r"No worker .* not made"):
        impatient.map("never made").import_objects([MUG])
    with pytest.raises(Missing):
        store.reader("never made")
    with store.postgres.own_connection() as writer:
        assert ledger.try_lock(writer, reader.row)
        with pytest.raises(Busy, match=r"earlier work .* not made"):
            impatient.map(reader.name).post("edits/objects", EDIT)
    assert reader.backlog() == 0


def test_a_revoke_and_a_stop_each_end_a_wait(host, reader):
    token = host.client.request("POST", "/tokens", json={"name": reader.name, "role": "write", "maps": None})["token"]
    with ThreadPoolExecutor(2) as pool:
        callers = Client(host.client.url, token), host.client
        revoked, stopped = (pool.submit(each.map(reader.name).post, "edits/objects", EDIT) for each in callers)
        until_backlog(reader, 2)
        host.client.request("DELETE", f"/tokens/{reader.name}")
        assert isinstance(revoked.exception(), Unauthorized)
        until_backlog(reader, 1)
        host.service.changes.close()
        assert "stopping. The change was not made" in str(stopped.exception())
    assert reader.backlog() == 0
