from typing import Annotated, Any

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable

app = typer.Typer()
edit = typer.Typer(help="Correct objects. Edits outlast later ingests, and can be undone.", no_args_is_help=True)
app.add_typer(edit, name="edit")

ObjectId = Annotated[str, typer.Argument(metavar="OBJECT", help="An object's id.")]


def show_edit(made: dict[str, Any]) -> None:
    typer.echo(printable(f"{made['id']}  {made['summary']}"))


def _make(map_name: str, action: str, object_id: str, **details: Any) -> None:
    show_edit(connect().map(map_name).post("edits/objects", {"action": action, "object": object_id, **details}))


@edit.command()
def relabel(object_id: ObjectId, label: str, map_name: MapOption) -> None:
    """Give an object another label."""
    _make(map_name, "relabel", object_id, label=label)


@edit.command()
def merge(object_id: ObjectId, others: list[str], map_name: MapOption) -> None:
    """Make other objects part of this one."""
    _make(map_name, "merge", object_id, others=others)


@edit.command()
def split(
    object_id: ObjectId,
    map_name: MapOption,
    axis: Annotated[str | None, typer.Option(help="x, y or z. Default: the longest.")] = None,
    share: Annotated[float, typer.Option(help="How far along the axis to cut, from 0 to 1.")] = 0.5,
) -> None:
    """Cut an object in two."""
    _make(map_name, "split", object_id, axis=axis and axis.lower(), share=share)


@edit.command()
def dismiss(object_id: ObjectId, map_name: MapOption) -> None:
    """Take out an object that is no real thing."""
    _make(map_name, "dismiss", object_id)


@edit.command()
def missing(object_id: ObjectId, map_name: MapOption) -> None:
    """Report that an object is not there. It returns when it is seen again."""
    _make(map_name, "missing", object_id)


@edit.command("list")
def list_edits(map_name: MapOption, as_json: JsonOption = False) -> None:
    """List the edits in force, of objects and of rooms."""
    edits = connect().map(map_name).get("edits")
    if as_json:
        return emit(edits)
    for made in edits:
        show_edit(made)
    return None


@edit.command()
def undo(edit_id: Annotated[str, typer.Argument(metavar="EDIT")], map_name: MapOption) -> None:
    """Undo one edit, of an object or of a room."""
    from scenekb.client.http import segment

    typer.echo(printable(f"Undid: {connect().map(map_name).delete(f'edits/{segment(edit_id)}')['summary']}"))
