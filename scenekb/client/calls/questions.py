"""Finding, asking, looking closer, and task sets."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

from scenekb.client import answers
from scenekb.client.answers import Json
from scenekb.client.calls.base import Calls, given
from scenekb.client.connection import segment


class QuestionCalls(Calls):
    def find(
        self,
        text: str,
        limit: int = 10,
        tasks: str | None = None,
        *,
        deployment: str | None = None,
        robot_radius_m: float | None = None,
        look: bool = True,
    ) -> answers.Answer:
        robot = given(deployment=deployment, robot_radius_m=robot_radius_m)
        return self.post("find", {"text": text, "limit": limit, "tasks": tasks, "look": look, **robot})

    def find_image(
        self, picture: bytes, limit: int = 10, *, deployment: str | None = None, robot_radius_m: float | None = None
    ) -> answers.Answer:
        """`picture` is a JPEG or PNG of one thing."""
        params = given(limit=limit, deployment=deployment, robot_radius_m=robot_radius_m)
        headers = {"Content-Type": "application/octet-stream"}
        return self.request("POST", "find-image", content=picture, params=params, headers=headers)

    def parts(self, object_id: str) -> list[answers.Match]:
        return self.get("parts", id=object_id)

    def teach(
        self, name: str, pictures: Sequence[bytes] = (), objects: Sequence[str] = (), *, one: bool = False
    ) -> Json:
        encoded = [b64encode(picture).decode() for picture in pictures]
        return self.post("lessons", {"name": name, "one": one, "pictures": encoded, "objects": list(objects)})

    def lessons(self) -> list[Json]:
        return self.get("lessons")

    def forget(self, name: str) -> None:
        self.request("DELETE", "lessons", params={"name": name})

    def ask(
        self,
        text: str,
        *,
        deployment: str | None = None,
        robot_radius_m: float | None = None,
        reach_m: float | None = None,
        look: bool = True,
    ) -> Json:
        """In the shape of `answers.Answer`."""
        robot = given(deployment=deployment, robot_radius_m=robot_radius_m, reach_m=reach_m)
        return self.post("ask", {"text": text, "look": look, **robot})

    def query(self, typed: Json) -> answers.Answer:
        return self.post("query", typed)

    def object(self, object_id: str) -> Json:
        return self.get("object", id=object_id)

    def objects(self, name: str | None = None, where: Mapping[str, Any] | None = None) -> list[Json]:
        return self.get("objects", name=name, where=[f"{field}={value}" for field, value in (where or {}).items()])

    def rooms(self) -> list[Json]:
        return self.get("rooms")

    def inspect(self, object_id: str | None = None, phrase: str | None = None) -> answers.Inspection:
        return self.post("inspect", given(id=object_id, phrase=phrase))

    def provenance(self, object_id: str) -> Json:
        return self.get("provenance", id=object_id)

    def task_sets(self) -> list[answers.TaskSetSummary]:
        return self.get("tasks")

    def set_tasks(self, name: str, tasks: Sequence[str], look_s: float | None = None) -> answers.TaskSetSummary:
        return self.put(f"tasks/{segment(name)}", given(tasks=tasks, look_s=look_s))

    def delete_tasks(self, name: str) -> None:
        self.delete(f"tasks/{segment(name)}")

    def evaluate(self, truth: Json, tasks: str | None = None, deployment: str | None = None) -> Json:
        return self.post("evaluate", {"truth": truth, "tasks": tasks, "deployment": deployment})
