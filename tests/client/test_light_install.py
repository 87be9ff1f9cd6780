import ast
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
LIST_IMPORTS = "import sys, scenekb.client.live; print(*sys.modules)"


def test_the_light_package_holds_all_that_the_client_imports():
    light, whole = (tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (ROOT / "client", ROOT))
    shipped = light["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].values()
    shipped = {path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in shipped}
    imported = subprocess.run([sys.executable, "-c", LIST_IMPORTS], capture_output=True, text=True).stdout.split()
    own = {name for name in imported if name.startswith("scenekb") and not name.startswith("scenekb.client")}
    assert "scenekb.scene.frame_codec" in own
    assert own <= shipped
    assert not {"torch", "onnxruntime", "scipy", "fastapi", "psycopg", "neo4j", "numba"}.intersection(imported)
    assert light["project"]["version"] == whole["project"]["version"]


def test_the_light_package_needs_nothing_that_python_3_10_lacks():
    light = tomllib.loads((ROOT / "client/pyproject.toml").read_text())
    shipped = [ROOT / "client" / path for path in light["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]]
    files = [file for path in [*shipped, ROOT / "ros"] for file in [path, *path.rglob("*")] if file.suffix == ".py"]
    assert len(files) > 15
    for file in files:
        tree = ast.parse(file.read_text(), feature_version=(3, 10))
        names = {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        assert not names & {"Self", "NotRequired", "Required", "Unpack", "StrEnum", "UTC", "tomllib"}, file
