import os
from pathlib import Path
from typing import Annotated

import typer

from scenekb.cli.session import JsonOption, connect, emit, printable, say
from scenekb.errors import Conflict

app = typer.Typer()
maps = typer.Typer(help="List, delete, back up and check maps.", no_args_is_help=True)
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
        if summary["out_of_date"]:
            say(printable(summary["out_of_date"]))
    return None


@maps.command("delete")
def delete_map(name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Delete a map from both stores, with its images, its side maps and its tokens."""
    scene = connect().map(name)
    summary = scene.get()
    if sides := summary["side_maps"]:
        say(f"Its side maps go with it, images included: {', '.join(map(repr, sides))}.")
    say("Tokens for it end, and will not open a later map of this name.")
    if not yes:
        objects = summary["nodes"].get("Object", 0)
        typer.confirm(f"Delete map {name!r} and its {objects} objects for good?", abort=True, err=True)
    scene.delete()
    say(f"Deleted map {name!r}.")


@maps.command()
def backup(name: str, file: Path) -> None:
    """Save a map, with its images, as one file. Ingest may go on meanwhile."""
    import tempfile

    scene = connect().map(name)
    if file.exists():
        raise Conflict(f"{file} exists. Give another name, or delete it first.")
    # The name appears only once the file is whole.
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        with (partial := Path(folder, "backup")).open("wb") as output:
            scene.client.download(f"{scene.path}/backup", output)
            output.flush()
            os.fsync(output.fileno())
        partial.replace(file)
    say(f"Saved map {name!r} to {file} ({file.stat().st_size / 1e6:.1f} MB).")


@maps.command()
def restore(name: str, file: Path) -> None:
    """Make a new map from a backup."""
    with file.open("rb") as content:
        restored = connect().map(name).request("PUT", "backup", content=content)
    say(f"Restored map {name!r} at revision {restored['revision']}.")


@maps.command()
def verify(name: str) -> None:
    """Check that Neo4j holds exactly what PostgreSQL has on record."""
    audit = connect().map(name).get("audit")
    for difference in audit["differences"]:
        typer.echo(printable(difference))
    if audit["difference_count"]:
        raise Conflict(f"The stores differ in {audit['difference_count']} place(s). `scenekb maps rebuild` repairs it.")
    typer.echo(f"The stores agree at revision {audit['revision']}.")


@maps.command()
def rebuild(name: str) -> None:
    """Write a map into Neo4j afresh, from PostgreSQL."""
    say(f"Rebuilt map {name!r} at revision {connect().map(name).post('rebuild')['revision']}.")


@maps.command()
def rederive(name: str) -> None:
    """Find a map's objects afresh in its stored keyframes, with today's models. Ids and edits stay."""
    connect().map(name).rederive()
    say(f"Map {name!r} has been derived again.")


@maps.command()
def reembed(name: str) -> None:
    """Embed a map's stored views with the model that the service runs now."""
    scene = connect().map(name)
    scene.post("reembed")
    say(f"Map {name!r} is embedded with {scene.get()['model']}.")
