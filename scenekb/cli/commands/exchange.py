"""`scenekb import` and `scenekb export`."""

import math
import re
import shutil
import sys
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from scenekb.cli.session import MapOption, connect, printable, say
from scenekb.errors import InvalidInput

if TYPE_CHECKING:
    from scenekb.client import MapClient

app = typer.Typer()


class Format(StrEnum):
    JSON = "json"
    SPARK_DSG = "spark-dsg"
    GRAPHML = "graphml"
    GLB = "glb"
    PLY = "ply"
    PNG = "png"
    YAML = "yaml"


@app.command("import")
def import_file(
    path: Annotated[Path, typer.Argument(help="Objects JSON, a ROS occupancy map's YAML, or a Spark-DSG's JSON.")],
    map_name: MapOption,
    labels: Annotated[
        Path | None, typer.Option(help="Hydra's label space YAML, to name a Spark-DSG's classes.")
    ] = None,
    floor_z: Annotated[float, typer.Option(help="The height of an occupancy map's storey, in metres.")] = 0.0,
    same_frame: Annotated[
        bool, typer.Option("--same-frame", help="Take an occupancy map as in the map's frame, and do not align it.")
    ] = False,
    keep_out: Annotated[
        bool | None, typer.Option(help="The YAML is a Nav2 keep-out mask. Default: if its name has 'keepout'.")
    ] = None,
) -> None:
    """Bring objects, a floor plan or a scene graph into a map, creating it if it is new."""
    if path.suffix.lower() in (".yaml", ".yml"):
        is_mask = bool(re.search("keep.?out", path.stem, re.IGNORECASE)) if keep_out is None else keep_out
        _import_ros_map(path, map_name, floor_z, same_frame, is_mask)
        return
    document = _read_json(path)
    if isinstance(document, dict) and "nodes" in document and "objects" not in document:
        _import_spark_dsg(document, map_name, labels)
    else:
        counts = connect().map(map_name).post("objects", document)
        say(f"Imported {counts['objects']} objects into map {map_name!r}.")
        if isinstance(document, dict) and document.get("rooms"):
            say("Rooms and places come with a floor plan: export one with --output map.yaml, and import that too.")


def _import_ros_map(path: Path, map_name: str, floor_z: float, same_frame: bool, is_mask: bool) -> None:
    from scenekb.exchange.ros_map import read_ros_map

    grid = read_ros_map(path, floor_z=floor_z, is_mask=is_mask)
    scene = connect().map(map_name)
    if is_mask:
        made = scene.import_keep_outs(grid)
        say(f"Imported a keep-out mask into map {map_name!r}, as edit {made['id']}: {made['summary']}.")
        return
    space = scene.import_occupancy(grid, same_frame)
    say(f"Imported a floor with {space['rooms']} rooms and {space['places']} places into map {map_name!r}.")
    if any(pose := space["plan_pose"]):
        x, y, yaw = pose
        say(f"Its frame lies at ({x:.3f}, {y:.3f}) in the map, turned by {math.degrees(yaw):.2f} degrees.")


def _read_json(path: Path) -> object:
    from pydantic_core import from_json

    from scenekb.sources.text import read_text

    if path.suffix.lower() == ".sparkdsg":
        raise InvalidInput(
            f"{path} is a binary Spark-DSG. Save it as JSON with the spark_dsg library: "
            "DynamicSceneGraph.load(path).save('graph.json', include_mesh=False)"
        )
    try:
        return from_json(read_text(path), allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(f"{path} is not valid JSON: {error}.") from None


def _import_spark_dsg(document: object, map_name: str, labels: Path | None) -> None:
    from scenekb.exchange.spark_dsg_import import from_spark_dsg, read_label_space
    from scenekb.sources.text import read_text

    converted = from_spark_dsg(document, read_label_space(read_text(labels)) if labels else None)
    scene, places = connect().map(map_name), converted.places["places"]
    if converted.objects:
        scene.import_objects(converted.objects)
    if places:
        scene.import_places(converted.places)
    say(f"Imported {len(converted.objects)} objects and the free space of {len(places)} places into map {map_name!r}.")
    for note in converted.notes:
        say(printable(note))


@app.command()
def export(
    map_name: MapOption,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write this file, not standard output.")] = None,
    format: Annotated[Format | None, typer.Option(help="Default: by the file's ending, or else json.")] = None,
    floor: Annotated[str | None, typer.Option(help="For yaml: the floor's id, if there are several.")] = None,
) -> None:
    """Write a map's graph, its objects in 3D (glb, ply), its floor plan (png) or a map for Nav2 (yaml)."""
    format = format or _format_of(output)
    if format == Format.YAML:
        if not output:
            raise InvalidInput("A map for Nav2 is a YAML file and an image beside it. Name the first with --output.")
        _export_ros_map(connect().map(map_name), output, floor)
        return
    if floor:
        raise InvalidInput(f"A {format} file holds all floors. --floor is for yaml.")
    if not output and format in (Format.GLB, Format.PLY, Format.PNG) and sys.stdout.isatty():
        raise InvalidInput(f"A {format} file is not text. Name one with --output.")
    if not output:
        _write_export(connect().map(map_name), format, sys.stdout.buffer)
        return
    with tempfile.TemporaryFile() as draft:  # so that a failure leaves an earlier file whole
        _write_export(connect().map(map_name), format, draft)
        draft.seek(0)
        with output.open("wb") as file:
            shutil.copyfileobj(draft, file)
    say(f"Wrote {output}.")


def _export_ros_map(scene: "MapClient", output: Path, floor: str | None) -> None:
    from scenekb.exchange.ros_map_export import cells_of, write_ros_map

    written = write_ros_map(output, scene.occupancy(floor))
    mask, beside = scene.occupancy(floor, keep_out=True), output.with_stem(f"{output.stem}_keepout")
    # An earlier mask must not outlive its keep-outs.
    if cells_of(mask).any() or beside.exists():
        written += write_ros_map(beside, mask)
    say(f"Wrote {', '.join(map(str, written))}.")


def _format_of(output: Path | None) -> Format:
    try:
        return Format(output.suffix.lower()[1:] if output and output.suffix else "json")
    except ValueError:
        raise InvalidInput(f"The name {output} does not tell the format. Pass --format {'|'.join(Format)}.") from None


def _write_export(scene: "MapClient", format: Format, file: IO[bytes]) -> None:
    match format:
        case Format.JSON:
            scene.client.download(f"{scene.path}/export", file)
        case Format.PNG:
            file.write(scene.floor_plan())
        case Format.SPARK_DSG:
            from scenekb.exchange.spark_dsg_export import to_spark_dsg

            file.write(to_spark_dsg(scene.export()))
        case Format.GRAPHML:
            from scenekb.exchange.graphml import write_graphml

            write_graphml(scene.export_parts(), file)
        case _:
            from scenekb.exchange.prism_meshes import write_glb, write_ply

            (write_glb if format == Format.GLB else write_ply)(scene.export_parts(), file)
