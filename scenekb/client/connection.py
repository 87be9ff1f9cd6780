"""Requests to a service, with its failures as exceptions. Imports nothing heavy."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import quote

import httpx

from scenekb.errors import Busy, ScenekbError, Unavailable, error_from
from scenekb.scene.names import checked_name


def segment(name: str) -> str:
    return quote(checked_name(name), safe="")


class Connection:
    """Failures are raised as `scenekb.errors` classes. A request that is told to wait is sent again."""

    def __init__(self, url: str, token: str, patience_s: float = 600.0) -> None:
        self.url, self.token, self._patience_s = url.rstrip("/"), token, patience_s
        local = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"},
            # A change answers when it is made, which may be after a long backlog.
            timeout=httpx.Timeout(30, read=None),
            # A proxy must not see loopback traffic, and loading certificates takes a tenth of a second.
            trust_env=not local,
            verify=url.lower().startswith("https") or not local,
        )

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + self._patience_s
        while True:
            with self._reaching():
                response = self._http.request(method, path, **options)
            if response.is_success:
                return response
            failure = _failure(response)
            if not isinstance(failure, Busy) or time.monotonic() >= deadline:
                raise failure
            time.sleep(float(response.headers.get("Retry-After", 1)))

    def download(self, path: str, file: IO[bytes]) -> None:
        with self.streaming(path) as response:
            file.writelines(response.iter_bytes())

    @contextmanager
    def streaming(self, path: str, **options: Any) -> Iterator[httpx.Response]:
        with self._reaching(), self._http.stream("GET", path, **options) as response:
            if not response.is_success:
                response.read()
                raise _failure(response)
            yield response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            raise Unavailable(f"The service at {self.url} cannot be reached ({error}). Is it running?") from error

    def request(self, method: str, path: str, **options: Any) -> Any:
        response = self.send(method, path, **options)
        if response.status_code == 204:
            return None
        return response.json() if response.headers.get("content-type") == "application/json" else response.content


def _failure(response: httpx.Response) -> ScenekbError:
    try:
        return error_from(**response.json())
    except (ValueError, TypeError):
        return Unavailable(f"{response.url.host} answered {response.status_code}, and not as a scenekb service does.")
