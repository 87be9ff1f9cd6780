"""The service inside the test's process, so that it can be restarted with other settings in a moment."""

import json
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import uvicorn

from scenekb.api.app import create_app
from scenekb.api.service import Service
from scenekb.client import Client
from scenekb.services.ports import listen, local_url
from scenekb.settings import Settings


class Host:
    def __init__(self, home, endpoints, models):
        self._home = home
        self._endpoints, self._models, self._running = endpoints, models, ExitStack()
        self._port, self.client, self.settings = 0, None, None

    def restart(self, **settings):
        self.stop()
        self.settings = settings
        listener = self._running.enter_context(listen("127.0.0.1", self._port))
        self._port = listener.getsockname()[1]
        self.service = self._running.enter_context(
            Service(Settings(home=self._home, **settings), self._endpoints, "t", self._models)
        )
        server = uvicorn.Server(uvicorn.Config(create_app(self.service), log_config=None, timeout_graceful_shutdown=1))
        self.client = self.client or Client(local_url(listener), "t")
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(setattr, server, "should_exit", True)
        return self

    def using(self, **settings):
        return self if settings == self.settings else self.restart(**settings)

    def stop(self):
        self._running.close()

    def holder(self, map_name, role, maps):
        """The map, through a new token."""
        name = f"{role}-{time.monotonic_ns()}"
        token = self.client.request("POST", "/tokens", json={"name": name, "role": role, "maps": maps})["token"]
        return Client(self.client.url, token).map(map_name)


def until(scene, plan, holds):
    deadline = time.monotonic() + 300
    while not holds(plan := scene.get(f"plans/{plan['id']}")):
        assert plan["status"] == "watching" and time.monotonic() < deadline, plan
        time.sleep(0.03)
    return plan


def ended(scene, plan):
    return until(scene, plan, lambda now: now["status"] != "watching")


def watching(scene, text, **request):
    plan = scene.post("plans", {"text": text, "watch_s": 600, **request})
    return until(scene, plan, lambda now: any(event["kind"] == "waiting" for event in now["events"]))


def planned(scene, text, **request):
    return ended(scene, scene.post("plans", {"text": text, **request}))


def says(content=None, finish_reason="stop", **message):
    content = json.dumps(content) if isinstance(content, dict) else content
    return {
        "choices": [{"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}]
    }


def calls(name, arguments):
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return says(tool_calls=[{"id": "c", "type": "function", "function": {"name": name, "arguments": arguments}}])


class Script:
    """Replies are bodies, statuses, seconds of silence, or functions of the path and the request. The last repeats."""

    def __init__(self):
        self.play()

    def play(self, *replies):
        self.replies, self.requests, self.headers = list(replies), [], []

    def told(self, request):
        return self.requests[request]["messages"][-1]["content"]


@contextmanager
def scripted_llm():
    script = Script()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            script.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            script.headers.append(self.headers)
            reply = script.replies.pop(0) if len(script.replies) > 1 else script.replies[0]
            status = reply if isinstance(reply, int) else 200
            if callable(reply):
                status, reply = reply(self.path, script.requests[-1])
            if isinstance(reply, float):
                time.sleep(reply)
                return
            body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            for header in ("Content-Type", "application/json"), ("Content-Length", len(body)), ("Retry-After-Ms", 1):
                self.send_header(*header)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        script.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield script
        finally:
            server.shutdown()
