import os
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from scenekb.client import Client
from scenekb.errors import Missing
from scenekb.services import daemon
from scenekb.settings import Settings

# A developer's own service, databases and LLM must never meet the tests.
for name in [name for name in os.environ if name.startswith("SCENEKB_")]:
    if name not in ("SCENEKB_TEST_DATA", "SCENEKB_CACHE"):
        del os.environ[name]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings and ground truth, which the project does not ship."""
    folder = os.environ.get("SCENEKB_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SCENEKB_TEST_DATA to the folder of public test data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def models():
    from scenekb.perception.models import Models

    return Models(Settings())


@pytest.fixture(scope="session")
def service_home(tmp_path_factory):
    """The home of one real service, with real databases and models, for the whole run."""
    own = Settings(home=tmp_path_factory.mktemp("home"))
    try:
        daemon.start(own, say=print)
        yield own.home
    finally:
        daemon.stop(own)


@pytest.fixture(scope="session")
def client(service_home):
    address = daemon.address(Settings(home=service_home))
    with Client(address.url, address.token) as connected:
        yield connected


@pytest.fixture
def scene(client):
    """A map that does not exist yet, and is deleted afterwards."""
    fresh = client.map(f"test-{uuid.uuid4().hex[:8]}")
    yield fresh
    with suppress(Missing):
        fresh.delete()


@pytest.fixture(scope="session")
def cli(service_home):
    """Runs the command as its own process. Returns the CompletedProcess, with text streams."""

    def run(*args, stdin=None):
        environment = os.environ | {"SCENEKB_HOME": str(service_home)}
        command = [sys.executable, "-m", "scenekb", *map(str, args)]
        return subprocess.run(command, input=stdin or "", capture_output=True, text=True, env=environment)

    return run


@pytest.fixture(scope="session")
def endpoints(tmp_path_factory):
    """Databases of their own, with no service: nothing else writes to them or repairs them."""
    from scenekb.services.databases import open_databases

    with open_databases(Settings(home=tmp_path_factory.mktemp("databases"))) as opened:
        yield opened


@pytest.fixture(scope="session")
def store(endpoints):
    from scenekb.graphstore.store import Store

    opened = Store(endpoints.postgres_url, endpoints.neo4j_uri, (endpoints.neo4j_user, endpoints.neo4j_password))
    yield opened
    opened.close()
