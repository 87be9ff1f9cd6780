"""The routes that are about the service itself."""

from collections.abc import Sequence
from typing import Literal
from urllib.parse import urlencode

from scenekb.client import answers
from scenekb.client.connection import Connection, segment
from scenekb.client.map_client import MapClient


class Client(Connection):
    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def map(self, name: str) -> MapClient:
        return MapClient(self, name)

    def maps(self) -> list[answers.MapSummary]:
        maps = self.request("GET", "/maps")
        while maps and (page := self.request("GET", "/maps", params={"after": maps[-1]["name"]})):
            maps += page
        return maps

    def status(self) -> answers.Json:
        return self.request("GET", "/status")

    def health(self) -> dict[str, bool]:
        return self.request("GET", "/health")

    def ready(self) -> dict[str, bool]:
        """Raises Unavailable unless both databases answer."""
        return self.request("GET", "/ready")

    def metrics(self) -> str:
        return self.send("GET", "/metrics").text

    def tokens(self) -> list[answers.Grant]:
        return self.request("GET", "/tokens")

    def create_token(
        self, name: str, maps: Sequence[str] | None, role: Literal["read", "write", "admin"] = "read"
    ) -> answers.Issued:
        """With `maps=None`, for all maps."""
        return self.request("POST", "/tokens", json={"name": name, "role": role, "maps": maps})

    def revoke_token(self, name: str) -> None:
        self.request("DELETE", f"/tokens/{segment(name)}")

    def viewer_link(self, map_name: str | None = None) -> str:
        """Opens the viewer with this token's rights. It works once, within ten minutes."""
        code = self.request("POST", "/sign-in-codes")["code"]
        return f"{self.url}/#{urlencode(({'map': map_name} if map_name else {}) | {'code': code})}"

    def open_session(self, code: str) -> str:
        """Uses up a link's code, as the viewer does. Returns the session's token."""
        return self.request("POST", "/session", headers={"Authorization": f"Bearer {code}"})["token"]

    def session(self) -> answers.Grant:
        """The rights of this client's token."""
        return self.request("GET", "/session")

    def end_session(self) -> None:
        self.request("DELETE", "/session")
