import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say

if TYPE_CHECKING:
    from scenekb.client import MapClient
    from scenekb.client.answers import Shape

app = typer.Typer()


@app.command()
def shape(
    object_id: Annotated[str, typer.Argument(metavar="ID", help="An object or a task object.")],
    map_name: MapOption,
    deployment: Annotated[str | None, typer.Option(help="Answer in this deployment's own frame.")] = None,
    views: Annotated[int, typer.Option(min=0, max=20, help="How many of its best views.")] = 3,
    output: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for its points, and each view's images and cameras.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give a thing's oriented box, points and best views: scenekb shape o12 --map lab --output mug/"""
    scene = connect().map(map_name)
    found = scene.shape(object_id, deployment=deployment, views=views)
    if output:
        _write(output, scene, found, deployment)
        say(f"Wrote its points and {len(found['views'])} views to {output}.")
    if as_json:
        return emit(found)
    box = found["box"]
    typer.echo("{} points in a box of {:.3f} x {:.3f} x {:.3f} m".format(found["point_count"], *box["size_m"]))
    typer.echo("Centre: {:.3f}, {:.3f}, {:.3f}".format(*box["center"]))
    typer.echo("Rotation (x, y, z, w): {:.4f}, {:.4f}, {:.4f}, {:.4f}".format(*box["rotation_xyzw"]))
    for view in found["views"]:
        typer.echo(printable(f"Keyframe {view['keyframe']} of {view['deployment']} shows {view['shown']:.0%} of it."))
    return None


def _write(folder: Path, scene: "MapClient", found: "Shape", deployment: str | None) -> None:
    points = scene.points_of(found["id"], deployment=deployment)
    # Doubles, since a georeferenced map's coordinates do not fit single precision.
    fields = [*(f"double {axis}" for axis in "xyz"), *(f"uchar {color}" for color in ("red", "green", "blue"))]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [*(f"property {field}" for field in fields), "end_header", ""]
    files = {"points.ply": "\n".join(header).encode() + points.tobytes(), "shape.json": json.dumps(found).encode()}
    for seen in found["views"]:
        view, stem = scene.view(found["id"], seen["keyframe"], deployment=deployment), f"view-{seen['keyframe']}"
        suffix = "png" if view["color"].startswith(b"\x89PNG") else "jpg"
        files[f"{stem}-color.{suffix}"], files[f"{stem}-depth.png"] = view["color"], view["depth_mm"]
        files[f"{stem}-mask.png"] = view["mask"]
        files[f"{stem}.json"] = json.dumps({k: v for k, v in view.items() if not isinstance(v, bytes)}).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
