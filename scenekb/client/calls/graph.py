"""The graph as a whole: Cypher, history, import, export and upkeep."""

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from scenekb.client import answers
from scenekb.client.answers import Json
from scenekb.client.calls.base import Calls, given


@dataclass(frozen=True)
class Similar:
    """One of a description, an object's id, and the bytes of a JPEG or PNG."""

    text: str | None = None
    object: str | None = None
    picture: bytes | None = None
    limit: int | None = None

    def as_json(self) -> Json:
        picture = None if self.picture is None else base64.b64encode(self.picture).decode()
        return given(text=self.text, object=self.object, picture=picture, limit=self.limit)


class GraphCalls(Calls):
    def cypher(self, query: str, /, **parameters: Any) -> answers.CypherResult:
        """A parameter that is a `Similar` is bound to the objects that match it."""
        similar = {name: value.as_json() for name, value in parameters.items() if isinstance(value, Similar)}
        plain = {name: value for name, value in parameters.items() if name not in similar}
        return self.post("cypher", given(query=query, parameters=plain, similar=similar or None))

    def schema(self) -> answers.Schema:
        return self.get("schema")

    def timeline(self, object_id: str) -> answers.Timeline:
        return self.get("timeline", id=object_id)

    def changes(
        self, since: str | None = None, until: str | None = None, *, limit: int | None = None, after: str | None = None
    ) -> answers.Changes:
        """With `limit`, one page. The next is `after` its `next`."""
        return self.get("changes", since=since, until=until, limit=limit, after=after)

    def past(self, at: str, *, limit: int | None = None, after: str | None = None) -> answers.Past:
        return self.get("past", at=at, limit=limit, after=after)

    def feed(self, after: int = 0, wait_s: float = 0) -> answers.Feed:
        return self.get("feed", after=after, wait_s=wait_s)

    def summary(self) -> answers.MapSummary:
        return self.get()

    def export(self) -> Json:
        return self.get("export")

    def export_parts(self) -> Iterator[Json]:
        """The export as it arrives, a few thousand items at a time. Each part has more of one of its lists."""
        with self.client.streaming(f"{self.path}/export", params={"lines": True}) as response:
            rest = b""
            for chunk in response.iter_bytes():  # a label may hold what `iter_lines` takes for a line's end
                *lines, rest = (rest + chunk).split(b"\n") if b"\n" in chunk else [rest + chunk]
                yield from map(json.loads, lines)

    def import_objects(self, objects: list[Json]) -> answers.Imported:
        return self.post("objects", {"objects": objects})

    def occupancy(self, floor: str | None = None, keep_out: bool = False) -> Json:
        return self.get("occupancy", floor=floor, keep_out=keep_out)

    def import_occupancy(self, grid: Json, same_frame: bool = False) -> answers.Space:
        return self.post("occupancy", grid | {"same_frame": same_frame})

    def import_places(self, places: Json) -> answers.Space:
        return self.post("places", places)

    def backup(self, file: IO[bytes]) -> None:
        self.client.download(f"{self.path}/backup", file)

    def restore(self, file: IO[bytes]) -> answers.Revision:
        return self.request("PUT", "backup", content=file)

    def audit(self) -> answers.Audit:
        return self.get("audit")

    def rebuild(self) -> answers.Revision:
        return self.post("rebuild")

    def rederive(self) -> answers.Revision:
        return self.post("rederive")

    def reembed(self) -> answers.Revision:
        return self.post("reembed")
