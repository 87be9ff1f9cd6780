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
