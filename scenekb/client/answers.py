"""The shapes of what the service answers. They are plain dictionaries; /openapi.json explains each field."""

from typing import Any, Literal, TypedDict

Json = dict[str, Any]
Point = list[float]


class Revision(TypedDict):
    revision: int


class Box(TypedDict):
    min: Point
    max: Point


class Named(TypedDict):
    id: str
    label: str


class GoalPose(TypedDict):
    position: Point
    yaw_rad: float


class Match(Named):
    second_label: str | None
    kind: Literal["object", "part", "room", "floor"]
    name: str | None
    attributes: Json
    score: float
    box: Box
    part_of: Named | None
    on: Named | None
    inside: Named | None
    room: Named | None
    carried_by: str | None
    goal: GoalPose | None
    last_seen: str | None
    crop: str | None
    task: str | None
    objects: list[str] | None


class Answer(Revision):
    status: Literal["found", "not_found", "ambiguous"]
    text: str
    matches: list[Match]
    near: list[Match]
    gone: list[Json]
    count: int | None
    count_at_most: int | None
    yes: bool | None
    value_m: float | None
    area_m2: float | None
    query: Json | None
    unused: list[str]


class Schema(Revision):
    nodes: list[Json]
    edges: list[Json]


class CypherResult(Revision):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


class Transfer(TypedDict):
    by: Literal["lift", "stairs"]
    edit: str
    label: str | None
    waypoint: int


class Route(Revision):
    status: Literal["found", "out_of_reach", "no_spot", "unreachable", "not_found"]
    text: str
    target: Named | None
    box: Box | None
    waypoints: list[Point]
    goal: GoalPose | None
    goals: list[GoalPose]
    spot: Point | None
    transfers: list[Transfer]
    nearest: GoalPose | None
    distance_m: float | None
    length_m: float | None
    places: list[str]


class OrientedBox(TypedDict):
    center: Point
    size_m: Point
    rotation_xyzw: list[float]


class SeenFrom(TypedDict):
    keyframe: int
    deployment: str
    time: str | None
    shown: float
    box_px: list[int]


class Shape(Revision):
    id: str
    point_count: int
    box: OrientedBox
    views: list[SeenFrom]


class PosedCamera(TypedDict):
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    pose: list[list[float]]


class ObjectView(SeenFrom, Revision):
    id: str
    color: bytes
    depth_mm: bytes
    mask: bytes
    color_camera: PosedCamera
    depth_camera: PosedCamera


class Step(TypedDict):
    action: str
    text: str
    target: Named
    goal: GoalPose | None
    route: Route | None


class Event(TypedDict):
    number: int
    kind: str
    text: str


class Plan(Revision):
    id: str
    status: str
    text: str
    request: Json
    by: str
    goals: list[Json]
    matches: list[Match]
    unconfirmed: list[Match]
    steps: list[Step]
    look: list[Json]
    unused: list[str]
    events: list[Event]


class Inspection(Revision):
    text: str
    captions: list[Json]
    added: list[Match]
    relabelled: list[Match]
    known: list[Match]
    cached: bool


class Edit(TypedDict):
    id: str
    kind: str
    summary: str
    lost: list[str]


class Placed(Named):
    box: Box


class Change(Placed):
    kind: str
    time: str | None
    deployment: str | None
    from_box: Box | None
    doubtful: bool


class Changes(Revision):
    changes: list[Change]
    unchecked: list[str]
    next: str | None


class Timeline(Named, Revision):
    status: str
    last_seen: str | None
    changes: list[Change]


class Past(Revision):
    objects: list[Placed]
    next: str | None


class Feed(Revision):
    uid: str
    nodes: list[Json]
    removed_nodes: list[str]
    edges: list[list[str]]
    removed_edges: list[list[str]]


class Deployment(TypedDict):
    id: str
    number: int
    map_T_world: list[list[float]]
    placed_by: str
    residual_m: float | None
    live: bool
    clock_ahead_s: int | None


class DeploymentReport(Deployment):
    set_aside: int
    notes: list[str]


class Standing(Revision):
    deployment: DeploymentReport
    map: str
    fused: bool
    reason: str | None


class MapSummary(Revision):
    name: str
    side_of: str | None
    side_maps: list[str]
    model: str
    nodes: dict[str, int]
    deployments: list[Deployment]
    backlog: int
    set_aside: list[Json]
    out_of_date: str | None


class Moved(Revision):
    moved_m: float


class Removed(Revision):
    loss: str | None


class Imported(Revision):
    objects: int


class Space(Revision):
    floor: str
    rooms: int
    places: int
    plan_pose: Point


class TaskSetSummary(Revision):
    name: str
    tasks: list[str]
    task_objects: int
    regions: int


class Audit(Revision):
    difference_count: int
    differences: list[str]


class Grant(TypedDict):
    name: str
    role: str
    maps: list[str] | None


class Issued(Grant):
    token: str
