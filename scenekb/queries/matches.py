"""Turns scored ids into matches that a robot can act on."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

import shapely

from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.queries.answers import Answer, BoxJson, GoalPose, Match, Named
from scenekb.queries.label_matching import second_labels
from scenekb.queries.routes import DEFAULT_RADIUS_M, goal_poses, in_deployment_frame, present_map_T_world
from scenekb.queries.things import thing_nodes
from scenekb.scene.attributes import PROPERTY_PREFIX
from scenekb.scene.graph import Properties
from scenekb.scene.objects import UNNAMED


def describe(reader: MapReader, scores: Mapping[str, float]) -> list[Match]:
    """Objects, parts, rooms and floors, in the order given. One that has gone since it was scored is left out."""
    if not scores:
        return []
    supports = reader.edges(["ON", "IN"], sources=scores)
    objects = thing_nodes(reader, {*scores, *(edge.target for edge in supports)})
    wholes = {key: whole for key, node in objects.items() if (whole := node.get("part_of"))}
    objects |= reader.nodes("Object", set(wholes.values())) if wholes else {}
    containers = reader.edges(["CONTAINS"], targets={*scores, *wholes.values()})
    rooms = reader.nodes("Room", {edge.source for edge in containers})
    holders = {
        (source, edge_type): Named(id=target, label=objects[target]["label"])
        for source, edge_type, target in supports
        if target in objects
    }
    room_of = {thing: Named(id=room, label=rooms[room]["label"]) for room, _, thing in containers if room in rooms}
    goals, seconds = goal_poses(reader, list(scores)), second_labels(reader)
    crop_path = f"/maps/{quote(reader.name, safe='')}/crop"
    matches = _spaces(reader, {key: score for key, score in scores.items() if key not in objects}) | {
        key: Match(
            id=key,
            label=node["label"],
            second_label=seconds[key].label if key in seconds else None,
            kind="part" if "part_of" in node else "object",
            part_of=Named(id=wholes[key], label=objects[wholes[key]]["label"]) if wholes.get(key) in objects else None,
            name=node.get("name"),
            attributes={k.removeprefix(PROPERTY_PREFIX): v for k, v in node.items() if k.startswith(PROPERTY_PREFIX)},
            score=round(float(score), 4),
            confidence=round(node["confidence"], 4),
            box=BoxJson(min=node["box_min"], max=node["box_max"]),
            on=holders.get((key, "ON")),
            inside=holders.get((key, "IN")),
            room=room_of.get(wholes.get(key, key)),
            carried_by=node.get("carried_by"),
            goal=goals.get(key),
            last_seen=node.get("last_seen"),
            crop=f"{crop_path}?{urlencode({'id': key})}" if node["has_crop"] else None,
        )
        for key, score in scores.items()
        if (node := objects.get(key))
    }
    return [matches[key] for key in scores if key in matches]


def _spaces(reader: MapReader, scores: Mapping[str, float]) -> dict[str, Match]:
    matches = {}
    for kind in ("Room", "Floor") if scores else ():
        for key, node in reader.nodes(kind, scores).items():
            x0, y0, x1, y1 = outline_of(node).bounds
            z = node["position"][2]
            matches[key] = Match(
                id=key,
                label=node["label"],
                kind="room" if kind == "Room" else "floor",
                score=round(float(scores[key]), 4),
                box=BoxJson(min=(x0, y0, z), max=(x1, y1, z)),
                goal=_middle_of(reader, key, z) if kind == "Room" else None,
            )
    return matches


def _middle_of(reader: MapReader, room: str, floor_z: float) -> GoalPose | None:
    places = reader.nodes("Place", reader.edge_ends("CONTAINS", [room])[1])
    roomiest = max(places.values(), key=lambda place: place["clearance_m"], default=None)
    return (
        GoalPose(position=(roomiest["position"][0], roomiest["position"][1], floor_z), yaw_rad=0) if roomiest else None
    )


def outline_of(space: Properties) -> shapely.Geometry:
    """Of a room or a floor."""
    return shapely.from_geojson(space["outline"]) if "outline" in space else shapely.box(*space["bounds_xy"])


def for_robot(
    reader: MapReader,
    answer: Answer,
    deployment: str | None,
    robot_radius_m: float | None,
    reach_m: float | None = None,
) -> Answer:
    """With goal poses for a robot of this size, in that deployment's own frame. Boxes stay in the map frame."""
    goals = {match.id: match.goal for match in answer.matches if match.goal}
    if robot_radius_m is not None or reach_m is not None:
        objects = [match.id for match in answer.matches if match.is_thing]
        goals = {key: goal for key, goal in goals.items() if key not in objects}
        goals |= goal_poses(reader, objects, DEFAULT_RADIUS_M if robot_radius_m is None else robot_radius_m, reach_m)
    if deployment is not None:
        map_T_world = present_map_T_world(reader, deployment)
        goals = {key: in_deployment_frame(goal, map_T_world) for key, goal in goals.items()}
    matches = [match.model_copy(update={"goal": goals.get(match.id)}) for match in answer.matches]
    return answer.model_copy(update={"matches": matches})


def whereabouts(match: Match) -> str:
    """For example "on the table in the kitchen"."""
    if match.carried_by:
        return f"held by {match.carried_by}"
    parts = [("at", match.part_of), ("on", match.on), ("in", match.inside), ("in", match.room)]
    telling = ((word, one.label) for word, one in parts if one and one.label not in (UNNAMED, match.label))
    named = " ".join(f"{word} the {label}" for word, label in telling)
    x, y, z = Box(match.box.min, match.box.max).center
    return named or f"at ({x:.2f}, {y:.2f}, {z:.2f})"
