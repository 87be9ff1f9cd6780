"""Requests to one map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from scenekb.client import answers
from scenekb.client.answers import Json
from scenekb.client.connection import segment

if TYPE_CHECKING:
    from scenekb.client.http import Client

Numbers = Sequence[float]


class Calls:
    def __init__(self, client: "Client", name: str) -> None:
        self.client, self.name, self.path = client, name, f"/maps/{segment(name)}"

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Paths are relative to /maps/{name}. JSON comes back parsed, and anything else as bytes."""
        return self.client.request(method, f"{self.path}/{path.lstrip('/')}".rstrip("/"), **options)

    def get(self, path: str = "", **params: Any) -> Any:
        return self.request("GET", path, params=given(**params))

    def post(self, path: str, json: Any = None) -> Any:
        return self.request("POST", path, json=json)

    def put(self, path: str, json: Any = None) -> Any:
        return self.request("PUT", path, json=json)

    def delete(self, path: str = "") -> Any:
        """With no path, deletes the map."""
        return self.request("DELETE", path)

    def _edit(self, action: str, object_id: str, **details: Any) -> answers.Edit:
        return self.post("edits/objects", {"action": action, "object": object_id, **details})


def given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def floats(numbers: Numbers | None) -> list[float] | None:
    """So that a NumPy array can be given too."""
    return None if numbers is None else [float(number) for number in numbers]
