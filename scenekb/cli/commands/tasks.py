from pathlib import Path
from typing import Annotated, Any

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say

app = typer.Typer()
tasks = typer.Typer(help="Named task sets, which decide how finely things are grouped.", no_args_is_help=True)
app.add_typer(tasks, name="tasks")


@tasks.command("set")
def set_tasks(
    name: str,
    map_name: MapOption,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="One task each.")] = None,
    file: Annotated[Path | None, typer.Option(help="Text with one task a line, or YAML in Clio's form.")] = None,
    look_s: Annotated[float | None, typer.Option("--look", help="Seconds for a closer look; 25 by default.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Create or replace a task set: scenekb tasks set tidy "move the stack of books" --map home"""
    given = texts or []
    if file:
        from scenekb.sources.task_files import read_tasks

        given += read_tasks(file)
    summary = dict(connect().map(map_name).set_tasks(name, given, look_s))
    (emit if as_json else _print)(summary)
    if not summary["task_objects"] and not summary["regions"]:
        say("Nothing in the map matters to these tasks so far. The set also applies to whatever is mapped later.")


@tasks.command("list")
def list_tasks(map_name: MapOption, as_json: JsonOption = False) -> None:
    """List a map's task sets."""
    summaries = connect().map(map_name).get("tasks")
    if as_json:
        return emit(summaries)
    if not summaries:
        say("This map has no task sets. Make one with `scenekb tasks set`.")
    for summary in summaries:
        _print(summary)
    return None


@tasks.command("delete")
def delete_tasks(name: str, map_name: MapOption) -> None:
    """Delete a task set, with its task objects and regions."""
    connect().map(map_name).delete(_path(name))
    say(f"Deleted task set {name!r}.")


def _path(name: str) -> str:
    from scenekb.client.http import segment

    return f"tasks/{segment(name)}"


def _print(summary: dict[str, Any]) -> None:
    typer.echo(f"{summary['name']}\ttask objects {summary['task_objects']}, regions {summary['regions']}")
    for task in summary["tasks"]:
        typer.echo(f"  {printable(task)}")
