import shlex
import time
from typing import TYPE_CHECKING, Annotated

import typer

from scenekb.cli.commands.view import offer_viewer
from scenekb.cli.session import connect, say
from scenekb.errors import Conflict, Missing

if TYPE_CHECKING:
    from scenekb.client import MapClient
    from scenekb.sources.simulator import SimulatedRecording

app = typer.Typer()

_WHAT_IS_ON_WHAT = "MATCH (a:Object {map: $map})-[:ON]->(b) RETURN b.label AS holder, collect(a.label) AS things"


@app.command()
def demo(
    context: typer.Context,
    # Not the shared option: SCENEKB_MAP names a map of real things.
    map_name: Annotated[str, typer.Option("--map", "-m", help="The map to make.")] = "demo",
    seed: Annotated[int, typer.Option(help="Another seed gives another home.")] = 0,
    rooms: Annotated[int, typer.Option(help="The size of the home.")] = 3,
) -> None:
    """Map a generated home and ask about it. Needs no input."""
    from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, plan_tour

    home = generate_home(seed, rooms)
    recording = SimulatedRecording(home, plan_tour(home, seed, step_m=0.6, turn_deg=40), sensor=Sensor(width=400))
    scene = connect().map(map_name)
    _require_own(scene, recording.identity)
    typer.echo(f"{' '.join(recording.notes)} It has {rooms} room(s) and {len(home.things)} things.")
    _map(scene, recording)

    x, y = recording.tour[0][:2, 3]
    for words in (
        ["find", "trash can"],
        ["find", "piano"],
        ["ask", "how many mugs are on the table?"],
        ["ask", "where can I keep ice cream?"],
        ["cypher", _WHAT_IS_ON_WHAT],
        ["route", "refrigerator", f"--from={x:.1f},{y:.1f}"],
    ):
        words += ["--map", map_name]
        typer.secho(f"\n$ scenekb {shlex.join(words)}", bold=True)
        context.find_root().command.main(words, "scenekb", standalone_mode=False)
    say("")
    offer_viewer(scene.client, map_name)
    say(f"The map stays, for your own questions. `scenekb maps delete {shlex.quote(map_name)}` removes it.")


def _require_own(scene: "MapClient", identity: str) -> None:
    """Generated things must never enter a map of something else."""
    try:
        summary = scene.get()
    except Missing:
        return
    if (summary["nodes"] or summary["deployments"]) and identity not in (each["id"] for each in summary["deployments"]):
        raise Conflict(f"Map {scene.name!r} holds another scene, and is left as it is. Name a new map with --map.")


def _map(scene: "MapClient", recording: "SimulatedRecording") -> None:
    from scenekb.cli.progress import upload_with_progress

    typer.echo(f"Mapping {recording.frame_count} frames from colour, depth and poses alone.")
    start = time.monotonic()
    sent = upload_with_progress(scene, recording, recording.frame_count)
    nodes = scene.get()["nodes"]
    counts = (
        f"{nodes.get('Object', 0)} objects, {nodes.get('Vicinity', 0)} vicinities and {nodes.get('Room', 0)} room(s)"
    )
    when = f"after {time.monotonic() - start:.0f} s" if sent.new_keyframes else "from an earlier run"
    typer.echo(f"Map {scene.name!r} has {counts}, {when}.")
