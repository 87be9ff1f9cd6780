from pathlib import Path
from typing import Annotated, Any

import typer

from scenekb.cli.pose_file import PoseFileOption, read_pose
from scenekb.cli.session import JsonOption, MapOption, connect, emit, say

app = typer.Typer()
deployments = typer.Typer(help="List, correct and remove a map's runs.", no_args_is_help=True)
app.add_typer(deployments, name="deployments")


@deployments.command("list")
def list_deployments(map_name: MapOption, as_json: JsonOption = False) -> None:
    """List a map's deployments, and how each was placed."""
    found = connect().map(map_name).get()["deployments"]
    if as_json:
        return emit(found)
    for each in found:
        residual = "" if each["residual_m"] is None else f", residual {each['residual_m'] * 100:.1f} cm"
        typer.echo(f"{each['id']}\t{each['placed_by'].replace('_', ' ')}{residual}")
    return None


@deployments.command()
def correct(
    deployment: str,
    map_name: MapOption,
    trajectory: Annotated[
        Path | None, typer.Option(help="New camera poses, as lines of: time x y z qx qy qz qw.")
    ] = None,
    pose_file: PoseFileOption = None,
) -> None:
    """Give a deployment new poses, as after a loop closure. What it saw moves with them."""
    from scenekb.client.http import segment
    from scenekb.sources.trajectory import stamped_rows

    poses: dict[str, Any] = {"map_T_world": pose_file and read_pose(pose_file).tolist()}
    if trajectory:
        stamps_ns, rows = stamped_rows(trajectory, "time x y z qx qy qz qw")
        usable = (abs(rows) < 1e7).all(1)
        poses["trajectory"] = [
            [ns, *row] for ns, row in zip(stamps_ns[usable].tolist(), rows[usable].tolist(), strict=True)
        ]
    done = connect().map(map_name).put(f"deployments/{segment(deployment)}/poses", poses)
    say(f"Corrected deployment {deployment!r}; the map is at revision {done['revision']}.")


@deployments.command()
def remove(
    deployment: str, map_name: MapOption, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Delete a deployment's frames, and undo what it did to the map."""
    from scenekb.client.http import segment

    if not yes:
        typer.confirm(f"Remove deployment {deployment!r} from map {map_name!r} for good?", abort=True, err=True)
    connect().map(map_name).delete(f"deployments/{segment(deployment)}")
    say(f"Removed deployment {deployment!r}.")
