import math
from typing import Annotated

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable
from scenekb.errors import InvalidInput

app = typer.Typer()


@app.command()
def route(
    to: Annotated[str, typer.Argument(help="An object's or a room's id, a room's name, or a description.")],
    map_name: MapOption,
    start: Annotated[str, typer.Option("--from", metavar="X,Y[,Z]", help="Where the robot is, in metres.")],
    radius: Annotated[float, typer.Option(min=0, max=2, help="The robot's radius, in metres.")] = 0.25,
    reach: Annotated[
        float | None, typer.Option(help="How far it reaches from its centre. Default: 0.75 m more than its radius.")
    ] = None,
    put: Annotated[str | None, typer.Option(metavar="OBJECT", help="Find a free spot there for this object.")] = None,
    stairs: Annotated[bool, typer.Option("--stairs", help="The robot can take stairs, as well as lifts.")] = False,
    deployment: Annotated[str | None, typer.Option(help="Give and get poses in this deployment's own frame.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Plan a way to an object or a room: scenekb route kitchen --from 1.5,2 --map home"""
    at, scene = parse_point(start, needs_z=deployment is not None), connect().map(map_name)
    answer = scene.route(to, at, robot_radius_m=radius, reach_m=reach, put=put, stairs=stairs, deployment=deployment)
    if as_json:
        return emit(answer)
    typer.echo(printable(answer["text"]))
    for x, y, z in answer["waypoints"]:
        typer.echo(f"{x:.2f}\t{y:.2f}\t{z:.2f}")
    if answer["goal"]:
        typer.echo(f"Then face {math.degrees(answer['goal']['yaw_rad']):.0f} degrees.")
    if answer["spot"]:
        typer.echo("Put it down at {:.2f}, {:.2f}, {:.2f}.".format(*answer["spot"]))
    if answer["nearest"]:
        typer.echo("The nearest that it gets is {:.2f}, {:.2f}, {:.2f}.".format(*answer["nearest"]["position"]))
    return None


def parse_point(text: str, needs_z: bool = False) -> list[float]:
    try:
        numbers = [float(number) for number in text.strip(" ()[]").replace(",", " ").split()]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or not all(map(math.isfinite, numbers)):
        raise InvalidInput(f"{text!r} is not a point. Give X,Y or X,Y,Z in metres, such as 1.5,-2.")
    if needs_z and len(numbers) == 2:
        raise InvalidInput("A deployment's frame may have any axis up, so give all of X,Y,Z.")
    return [*numbers, 0.0][:3]
