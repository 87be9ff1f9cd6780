import json
import os
import stat
import subprocess
import sys
import time

import httpx
import psutil
import pytest

from scenekb.client import Client
from scenekb.errors import Conflict, Unavailable
from scenekb.services import daemon
from scenekb.services.ports import LOOPBACK, kept_port, listen
from scenekb.services.presence import Address, occupy, presence
from scenekb.services.supervisor import processes_of
from scenekb.settings import Settings


def command(home, *arguments):
    """Starts the command with a relative SCENEKB_HOME."""
    return subprocess.Popen(
        [sys.executable, "-m", "scenekb", *arguments],
        cwd=home.parent,
        env=os.environ | {"SCENEKB_HOME": home.name},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process):
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    return stdout


def test_a_port_is_kept_unless_another_program_takes_it(tmp_path):
    port = kept_port(tmp_path / "port")
    assert kept_port(tmp_path / "port") == port
    with listen(LOOPBACK, port):
        assert kept_port(tmp_path / "port") != port


def test_only_a_live_service_has_an_address(tmp_path):
    settings, address = Settings(home=tmp_path), Address("http://service.invalid", "token")
    with occupy(tmp_path) as beacon:
        assert daemon.address(settings) is None
        beacon.publish(address)
        assert daemon.address(settings) == address
        left_by_a_kill = (tmp_path / "service.json").read_text()
        with pytest.raises(Conflict), occupy(tmp_path):
            pass
    (tmp_path / "service.json").write_text(left_by_a_kill)
    assert daemon.address(settings) is None
    assert daemon.stop(settings) is False


def test_a_home_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Unavailable, match="SCENEKB_HOME"):
        daemon.start(Settings(home=tmp_path / "file" / "home"), print)


@pytest.mark.slow
def test_a_failed_start_gives_its_cause(tmp_path):
    with listen(LOOPBACK, 0) as taken, pytest.raises(Unavailable, match=r"Cannot listen.*SCENEKB_PORT"):
        daemon.start(Settings(home=tmp_path, port=taken.getsockname()[1]), print)
    assert presence(tmp_path) is None


@pytest.mark.slow
def test_status_and_down_start_nothing(tmp_path):
    assert json.loads(output(command(tmp_path / "home", "status", "--json")))["service"] == "not running"
    check = command(tmp_path / "home", "status", "--check")
    check.communicate()
    assert check.returncode == 1
    assert "not running" in output(command(tmp_path / "home", "down"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_running_service_keeps_its_token_private(service_home, cli):
    address = daemon.address(Settings(home=service_home))
    assert httpx.get(f"{address.url}/status", trust_env=False).status_code == 401
    for name in ("token", "service.json", "service.log"):
        assert stat.S_IMODE((service_home / name).stat().st_mode) == 0o600
    report = cli("status", "--json").stdout
    assert json.loads(report).items() >= {"service": "running", "postgres": True, "neo4j": True}.items()
    assert address.token not in report + (service_home / "service.log").read_text()
    assert "already runs" in cli("serve").stderr


@pytest.mark.slow
def test_up_after_a_kill_and_down(tmp_path):
    home = tmp_path / "a home"
    try:
        foreground = command(home, "serve")
        while not all((home / name).is_dir() and processes_of(home / name) for name in ("postgres", "neo4j")):
            assert foreground.poll() is None, foreground.stderr.read()
            time.sleep(0.1)
        foreground.kill()
        foreground.communicate()
        url = f"http://127.0.0.1:{(home / 'port').read_text()}"

        racing = [command(home, "up"), command(home, "up")]
        assert [output(process).split()[-1] for process in racing] == [url, url]
        report = json.loads(output(command(home, "status", "--json")))
        assert report["postgres"] and report["neo4j"]
        assert sum(process.name() == "java" for process in psutil.Process(report["pid"]).children()) == 1

        assert "has stopped" in output(command(home, "down"))
        assert processes_of(home / "postgres") == processes_of(home / "neo4j") == []
        assert "Traceback" not in (home / "service.log").read_text()
    finally:
        daemon.stop(Settings(home=home))


@pytest.mark.slow
def test_an_api_with_no_worker_shares_the_databases_and_the_worker_of_another_process(service_home, scene, tmp_path):
    def url(scheme, user, name):
        password, port = ((service_home / name / file).read_text() for file in ("password", "port"))
        return f"{scheme}://{user}:{password}@127.0.0.1:{port}"

    urls = {
        "postgres_url": url("postgresql", "scenekb", "postgres") + "/postgres",
        "neo4j_url": url("bolt", "neo4j", "neo4j"),
    }
    api = Settings(home=tmp_path, worker=False, token="given", **urls)
    try:
        with Client(daemon.start(api, print).url, "given") as client:
            mug = {"id": "m", "label": "mug", "box": {"min": [0, 0, 0], "max": [1, 1, 1]}}
            client.map(scene.name).import_objects([mug])
            assert client.map(scene.name).cypher("MATCH (o:Object {map: $map}) RETURN o.id")["rows"] == [["m"]]
        assert not psutil.Process(presence(tmp_path).pid).children()
    finally:
        daemon.stop(api)
    assert scene.find("mug")["status"] == "found"
