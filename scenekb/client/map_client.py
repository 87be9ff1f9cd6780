"""A method for each route of one map."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Literal

from scenekb.client import answers
from scenekb.client.answers import Json
from scenekb.client.connection import segment
from scenekb.errors import Unavailable

if TYPE_CHECKING:
    from scenekb.client.http import Client

Numbers = Sequence[float]


class MapClient:
    """`deployment` says that poses, given and answered, are in that deployment's own frame."""

    def __init__(self, client: "Client", name: str) -> None:
        self.client, self.name, self.path = client, name, f"/maps/{segment(name)}"

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Paths are relative to /maps/{name}. JSON comes back parsed, and anything else as bytes."""
        return self.client.request(method, f"{self.path}/{path.lstrip('/')}".rstrip("/"), **options)

    def get(self, path: str = "", **params: Any) -> Any:
        return self.request("GET", path, params=_given(**params))

    def post(self, path: str, json: Any = None) -> Any:
        return self.request("POST", path, json=json)

    def put(self, path: str, json: Any = None) -> Any:
        return self.request("PUT", path, json=json)

    def delete(self, path: str = "") -> Any:
        """With no path, deletes the map."""
        return self.request("DELETE", path)

    # Questions

    def find(
        self,
        text: str,
        limit: int = 10,
        tasks: str | None = None,
        *,
        deployment: str | None = None,
        robot_radius_m: float | None = None,
    ) -> answers.Answer:
        robot = _given(deployment=deployment, robot_radius_m=robot_radius_m)
        return self.post("find", {"text": text, "limit": limit, "tasks": tasks, **robot})

    def ask(
        self,
        text: str,
        *,
        deployment: str | None = None,
        robot_radius_m: float | None = None,
        reach_m: float | None = None,
    ) -> Json:
        """In the shape of `answers.Answer`."""
        return self.post(
            "ask", _given(text=text, deployment=deployment, robot_radius_m=robot_radius_m, reach_m=reach_m)
        )

    def query(self, typed: Json) -> answers.Answer:
        return self.post("query", typed)

    def cypher(self, query: str, /, **parameters: Any) -> answers.CypherResult:
        return self.post("cypher", {"query": query, "parameters": parameters})

    def object(self, object_id: str) -> Json:
        return self.get("object", id=object_id)

    def objects(self, name: str | None = None, where: Mapping[str, Any] | None = None) -> list[Json]:
        return self.get("objects", name=name, where=[f"{field}={value}" for field, value in (where or {}).items()])

    def rooms(self) -> list[Json]:
        return self.get("rooms")

    def crop(self, object_id: str) -> bytes:
        """A JPEG."""
        return self.get("crop", id=object_id)

    def floor_plan(self) -> bytes:
        """A PNG."""
        return self.get("floor-plan")

    def points(self, spread: int | None = None) -> Iterator[bytes]:
        """Pages of points, each three little-endian doubles and three bytes of RGB."""
        after = "0"
        while True:
            page = self.client.send("GET", f"{self.path}/points", params=_given(after=after, spread=spread))
            if page.headers["Last-Keyframe"] == after:
                return
            after = page.headers["Last-Keyframe"]
            yield page.content

    # Routes and plans

    def route(
        self,
        to: str,
        start: Numbers,
        *,
        robot_radius_m: float | None = None,
        reach_m: float | None = None,
        put: str | None = None,
        stairs: bool = False,
        deployment: str | None = None,
    ) -> answers.Route:
        robot = _given(robot_radius_m=robot_radius_m, reach_m=reach_m, deployment=deployment)
        return self.post("route", {"to": to, "start": _floats(start), "put": put, "stairs": stairs, **robot})

    def start_plan(
        self,
        text: str,
        *,
        start: Numbers | None = None,
        asker: Numbers | None = None,
        watch_s: float = 0,
        inspect: bool = True,
        deployment: str | None = None,
        robot_radius_m: float | None = None,
        reach_m: float | None = None,
        largest_load_m: float | None = None,
    ) -> answers.Plan:
        """Returns at once; `follow_plan` and `wait_for_plan` give the result."""
        where = _given(start=_floats(start), asker=_floats(asker), deployment=deployment)
        robot = _given(robot_radius_m=robot_radius_m, reach_m=reach_m, largest_load_m=largest_load_m)
        return self.post("plans", {"text": text, "watch_s": watch_s, "inspect": inspect, **where, **robot})

    def follow_plan(self, plan_id: str, after: int = 0) -> Iterator[answers.Event]:
        """Each event after the one of that number, as it happens, until the plan ends."""
        path, kind = f"{self.path}/plans/{segment(plan_id)}/events", ""
        with self.client.streaming(path, headers={"Last-Event-ID": str(after)}) as response:
            for field, _, value in (line.partition(": ") for line in response.iter_lines()):
                kind = value if field == "event" else kind
                if kind == "plan":
                    return
                if field == "data":
                    yield json.loads(value)
        raise Unavailable(f"The service stopped while plan {plan_id} was under way. Follow it again.")

    def wait_for_plan(self, plan_id: str) -> answers.Plan:
        list(self.follow_plan(plan_id))
        return self.plan(plan_id)

    def plan(self, plan_id: str) -> answers.Plan:
        return self.get(f"plans/{segment(plan_id)}")

    def plans(self, limit: int | None = None) -> list[answers.Plan]:
        return self.get("plans", limit=limit)

    def cancel_plan(self, plan_id: str) -> answers.Plan:
        return self.post(f"plans/{segment(plan_id)}/cancel")

    def inspect(self, object_id: str | None = None, phrase: str | None = None) -> answers.Inspection:
        return self.post("inspect", _given(id=object_id, phrase=phrase))

    def provenance(self, object_id: str) -> Json:
        return self.get("provenance", id=object_id)

    # What a robot knows

    def report_moved(
        self, object_id: str, position: Numbers, *, deployment: str | None = None, time_ns: int | None = None
    ) -> answers.Edit:
        """`position` is of the middle of its underside."""
        return self._edit("moved", object_id, position=_floats(position), deployment=deployment, time_ns=time_ns)

    def report_holding(self, object_id: str, by: str, *, time_ns: int | None = None) -> answers.Edit:
        return self._edit("holding", object_id, by=by, time_ns=time_ns)

    def report_missing(self, object_id: str, *, time_ns: int | None = None) -> answers.Edit:
        return self._edit("missing", object_id, time_ns=time_ns)

    def report_driven(
        self, track: Sequence[Numbers], radius_m: float, height_m: float, *, deployment: str | None = None
    ) -> answers.Revision:
        body = {"track": list(map(_floats, track)), "radius_m": radius_m, "height_m": height_m}
        return self.post("driven", body | {"deployment": deployment})

    # Edits

    def relabel(self, object_id: str, label: str) -> answers.Edit:
        return self._edit("relabel", object_id, label=label)

    def set_name(self, object_id: str, name: str | None) -> answers.Edit:
        return self._edit("name", object_id, name=name)

    def set_attributes(self, object_id: str, attributes: Mapping[str, bool | float | str | None]) -> answers.Edit:
        """None removes one."""
        return self._edit("set", object_id, attributes=dict(attributes))

    def dismiss(self, object_id: str) -> answers.Edit:
        return self._edit("dismiss", object_id)

    def merge(self, object_id: str, others: Sequence[str]) -> answers.Edit:
        return self._edit("merge", object_id, others=others)

    def split(self, object_id: str, axis: str | None = None, share: float = 0.5) -> answers.Edit:
        return self._edit("split", object_id, axis=axis, share=share)

    def rename_room(self, room: str, label: str) -> answers.Edit:
        return self.post("edits/rooms", {"action": "rename", "room": room, "label": label})

    def merge_rooms(self, room: str, others: Sequence[str]) -> answers.Edit:
        return self.post("edits/rooms", {"action": "merge", "room": room, "others": others})

    def split_room(self, room: str, points_xy: Sequence[Numbers]) -> answers.Edit:
        return self.post("edits/rooms", {"action": "split", "room": room, "points_xy": list(map(_floats, points_xy))})

    def mark_area(
        self, action: Literal["keep_out", "block", "clear"], outline_xy: Sequence[Numbers], floor_z: float = 0.0
    ) -> answers.Edit:
        body = {"action": action, "outline_xy": list(map(_floats, outline_xy)), "floor_z": floor_z}
        return self.post("edits/areas", body)

    def import_keep_outs(self, mask: Json) -> answers.Edit:
        """`mask` is an occupancy grid."""
        return self.post("edits/areas", {"action": "keep_out", "mask": mask})

    def join_floors(
        self, by: Literal["lift", "stairs"], stops: Sequence[Numbers], label: str | None = None
    ) -> answers.Edit:
        return self.post("edits/passages", {"by": by, "stops": list(map(_floats, stops)), "label": label})

    def edits(self) -> list[answers.Edit]:
        return self.get("edits")

    def undo(self, edit_id: str) -> answers.Edit:
        return self.delete(f"edits/{segment(edit_id)}")

    def _edit(self, action: str, object_id: str, **details: Any) -> answers.Edit:
        return self.post("edits/objects", {"action": action, "object": object_id, **details})

    # History

    def timeline(self, object_id: str) -> answers.Timeline:
        return self.get("timeline", id=object_id)

    def changes(self, since: str | None = None, until: str | None = None) -> answers.Changes:
        return self.get("changes", since=since, until=until)

    def past(self, at: str) -> answers.Past:
        return self.get("past", at=at)

    def feed(self, after: int = 0, wait_s: float = 0) -> answers.Feed:
        return self.get("feed", after=after, wait_s=wait_s)

    # Deployments

    def open_deployment(self, deployment: str, placement: Json) -> answers.Standing:
        """`scenekb.client.upload.placement` makes a placement."""
        return self.put(f"deployments/{segment(deployment)}", placement)

    def deployment(self, deployment: str) -> answers.Standing:
        return self.get(f"deployments/{segment(deployment)}")

    def settle(self, deployment: str) -> answers.Standing:
        return self.post(f"deployments/{segment(deployment)}/settle")

    def correct_poses(
        self, deployment: str, trajectory: Sequence[Numbers] = (), map_T_world: Sequence[Numbers] | None = None
    ) -> answers.Moved:
        """Rows of the trajectory are timestamp_ns, x, y, z, qx, qy, qz, qw of the depth camera."""
        rows = [[int(stamp_ns), *map(float, pose)] for stamp_ns, *pose in trajectory]
        matrix = None if map_T_world is None else list(map(_floats, map_T_world))
        return self.put(f"deployments/{segment(deployment)}/poses", {"trajectory": rows, "map_T_world": matrix})

    def undo_correction(self, deployment: str) -> answers.Moved:
        return self.delete(f"deployments/{segment(deployment)}/poses")

    def retry(self, deployment: str, jumps: bool = False, as_deployment: str | None = None) -> answers.Standing:
        """Maps the frames that were set aside."""
        return self.post(f"deployments/{segment(deployment)}/retry", {"jumps": jumps, "deployment": as_deployment})

    def remove_deployment(self, deployment: str, accept_loss: bool = False) -> answers.Removed:
        return self.request("DELETE", f"deployments/{segment(deployment)}", params={"accept_loss": accept_loss})

    # Task sets

    def task_sets(self) -> list[answers.TaskSetSummary]:
        return self.get("tasks")

    def set_tasks(self, name: str, tasks: Sequence[str]) -> answers.TaskSetSummary:
        return self.put(f"tasks/{segment(name)}", {"tasks": tasks})

    def delete_tasks(self, name: str) -> None:
        self.delete(f"tasks/{segment(name)}")

    def evaluate(self, truth: Json, tasks: str | None = None, deployment: str | None = None) -> Json:
        return self.post("evaluate", {"truth": truth, "tasks": tasks, "deployment": deployment})

    # Import, export and upkeep

    def summary(self) -> answers.MapSummary:
        return self.get()

    def export(self) -> Json:
        return self.get("export")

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


def _given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _floats(numbers: Numbers | None) -> list[float] | None:
    """So that a NumPy array can be given too."""
    return None if numbers is None else [float(number) for number in numbers]
