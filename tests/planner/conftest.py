import uuid

import pytest

from scenekb.services.databases import open_databases
from scenekb.settings import Settings
from tests.planner.serving import Host, scripted_llm


@pytest.fixture(scope="session")
def host(tmp_path_factory, models):
    home = tmp_path_factory.mktemp("planner")
    with open_databases(Settings(home=home)) as endpoints:
        own = Host(home, endpoints, models).restart()
        yield own
        own.stop()


@pytest.fixture(scope="session")
def llm():
    with scripted_llm() as script:
        yield script


@pytest.fixture
def scene(host):
    return host.client.map(f"test-{uuid.uuid4().hex[:8]}")
