"""From a bag's contents to shots: images paired by their header stamps, and posed through the tf tree."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.sources.bags.cameras import calibration, camera_info_of, choose_cameras
from scenekb.sources.bags.container import Container
from scenekb.sources.bags.messages import Contents, ImageStream
from scenekb.sources.bags.pixels import Message, color_of, depth_of, units_per_metre
from scenekb.sources.bags.placing import place_camera
from scenekb.sources.bags.tf import FrameTree, time_span
from scenekb.sources.calibration import first_size, registered_rig
from scenekb.sources.convention import Convention
from scenekb.sources.images import depth_values
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import Plane, Rig, Shot, Source, Timeline
from scenekb.sources.trajectory import pair_by_time


def read_bag(container: Container, options: ReadOptions) -> Source:
    contents = Contents(container.records())
    source = Source(container.name, gravity_up=(0.0, 0.0, 1.0), notes=container.notes)
    source.streams = {channel.topic: count for channel, count in sorted(contents.counts.items())}
    source.notes += [f"{count} messages on {topic} cannot be decoded." for topic, count in contents.undecodable.items()]
    source.notes += contents.notes
    try:
        _add_cameras(source, contents, options)
    except InvalidInput as error:
        raise InvalidInput("\n".join([*source.notes, str(error)])) from None
    return source


def _add_cameras(source: Source, contents: Contents, options: ReadOptions) -> None:
    cameras, tree = choose_cameras(contents, options), FrameTree(contents.links.values())
    source.convention = Convention(units_per_metre(cameras[0][1].encoding))
    rigs = [_rig(color, depth, contents, options) for color, depth in cameras]
    for (color, depth), rig in zip(cameras, rigs, strict=True):
        if color.frame not in tree.connected(depth.frame) and rig.color == rig.depth:
            tree.add_fixed(color.frame, depth.frame)  # only depth that is registered has colour's very intrinsics
        source.notes += place_camera(tree, depth.frame, contents.pose_topics, options)
    world = (options.world_frame or tree.root(cameras[0][1].frame)).lstrip("/")
    for (color, depth), rig in zip(cameras, rigs, strict=True):
        rig = replace(rig, color_T_depth=_color_T_depth(tree, color, depth))
        source.timelines[depth.topic] = timeline = _timeline(tree, world, color, depth)
        source.shots += _shots(source, color, depth, rig, timeline)
        source.notes.append(f"Reading {color.topic} and {depth.topic}, in the frame {world}.")


def _color_T_depth(tree: FrameTree, color: ImageStream, depth: ImageStream) -> Pose:
    poses = tree.poses(color.frame, depth.frame, depth.stamps_ns)
    known = poses[(np.abs(poses) < 1e3).all((1, 2))]
    if not len(known):
        raise tree.broken(color.frame, depth.frame)
    return known[0]


def _timeline(tree: FrameTree, world: str, color: ImageStream, depth: ImageStream) -> Timeline:
    tf_delay_ns = tree.delay_ns(world, depth.frame)
    lag_ns = 0 if tf_delay_ns is None else depth.delay_ns - tf_delay_ns
    images = f"colour {time_span(color.stamps_ns)}; depth {time_span(depth.stamps_ns)}"
    spans = f"{images}; {tree.time_spans(world, depth.frame)}"
    return Timeline(partial(tree.poses, world, depth.frame), lag_ns if abs(lag_ns) < 2**61 else 0, spans)


def _shots(source: Source, color: ImageStream, depth: ImageStream, rig: Rig, timeline: Timeline) -> Iterator[Shot]:
    pairs = pair_by_time(depth.stamps_ns, color.stamps_ns)
    source.skipped["no colour image within 20 ms"] += len(depth.stamps_ns) - len(pairs)
    factor = source.convention.depth_scale / units_per_metre(depth.encoding)
    for (d, c), pose in zip(pairs.items(), timeline.poses_at([depth.stamps_ns[d] for d in pairs]), strict=True):
        loaders = partial(_color, color.loaders[c]), partial(_depth, depth.loaders[d], factor)
        stamp_ns = depth.stamps_ns[d]
        yield Shot(stamp_ns, pose, rig, *loaders, camera_name=depth.topic, color_lag_ns=color.stamps_ns[c] - stamp_ns)


def _color(load: Callable[[], Message]) -> Plane:
    return color_of(load())


def _depth(load: Callable[[], Message], factor: float = 1.0) -> Plane:
    """`factor` brings a further camera to the unit of the first."""
    return depth_of(load()) if factor == 1 else depth_values(depth_of(load())) * factor


def _rig(color: ImageStream, depth: ImageStream, contents: Contents, options: ReadOptions) -> Rig:
    color_size = first_size((partial(_color, load) for load in color.loaders), color.topic)
    depth_size = first_size((partial(_depth, load) for load in depth.loaders), depth.topic)
    if options.intrinsics:
        return registered_rig(options.intrinsics, color_size, depth_size)
    color_info, depth_info = (camera_info_of(stream, contents) for stream in (color, depth))
    if color_info is None or depth_info is None:
        topic = color.topic if color_info is None else depth.topic
        raise InvalidInput(
            f"{topic} has no calibrated CameraInfo. Record it, or pass --intrinsics. {contents.listing()}"
        )
    color_camera, color_lens = calibration(color_info, color.topic, color_size)
    depth_camera, depth_lens = calibration(depth_info, depth.topic, depth_size)
    return Rig(color_camera, depth_camera, color_lens=color_lens, depth_lens=depth_lens)
