from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scenekb.cli.commands.route import parse_point
from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable
from scenekb.errors import InvalidInput

if TYPE_CHECKING:
    from scenekb.client.answers import Edit

app = typer.Typer()
edit = typer.Typer(help="Correct a map. Edits outlast later ingests, and can be undone.", no_args_is_help=True)
app.add_typer(edit, name="edit")

ObjectId = Annotated[str, typer.Argument(metavar="OBJECT", help="An object's id.")]


def show_edit(made: "Edit") -> None:
    lost = f"  (no longer in the map: {', '.join(made['lost'])})" if made["lost"] else ""
    typer.echo(printable(f"{made['id']}  {made['summary']}{lost}"))


def parse_attributes(texts: list[str]) -> dict[str, str]:
    if bad := [text for text in texts if "=" not in text[1:]]:
        raise InvalidInput(f"{bad[0]!r} is not of the form ATTRIBUTE=VALUE, such as owner=Ana.")
    return {field.strip(): value.strip() for field, _, value in (text.partition("=") for text in texts)}


@edit.command()
def relabel(object_id: ObjectId, label: str, map_name: MapOption) -> None:
    """Give an object another label."""
    show_edit(connect().map(map_name).relabel(object_id, label))


@edit.command()
def name(object_id: ObjectId, name: str, map_name: MapOption) -> None:
    """Give one object a name beside its label; "" takes it away."""
    show_edit(connect().map(map_name).set_name(object_id, name.strip() or None))


@edit.command("set")
def set_attributes(
    object_id: ObjectId,
    attributes: Annotated[list[str], typer.Argument(metavar="ATTRIBUTE=VALUE...")],
    map_name: MapOption,
) -> None:
    """Note things about an object: scenekb edit set o12 owner=Ana --map lab. An empty value removes one."""
    given = {field: value or None for field, value in parse_attributes(attributes).items()}
    show_edit(connect().map(map_name).set_attributes(object_id, given))


@edit.command()
def merge(object_id: ObjectId, others: list[str], map_name: MapOption) -> None:
    """Make other objects part of this one."""
    show_edit(connect().map(map_name).merge(object_id, others))


@edit.command()
def split(
    object_id: ObjectId,
    map_name: MapOption,
    axis: Annotated[str | None, typer.Option(help="x, y or z. Default: the longest.")] = None,
    share: Annotated[float, typer.Option(help="How far along the axis to cut, from 0 to 1.")] = 0.5,
) -> None:
    """Cut an object in two."""
    show_edit(connect().map(map_name).split(object_id, axis and axis.lower(), share))


@edit.command()
def dismiss(object_id: ObjectId, map_name: MapOption) -> None:
    """Take out an object that is no real thing."""
    show_edit(connect().map(map_name).dismiss(object_id))


@edit.command()
def missing(object_id: ObjectId, map_name: MapOption) -> None:
    """Report that an object is not there. It returns when it is seen again."""
    show_edit(connect().map(map_name).report_missing(object_id))


@edit.command()
def holding(object_id: ObjectId, map_name: MapOption, by: Annotated[str, typer.Option(help="Who holds it.")]) -> None:
    """Report that an object has been picked up."""
    show_edit(connect().map(map_name).report_holding(object_id, by))


@edit.command()
def moved(
    object_id: ObjectId,
    map_name: MapOption,
    to: Annotated[str, typer.Option(metavar="X,Y[,Z]", help="Where the middle of its underside is now.")],
    deployment: Annotated[str | None, typer.Option(help="The point is in this deployment's own frame.")] = None,
) -> None:
    """Report that an object has been put somewhere else."""
    position = parse_point(to, needs_z=deployment is not None)
    show_edit(connect().map(map_name).report_moved(object_id, position, deployment=deployment))


def _area_command(action: Literal["keep_out", "block", "clear"], help: str) -> None:
    @edit.command(action.replace("_", "-"), help=help)
    def mark(
        map_name: MapOption,
        at: Annotated[list[str], typer.Option(metavar="X,Y", help="Each corner, or two opposite ones of a rectangle.")],
        floor_z: Annotated[float | None, typer.Option(help="Its storey's height. Default: the first Z, or 0.")] = None,
    ) -> None:
        corners = [parse_point(text)[:2] for text in at]
        floor_z = parse_point(at[0])[2] if floor_z is None else floor_z
        if len(corners) == 2:
            (x0, y0), (x1, y1) = corners
            corners = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]
        show_edit(connect().map(map_name).mark_area(action, corners, floor_z))


_area_command("keep_out", "Keep robots out of an area: scenekb edit keep-out --at 1,2 --at 3,4 --map home")
_area_command("block", "Say that an obstacle fills an area, whatever depth shows.")
_area_command("clear", "Say that an area is free, whatever depth shows.")


@edit.command()
def join(
    by: Annotated[Literal["lift", "stairs"], typer.Argument(case_sensitive=False)],
    map_name: MapOption,
    at: Annotated[list[str], typer.Option(metavar="X,Y,Z", help="Where a robot gets on or off; one for each floor.")],
    label: Annotated[str | None, typer.Option(help="What routes call it.")] = None,
) -> None:
    """Join floors: scenekb edit join lift --at 1,2,0 --at 1,2,3.1 --map site"""
    show_edit(connect().map(map_name).join_floors(by, [parse_point(text) for text in at], label))


@edit.command("list")
def list_edits(map_name: MapOption, as_json: JsonOption = False) -> None:
    """List the edits in force."""
    edits = connect().map(map_name).edits()
    if as_json:
        return emit(edits)
    for made in edits:
        show_edit(made)
    return None


@edit.command()
def undo(edit_id: Annotated[str, typer.Argument(metavar="EDIT")], map_name: MapOption) -> None:
    """Undo one edit."""
    typer.echo(printable(f"Undid: {connect().map(map_name).undo(edit_id)['summary']}"))
