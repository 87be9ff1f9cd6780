"""A real service whose home is on a small file system of its own."""

import shutil
import subprocess
from contextlib import suppress

import pytest

from harness.faults import ingest, recorded_frames, until_done
from scenekb.client import Client
from scenekb.client.upload import send_frame
from scenekb.errors import Unavailable
from scenekb.services import daemon
from scenekb.settings import Settings
from tests.inventory import WORKBENCH

pytestmark = pytest.mark.slow


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m,mode=700", "tmpfs", tmp_path]).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        yield tmp_path
    finally:
        daemon.stop(Settings(home=tmp_path / "home"))
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk, leaving_mb):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while shutil.disk_usage(disk).free >= leaving_mb << 20:
            ballast.write(bytes(2**20))


def test_a_full_disk_is_named_and_harms_nothing(small_disk):
    address = daemon.start(Settings(home=small_disk / "home"), say=print)
    client, frames = Client(address.url, address.token), recorded_frames(20)
    calm, squeezed, bench = map(client.map, ("calm", "squeezed", "bench"))
    bench.import_objects(WORKBENCH)
    ingest(calm, frames)

    squeezed.put("deployments/run", {})
    for index, body in enumerate(frames[:18]):
        send_frame(squeezed, "run", str(index), body)
    fill(small_disk, leaving_mb=0)  # while the worker is busy with those, so that its commit fails
    with pytest.raises(Unavailable, match="disk of SCENEKB_HOME is full"):
        send_frame(squeezed, "run", "18", frames[18])
    log = small_disk / "home" / "service.log"
    until_done(lambda: wait_for_refused_write(small_disk / "home", log))

    (small_disk / "ballast").unlink()
    fill(small_disk, leaving_mb=100)
    assert until_done(lambda: bench.find("drill"))["matches"][0]["id"] == "drill"
    with pytest.raises(Unavailable, match="is full"):
        bench.import_objects(WORKBENCH)

    (small_disk / "ballast").unlink()
    ingest(squeezed, frames)
    assert squeezed.export()["objects"] == calm.export()["objects"] != []
    assert until_done(lambda: squeezed.get("audit"))["differences"] == []
    assert squeezed.get()["set_aside"] == []


def wait_for_refused_write(home, log):
    if "disk is full" not in log.read_text() and "No space left" not in (home / "postgres/output.log").read_text():
        raise Unavailable("PostgreSQL has not tried to write yet")
