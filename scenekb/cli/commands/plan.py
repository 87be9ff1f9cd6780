import math
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenekb.cli.answers import FrameOption, RadiusOption
from scenekb.cli.commands.route import parse_point
from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say
from scenekb.errors import ScenekbError

if TYPE_CHECKING:
    from scenekb.client import MapClient

app = typer.Typer()
plans = typer.Typer(help="List, follow and cancel plans.", no_args_is_help=True)
app.add_typer(plans, name="plans")

_IN_THE_RESULT = ("confirmed", "rejected", "ended")


@app.command()
def plan(
    text: Annotated[str, typer.Argument(help="The task.")],
    map_name: MapOption,
    start: Annotated[str | None, typer.Option("--from", metavar="X,Y[,Z]", help="Where the robot is.")] = None,
    asker: Annotated[str | None, typer.Option(metavar="X,Y[,Z]", help="Where to deliver; by default, --from.")] = None,
    largest_load: Annotated[
        float, typer.Option(help="The longest side, in metres, of what the robot can carry.")
    ] = 1.0,
    reach: Annotated[float | None, typer.Option(help="In metres from the robot's centre, for goal poses.")] = None,
    watch: Annotated[float, typer.Option(min=0, help="Seconds to wait for things that are not mapped yet.")] = 0,
    inspect: Annotated[bool, typer.Option(help="Whether doubtful objects get a slow second look.")] = True,
    detach: Annotated[bool, typer.Option("--detach", help="Print the plan's id, and leave it running.")] = False,
    deployment: FrameOption = None,
    robot_radius: RadiusOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find what a task needs, and the steps: scenekb plan "I bought ice cream, where should it go?" --map home"""
    request = {
        "text": text,
        "start": start and parse_point(start, needs_z=deployment is not None),
        "asker": asker and parse_point(asker, needs_z=deployment is not None),
        "largest_load_m": largest_load,
        "reach_m": reach,
        "watch_s": watch,
        "inspect": inspect,
        "deployment": deployment,
        "robot_radius_m": robot_radius,
    }
    scene = connect().map(map_name)
    made = scene.post("plans", request)
    if detach:
        return emit(made) if as_json else typer.echo(made["id"])
    try:
        return _show(_followed(scene, made["id"]), as_json)
    except KeyboardInterrupt:
        scene.post(f"plans/{made['id']}/cancel")
        raise


@plans.command("list")
def list_plans(map_name: MapOption, as_json: JsonOption = False) -> None:
    """List a map's plans: those under way, then the newest."""
    found = connect().map(map_name).get("plans")
    if as_json:
        return emit(found)
    for each in found:
        typer.echo(printable(f"{each['id']}  {each['status']}  {each['request']['text']}"))
    return None


@plans.command()
def show(
    plan_id: str,
    map_name: MapOption,
    follow: Annotated[bool, typer.Option("--follow", help="Print its progress until it ends.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a plan as it stands."""
    scene = connect().map(map_name)
    _show(_followed(scene, plan_id) if follow else scene.get(_path(plan_id)), as_json)


@plans.command()
def cancel(plan_id: str, map_name: MapOption) -> None:
    """Stop a plan from watching."""
    status = connect().map(map_name).post(f"{_path(plan_id)}/cancel")["status"]
    say("The plan is cancelled." if status == "cancelled" else f"The plan had ended already, as {status}.")


def _path(plan_id: str) -> str:
    from scenekb.client.http import segment

    return f"plans/{segment(plan_id)}"


def _followed(scene: "MapClient", plan_id: str) -> dict[str, Any]:
    told, started = 0, time.monotonic()
    while True:
        current = scene.get(_path(plan_id))
        for event in current["events"]:
            if event["number"] > told and event["kind"] not in _IN_THE_RESULT:
                told = event["number"]
                say(printable(event["text"]))
        if current["status"] != "watching":
            return current
        time.sleep(min(0.02 + (time.monotonic() - started) / 10, 0.5))


def _show(current: dict[str, Any], as_json: bool) -> None:
    if as_json:
        emit(current)
    elif current["status"] != "failed":
        for line in _lines(current):
            typer.echo(printable(line))
    if current["status"] == "failed":
        raise ScenekbError(printable(current["text"]))


def _lines(current: dict[str, Any]) -> list[str]:
    lines = [] if current["status"] == "found" else [current["text"]]
    for number, step in enumerate(current["steps"], 1):
        way = f" {step['route']['text']}" if step["route"] else ""
        lines.append(f"{number}. {step['text']}{way}{_stand(step['goal'])}")
    lines += [
        f"{'Chosen' if current['status'] == 'ambiguous' else 'Confirmed'} {match['id']}: {match['reason']}"
        for match in current["matches"]
    ]
    lines += [f"Not confirmed {match['id']}: {match['reason']}" for match in current["unconfirmed"]]
    return lines + [f"Look: {place['text']}.{_stand(place['goal'])}" for place in current["look"]]


def _stand(goal: dict[str, Any] | None) -> str:
    if not goal:
        return ""
    x, y, z = goal["position"]
    return f" Stand at ({x:.2f}, {y:.2f}, {z:.2f}), facing {math.degrees(goal['yaw_rad']):.0f} degrees."
