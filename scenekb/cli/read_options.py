"""The flags that say how to read a recording, shared by `check` and `ingest`."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Annotated, Any

import typer

from scenekb.sources.options import CameraAxes, DepthAlong, PoseDirection, QuaternionOrder, ReadOptions

_AXES = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}


def _flag(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading (worked out when left out)")


def _numbers(text: str | None, count: int, flag: str) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        values = tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)) or not any(values):
        raise typer.BadParameter(f"Give {count} numbers with commas between them, not all zero.", param_hint=flag)
    return values


def _up(text: str | None) -> tuple[float, ...] | None:
    if text and (axis := _AXES.get(text.lower().lstrip("+-"))):
        return tuple(0.0 - value for value in axis) if text.startswith("-") else axis
    return _numbers(text, 3, "--up")


def _read_options(
    depth_scale: Annotated[float | None, _flag("Stored depth values per metre: 1000 for millimetres.")] = None,
    depth_along: Annotated[DepthAlong | None, _flag("What depth measures: z, or the length of the ray.")] = None,
    poses: Annotated[PoseDirection | None, _flag("What the stored poses transform.")] = None,
    camera_axes: Annotated[CameraAxes | None, _flag("The axes of the posed camera.")] = None,
    quaternion_order: Annotated[QuaternionOrder | None, _flag("The order of a stored quaternion.")] = None,
    up: Annotated[str | None, _flag("Up in the recording's world: z, -y, or a vector.", metavar="AXIS")] = None,
    intrinsics: Annotated[str | None, _flag("Of depth, with colour registered to it.", metavar="FX,FY,CX,CY")] = None,
    trust_poses: Annotated[bool, _flag("Go on even if the frames disagree.", "--trust-poses")] = False,
    masks: Annotated[bool, _flag("Use the recording's instance masks, if it has any.")] = True,
    color_topic: Annotated[list[str] | None, _flag("A bag's colour topic; repeat for each camera.")] = None,
    depth_topic: Annotated[list[str] | None, _flag("A bag's depth topic; repeat for each camera.")] = None,
    pose_topic: Annotated[str | None, _flag("A bag's Odometry or PoseStamped topic, instead of tf.")] = None,
    world_frame: Annotated[str | None, _flag("A bag's fixed frame, such as map or odom.")] = None,
    camera_mount: Annotated[
        str | None, _flag("The depth camera's optical frame on the posed body.", metavar="X,Y,Z,QX,QY,QZ,QW")
    ] = None,
) -> ReadOptions:
    if depth_scale is not None and not 1e-6 <= depth_scale <= 1e9:
        raise typer.BadParameter("Give a positive number, such as 1000.", param_hint="--depth-scale")
    mount = _numbers(camera_mount, 7, "--camera-mount")
    if mount and abs(math.hypot(*mount[3:]) - 1) > 0.02:
        raise typer.BadParameter("The last four numbers must be a unit quaternion.", param_hint="--camera-mount")
    return ReadOptions(
        depth_scale=depth_scale,
        depth_along=depth_along,
        poses=poses,
        camera_axes=camera_axes,
        quaternion_order=quaternion_order,
        up=_up(up),
        intrinsics=_numbers(intrinsics, 4, "--intrinsics"),
        trust_poses=trust_poses,
        masks=masks,
        color_topics=tuple(color_topic or ()),
        depth_topics=tuple(depth_topic or ()),
        pose_topic=pose_topic,
        world_frame=world_frame,
        camera_mount=mount,
    )


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `options: ReadOptions` parameter into the flags above."""
    flags = inspect.signature(_read_options).parameters
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "options"]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = _read_options(**{name: arguments.pop(name) for name in flags})
        command(**arguments, options=options)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in [*own, *flags.values()]]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
