"""The HTTP API from Python. Imports nothing heavy."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Self
from urllib.parse import quote

import httpx

from scenekb.errors import Busy, ScenekbError, Unavailable, error_from
from scenekb.scene.names import checked_name


def segment(name: str) -> str:
    return quote(checked_name(name), safe="")


class Client:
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
        with self._reaching(), self._http.stream("GET", path) as response:
            if not response.is_success:
                response.read()
                raise _failure(response)
            file.writelines(response.iter_bytes())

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

    def status(self) -> dict[str, Any]:
        return self.request("GET", "/status")

    def maps(self) -> list[dict[str, Any]]:
        maps = self.request("GET", "/maps")
        while maps and (page := self.request("GET", "/maps", params={"after": maps[-1]["name"]})):
            maps += page
        return maps

    def map(self, name: str) -> "MapClient":
        return MapClient(self, name)


def _failure(response: httpx.Response) -> ScenekbError:
    try:
        return error_from(**response.json())
    except (ValueError, TypeError):
        return Unavailable(f"{response.url.host} answered {response.status_code}, and not as a scenekb service does.")


class MapClient:
    """Paths are relative to /maps/{name}. JSON comes back parsed, and anything else as bytes."""

    def __init__(self, client: Client, name: str) -> None:
        self.client, self.name, self.path = client, name, f"/maps/{segment(name)}"

    def request(self, method: str, path: str, **options: Any) -> Any:
        return self.client.request(method, f"{self.path}/{path.lstrip('/')}".rstrip("/"), **options)

    def get(self, path: str = "", **params: Any) -> Any:
        return self.request("GET", path, params={name: value for name, value in params.items() if value is not None})

    def post(self, path: str, json: Any = None) -> Any:
        return self.request("POST", path, json=json)

    def put(self, path: str, json: Any = None) -> Any:
        return self.request("PUT", path, json=json)

    def delete(self, path: str = "") -> Any:
        """With no path, deletes the map."""
        return self.request("DELETE", path)

    def find(self, text: str, limit: int = 10, tasks: str | None = None, **robot: Any) -> dict[str, Any]:
        """`deployment` and `robot_radius_m` say what the goal poses are for."""
        return self.post("find", {"text": text, "limit": limit, "tasks": tasks, **robot})

    def ask(self, text: str, **robot: Any) -> dict[str, Any]:
        return self.post("ask", {"text": text, **robot})

    def cypher(self, query: str, /, **parameters: Any) -> dict[str, Any]:
        return self.post("cypher", {"query": query, "parameters": parameters})

    def export(self) -> dict[str, Any]:
        return self.get("export")

    def import_objects(self, objects: list[dict[str, Any]]) -> dict[str, Any]:
        return self.post("objects", {"objects": objects})
