"""A reverse proxy that serves the service under a path prefix, and can lose it or hold an answer back."""

import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PREFIX = "/robots/maps"


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, service_url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.service, self.url = urlsplit(service_url).netloc, f"http://127.0.0.1:{self.server_port}{PREFIX}"
        self.is_down, self.held, self.released = False, None, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @contextmanager
    def outage(self):
        self.is_down = True
        try:
            yield
        finally:
            self.is_down = False

    @contextmanager
    def holding(self, ending):
        """Requests whose address has this ending are answered only afterwards."""
        self.held, self.released = ending, threading.Event()
        try:
            yield
        finally:
            self.held = None
            self.released.set()


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.startswith(f"{PREFIX}/"):
            return self.send_error(404)
        if self.server.is_down:
            return None  # the connection is closed, with no answer
        if self.server.held and self.path.endswith(self.server.held):
            self.server.released.wait()
        service = HTTPConnection(self.server.service)
        service.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers))
        answer = service.getresponse()
        with suppress(ConnectionError):  # the page withdraws requests that it no longer wants
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())
        return service.close()

    do_GET = do_POST = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass
