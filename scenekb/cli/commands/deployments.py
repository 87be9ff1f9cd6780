from pathlib import Path
from typing import Annotated, Any

import typer

from scenekb.cli.pose_file import PoseFileOption, read_pose
from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say

app = typer.Typer()
deployments = typer.Typer(help="List, correct, retry and remove a map's runs.", no_args_is_help=True)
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
        Path | None, typer.Option(help="New camera poses: time x y z qx qy qz qw, or as a header names them.")
    ] = None,
    pose_file: PoseFileOption = None,
    trust_poses: Annotated[bool, typer.Option("--trust-poses", help="Do not test them against the depth.")] = False,
) -> None:
    """Give a deployment new poses, as after a loop closure. What it saw moves with them."""
    from scenekb.sources.trajectory import stamped_rows

    poses: dict[str, Any] = {"map_T_world": pose_file and read_pose(pose_file).tolist(), "trust_poses": trust_poses}
    if trajectory:
        stamps_ns, rows = stamped_rows(trajectory)
        poses["trajectory"] = [[ns, *row] for ns, row in zip(stamps_ns.tolist(), rows.tolist(), strict=True)]
    done = connect().map(map_name).put(f"{_path(deployment)}/poses", poses)
    say(f"Corrected deployment {deployment!r}. {_moved(done)} `scenekb deployments undo` takes that back.")


@deployments.command()
def undo(deployment: str, map_name: MapOption) -> None:
    """Undo a deployment's latest correction."""
    done = connect().map(map_name).delete(f"{_path(deployment)}/poses")
    say(f"Undid the latest correction of deployment {deployment!r}. {_moved(done)}")


@deployments.command()
def retry(
    deployment: str,
    map_name: MapOption,
    jumps: Annotated[bool, typer.Option("--jumps", help="Also believe poses that no later frame bore out.")] = False,
    new_name: Annotated[str | None, typer.Option("--as", help="Make the frames a run of their own.")] = None,
) -> None:
    """Map the frames that were set aside, from the service's own copies."""
    done = connect().map(map_name).post(f"{_path(deployment)}/retry", {"jumps": jumps, "deployment": new_name})
    run = done["deployment"]
    for note in run["notes"]:
        say(printable(note))
    say(f"Deployment {run['id']!r} of map {done['map']!r} has {run['set_aside']} frame(s) set aside.")


@deployments.command()
def remove(
    deployment: str,
    map_name: MapOption,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Even if it has the only images of what other runs saw too.")
    ] = False,
) -> None:
    """Delete a deployment's frames, and undo what it did to the map."""
    if not yes:
        typer.confirm(f"Remove deployment {deployment!r} from map {map_name!r} for good?", abort=True, err=True)
    done = connect().map(map_name).request("DELETE", _path(deployment), params={"accept_loss": accept_loss})
    say(f"Removed deployment {deployment!r}.")
    if done["loss"]:
        say(printable(f"{done['loss']} Send their recordings again to restore that."))


def _path(deployment: str) -> str:
    from scenekb.client.http import segment

    return f"deployments/{segment(deployment)}"


def _moved(done: dict[str, Any]) -> str:
    return f"Its keyframes moved by up to {done['moved_m']:.2f} m, and the map is at revision {done['revision']}."
