from typing import Annotated

import typer

from scenekb.cli.session import JsonOption, connect, emit, say

app = typer.Typer()
maps = typer.Typer(help="List and delete maps.", no_args_is_help=True)
app.add_typer(maps, name="maps")


@maps.command("list")
def list_maps(as_json: JsonOption = False) -> None:
    """List the maps."""
    summaries = connect().maps()
    if as_json:
        return emit(summaries)
    if not summaries:
        say("There are no maps yet. Make one with `scenekb ingest`, `scenekb import` or `scenekb demo`.")
    for summary in summaries:
        counts = {
            "objects": summary["nodes"].get("Object", 0),
            "rooms": summary["nodes"].get("Room", 0),
            "deployments": len(summary["deployments"]),
            "revision": summary["revision"],
        }
        trouble = {"waiting": summary["backlog"], "set aside": len(summary["set_aside"])}
        shown = counts | {name: count for name, count in trouble.items() if count}
        typer.echo(f"{summary['name']}\t" + ", ".join(f"{name} {count}" for name, count in shown.items()))
    return None


@maps.command("delete")
def delete_map(name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Delete a map from both stores, with its images."""
    scene = connect().map(name)
    if not yes:
        objects = scene.get()["nodes"].get("Object", 0)
        typer.confirm(f"Delete map {name!r} and its {objects} objects for good?", abort=True, err=True)
    scene.delete()
    say(f"Deleted map {name!r}.")
