import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_ros_packages_and_the_client_have_the_projects_version():
    files = [ROOT / "pyproject.toml", ROOT / "client/pyproject.toml", *ROOT.glob("ros/*/package.xml")]
    files += ROOT.glob("ros/*/setup.py")
    versions = [re.search(r"(?:version ?= ?\"|<version>)(\d+\.\d+\.\d+)", file.read_text())[1] for file in files]
    assert len(versions) == 5 and len(set(versions)) == 1
