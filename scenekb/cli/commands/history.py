import shlex
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from scenekb.cli.answers import center_of
from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say

app = typer.Typer()

_WHEN = "A time, such as 2027-01-31T14:00Z or yesterday, or a deployment."

Limit = Annotated[int | None, typer.Option(help="Give one page of this size. Default: everything.")]
After = Annotated[str | None, typer.Option(help="Where the page before ended.")]


def _say_if_more(page: Mapping[str, Any]) -> None:
    if page["next"] is not None:
        say(printable(f"There is more: repeat this with --after {shlex.quote(page['next'])}"))


def _print_changes(changes: list[dict[str, Any]]) -> None:
    for change in changes:
        origin = f"from {center_of(change['from_box'])} to" if change["from_box"] else "at"
        what = f"{change['id']}  {change['label']}  {change['kind'].replace('_', ' ')}"
        doubt = ", unless it was its twin" if change["doubtful"] else ""
        typer.echo(printable(f"{change['time']}  {what} {origin} {center_of(change['box'])}{doubt}"))


@app.command()
def history(
    object_id: Annotated[str, typer.Argument(metavar="OBJECT")], map_name: MapOption, as_json: JsonOption = False
) -> None:
    """Show what became of an object."""
    timeline = connect().map(map_name).get("timeline", id=object_id)
    if as_json:
        return emit(timeline)
    seen = f", last seen {timeline['last_seen']}" if timeline["last_seen"] else ""
    typer.echo(printable(f"{timeline['id']}  {timeline['label']}  {timeline['status']}{seen}"))
    return _print_changes(timeline["changes"])


@app.command()
def changes(
    map_name: MapOption,
    since: Annotated[str | None, typer.Option(help=_WHEN)] = None,
    until: Annotated[str | None, typer.Option(help=_WHEN)] = None,
    limit: Limit = None,
    after: After = None,
    as_json: JsonOption = False,
) -> None:
    """List what moved, came or went: scenekb changes --since Monday --map lab"""
    found = connect().map(map_name).get("changes", since=since, until=until, limit=limit, after=after)
    if as_json:
        return emit(found)
    _print_changes(found["changes"])
    say(f"{len(found['changes'])} change(s); {len(found['unchecked'])} object(s) not looked at since.")
    return _say_if_more(found)


@app.command()
def past(
    when: Annotated[str, typer.Argument(help=_WHEN)],
    map_name: MapOption,
    limit: Limit = None,
    after: After = None,
    as_json: JsonOption = False,
) -> None:
    """List the objects as they stood at a time."""
    found = connect().map(map_name).get("past", at=when, limit=limit, after=after)
    if as_json:
        return emit(found)
    for thing in found["objects"]:
        typer.echo(printable(f"{thing['id']}  {thing['label']}  at {center_of(thing['box'])}"))
    return _say_if_more(found)
