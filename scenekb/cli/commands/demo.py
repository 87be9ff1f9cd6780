import shlex
import time
from typing import Annotated

import typer

from scenekb.cli.session import connect, say
from scenekb.errors import Conflict

app = typer.Typer()

_QUESTIONS = (
    ("find", "refrigerator"),
    ("find", "piano"),
    ("cypher", "MATCH (a:Object {map: $map})-[:ON]->(b) RETURN b.label AS holder, collect(a.label) AS things"),
)


@app.command()
def demo(
    context: typer.Context,
    map_name: Annotated[str, typer.Option("--map", "-m", help="The map to make.")] = "demo",
    seed: Annotated[int, typer.Option(help="Another seed gives another home.")] = 0,
    rooms: Annotated[int, typer.Option(help="The size of the home.")] = 2,
) -> None:
    """Map a generated home and ask about it. Needs no input."""
    _map_home(map_name, seed, rooms)
    for command, *arguments in _QUESTIONS:
        words = [command, *arguments, "--map", map_name]
        typer.secho(f"\n$ scenekb {shlex.join(words)}", bold=True)
        context.find_root().command.main(words, "scenekb", standalone_mode=False)
    say(f"\nThe map stays, for your own questions. `scenekb maps delete {shlex.quote(map_name)}` removes it.")


def _map_home(map_name: str, seed: int, rooms: int) -> None:
    from scenekb.cli.progress import upload_with_progress
    from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, plan_tour

    home = generate_home(seed, rooms)
    recording = SimulatedRecording(home, plan_tour(home, seed), sensor=Sensor(width=480))
    scene = connect().map(map_name)
    typer.echo(" ".join(recording.notes) + f" It has {rooms} room(s) and {len(home.things)} things.")
    typer.echo(f"Mapping {recording.frame_count} frames from colour, depth and poses alone.")
    start = time.monotonic()
    try:
        sent = upload_with_progress(scene, recording, recording.frame_count)
    except Conflict as error:
        raise Conflict(f"Map {map_name!r} holds another scene, and is unchanged. Name a new one with --map.") from error
    nodes = scene.get()["nodes"]
    counts = f"{nodes.get('Object', 0)} objects, {nodes.get('Vicinity', 0)} vicinities, {nodes.get('Room', 0)} room(s)"
    took = f"after {time.monotonic() - start:.0f} s" if sent.new_keyframes else "from an earlier run"
    typer.echo(f"Map {map_name!r} has {counts}, {took}.")
