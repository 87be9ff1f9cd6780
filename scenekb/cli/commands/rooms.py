from typing import Annotated

import typer

from scenekb.cli.commands.edit import show_edit
from scenekb.cli.commands.route import parse_point
from scenekb.cli.session import MapOption, connect, printable

app = typer.Typer()
rooms = typer.Typer(help="List and correct rooms. `scenekb edit undo` takes a correction back.", no_args_is_help=True)
app.add_typer(rooms, name="rooms")

RoomId = Annotated[str, typer.Argument(metavar="ROOM", help="A room's id.")]


@rooms.command("list")
def list_rooms(map_name: MapOption) -> None:
    """List the rooms, with a point in each."""
    for room in connect().map(map_name).rooms():
        place = "({:.2f}, {:.2f}, {:.2f})".format(*room["position"])
        typer.echo(printable(f"{room['id']}  {room['label']}  {room['area_m2']:.1f} m2  at {place}"))


@rooms.command()
def rename(room: RoomId, label: str, map_name: MapOption) -> None:
    """Give a room a name."""
    show_edit(connect().map(map_name).rename_room(room, label))


@rooms.command()
def merge(room: RoomId, others: list[str], map_name: MapOption) -> None:
    """Make several rooms one."""
    show_edit(connect().map(map_name).merge_rooms(room, others))


@rooms.command()
def split(
    room: RoomId,
    map_name: MapOption,
    at: Annotated[list[str], typer.Option(metavar="X,Y", help="A point in each new room; repeat it.")],
) -> None:
    """Divide a room halfway between points: scenekb rooms split r3 --at 1,2 --at 6,2 --map home"""
    points_xy = [parse_point(text)[:2] for text in at]
    show_edit(connect().map(map_name).split_room(room, points_xy))
