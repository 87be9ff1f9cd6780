"""Against a hub on loopback that holds one small model."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download

from scenekb.errors import Unavailable
from scenekb.perception.hub import model_folder
from scenekb.perception.slow.models import SlowModels

MODEL, COMMIT = "owner/model", "c" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights"}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Yields the paths that were asked for."""
    asked, digests = [], {name: hashlib.sha1(content).hexdigest() for name, content in FILES.items()}
    tree = [{"type": "file", "path": name, "size": len(FILES[name]), "oid": digests[name]} for name in FILES]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            name = self.path.rpartition("/")[2]
            body = (
                FILES.get(name) or json.dumps(tree if "/tree/" in self.path else {"id": MODEL, "sha": COMMIT}).encode()
            )
            self.send_response(200)
            for header in ("Content-Length", len(body)), ("X-Repo-Commit", COMMIT), ("ETag", digests.get(name)):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        yield asked
        server.shutdown()


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("harm", ["another program took one file", "one is missing", "one is cut short"])
def test_a_model_that_is_partly_here_is_completed_and_then_needs_no_network(hub, harm):
    if harm == "another program took one file":
        hf_hub_download(MODEL, "config.json")
    elif harm == "one is missing":
        (model_folder(MODEL) / "model.safetensors").resolve().unlink()
    else:
        (model_folder(MODEL) / "model.safetensors").write_bytes(b"wei")
    assert contents(model_folder(MODEL)) == FILES
    hub.clear()
    assert (contents(model_folder(MODEL)), hub) == (FILES, [])


def test_with_no_network_a_cache_that_another_program_filled_is_used(hub, monkeypatch):
    for name in FILES:
        hf_hub_download(MODEL, name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert contents(model_folder(MODEL)) == FILES


@pytest.mark.slow
def test_a_failure_in_slow_modes_process_gives_its_cause(tmp_path, monkeypatch):
    monkeypatch.setattr("scenekb.perception.slow.models.CAPTIONER", str(tmp_path))
    slow = SlowModels("cpu")
    try:
        with pytest.raises(Unavailable, match=r"failed \((OSError|ValueError): "):
            slow.caption(np.zeros((8, 8, 3), np.uint8), "What is it?", "A")
    finally:
        slow.close()
