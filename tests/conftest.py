import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
