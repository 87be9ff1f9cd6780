import subprocess
import sys

LIST_IMPORTS = "import sys; from scenekb.cli.main import build_app; build_app(); print(*sys.modules)"


def test_every_command_loads_and_none_imports_anything_heavy():
    done = subprocess.run([sys.executable, "-c", LIST_IMPORTS], capture_output=True, text=True)
    assert "scenekb.cli.commands.find" in done.stdout.split(), done.stderr
    assert not {"numpy", "cv2", "scipy", "fastapi", "onnxruntime", "mcp"}.intersection(done.stdout.split())
