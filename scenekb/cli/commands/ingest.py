import time
from pathlib import Path
from typing import Annotated

import typer

from scenekb.cli.pose_file import PoseFileOption, read_pose
from scenekb.cli.read_options import with_read_options
from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say
from scenekb.sources.options import ReadOptions

app = typer.Typer()


@app.command()
@with_read_options
def ingest(
    path: Annotated[Path, typer.Argument(help="A recording: a folder, a bag or a phone's export.")],
    map_name: MapOption,
    options: ReadOptions,
    deployment: Annotated[str | None, typer.Option(help="This run's name. Default: a fingerprint of it.")] = None,
    same_frame: Annotated[
        bool, typer.Option("--same-frame", help="Its world is that of the map's first deployment.")
    ] = False,
    pose_file: PoseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Map a recording, and return when all of it can be queried: scenekb ingest ./run1 --map lab"""
    from scenekb.cli.progress import upload_with_progress
    from scenekb.sources.recording import open_recording

    map_T_world = read_pose(pose_file) if pose_file else None
    recording = open_recording(path, options)
    say(f"Reading {recording.frame_count} frames ({recording.format}).")
    for note in recording.notes:
        say(note)
    scene = connect().map(map_name)
    start = time.monotonic()
    sent = upload_with_progress(scene, recording, recording.frame_count, deployment, same_frame, map_T_world)
    scene = scene.client.map(sent.map)
    summary, name = scene.get(), sent.deployment["id"]
    skipped = recording.skipped + sent.refused
    for reason, count in skipped.most_common():
        say(f"Skipped {count} frame(s): {reason.removesuffix('.')}.")
    for note in sent.deployment["notes"]:
        say(printable(note))
    if not sent.fused:
        say(
            f"Not fused with map {map_name!r}: {sent.reason}. The run is kept apart, as map {sent.map!r}. "
            "To fuse it anyway, repeat this command with --same-frame or --map-from-world."
        )
    elif sent.deployment["residual_m"] is not None:
        say(f"Aligned with the map from the data, with a residual of {sent.deployment['residual_m'] * 100:.1f} cm.")
    report = {
        "map": scene.name,
        "deployment": name,
        "fused": sent.fused,
        "keyframes": sent.keyframes,
        "new_keyframes": sent.new_keyframes,
        "skipped": dict(skipped),
        "set_aside": sent.deployment["set_aside"],
        "notes": sent.deployment["notes"],
        "objects": summary["nodes"].get("Object", 0),
        "revision": sent.revision,
    }
    if as_json:
        emit(report)
    else:
        typer.echo(
            f"Map {scene.name!r} has {report['objects']} objects. Deployment {name!r} gave {sent.keyframes} keyframes, "
            f"{sent.new_keyframes} of them new, in {time.monotonic() - start:.1f} s."
        )
