"""Which topics make up each RGB-D camera, and their calibration."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from scenekb.errors import InvalidInput
from scenekb.geometry.camera import Camera
from scenekb.sources.bags.messages import Contents, ImageStream, frame_of, info_field
from scenekb.sources.bags.pixels import Message, is_color, is_depth, is_jpeg, original_encoding
from scenekb.sources.calibration import Size, camera_of
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import Lens

_NOT_DEPTH = re.compile(
    r"confidence|disparity|mask|label|segment|semantic|infra|thermal|amplitude|intensity|(?<![a-z])n?ir(?![a-z])",
    re.IGNORECASE,
)
# "depth" may also be the name of the device, as in /depth_cam/image and /front_depth/rgb/image_raw.
_NOT_COLOR = re.compile(
    r"depth(?!_?(cam|sensor|ai))(?!.*/(rgb|colou?r)(/|$))|confidence|mask|label|segment|semantic|debug|annotated",
    re.IGNORECASE,
)
_TRANSPORT = re.compile(r"/(compressed(Depth)?|zstd)$")
_KIND_WORDS = {
    *("image", "raw", "rect", "depth", "color", "rgb", "mono", "aligned", "to", "registered", "camera"),
    *("compressed", "compresseddepth", "zstd"),
}


def choose_cameras(contents: Contents, options: ReadOptions) -> list[tuple[ImageStream, ImageStream]]:
    """Colour and depth for each camera. A picture that is published in several forms is taken once."""
    depths = _named(contents, options.depth_topics) or _true_depth(
        _sensible(contents, _holds_depth, _NOT_DEPTH, "depth")
    )
    colors = _named(contents, options.color_topics) or _sensible(contents, _holds_color, _NOT_COLOR, "color")
    if len(options.color_topics) == len(options.depth_topics) > 0:
        return list(zip(colors, depths, strict=True))
    partner = {depth.topic: _best(colors, depth, contents, "color") for depth in depths}
    if options.depth_topics:
        return [(partner[depth.topic], depth) for depth in depths]
    cameras = []
    for frame in sorted({color.frame for color in partner.values()}):
        rivals = [depth for depth in depths if partner[depth.topic].frame == frame]
        depth = _best(rivals, partner[rivals[0].topic], contents, "depth")
        cameras.append((partner[depth.topic], depth))
    return cameras


def _holds_depth(stream: ImageStream) -> bool:
    return is_depth(stream.encoding) or (stream.encoding.lower() == "png" and "depth" in stream.topic.lower())


def _holds_color(stream: ImageStream) -> bool:
    return is_color(stream.encoding) and not _holds_depth(stream)


def _true_depth(streams: list[ImageStream]) -> list[ImageStream]:
    """Not what JPEG made of it, nor a 16-bit grey camera, while there is anything better."""
    lossless = [stream for stream in streams if not is_jpeg(stream.encoding)] or streams

    def may_be_grey(stream: ImageStream) -> bool:
        return original_encoding(stream.encoding) == "mono16" and not re.search("depth(?!_?cam)", stream.topic.lower())

    return [stream for stream in lossless if not may_be_grey(stream)] or lossless


def _named(contents: Contents, topics: Sequence[str]) -> list[ImageStream]:
    try:
        return [contents.images["/" + topic.lstrip("/")] for topic in topics]
    except KeyError as topic:
        raise InvalidInput(f"The bag has no images on {topic}. {contents.listing()}") from None


def _sensible(
    contents: Contents, fits: Callable[[ImageStream], bool], unlikely: re.Pattern[str], kind: str
) -> list[ImageStream]:
    streams = [stream for _, stream in sorted(contents.images.items()) if fits(stream)]
    likely = [stream for stream in streams if not unlikely.search(stream.topic)]
    if likely or (streams and kind == "color"):  # a colour camera may well be called /depth_camera/image
        return likely or streams
    raise InvalidInput(f"The bag has no {kind} images. Record them, or pass --{kind}-topic. {contents.listing()}")


def _shared_path(a: str, b: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, a.split("/"), b.split("/"))))


def _names(topic: str) -> set[str]:
    """The words that tell which camera it is, wherever they stand: Spot has camera/back and depth/back."""
    return {*re.split(r"[/_]", topic.lower())} - _KIND_WORDS


def _best(streams: list[ImageStream], other: ImageStream, contents: Contents, kind: str) -> ImageStream:
    def closeness(stream: ImageStream) -> tuple[int, ...]:
        in_colour = original_encoding(stream.encoding) != "mono8"
        same_device = min(2, _shared_path(stream.topic, other.topic))
        same_names = len(_names(stream.topic) & _names(other.topic))
        return same_device, same_names, in_colour, stream.frame == other.frame, _shared_path(stream.topic, other.topic)

    def form(stream: ImageStream) -> tuple[int, ...]:
        return len(stream.stamps_ns).bit_length(), "rect" in stream.topic, not _TRANSPORT.search(stream.topic)

    closest = [stream for stream in streams if closeness(stream) == max(map(closeness, streams))]
    if len({stream.frame for stream in closest}) > 1:
        topics = ", ".join(stream.topic for stream in closest)
        raise InvalidInput(f"Any of {topics} could go with {other.topic}. Pass --{kind}-topic. {contents.listing()}")
    return max(closest, key=form)


def camera_info_of(stream: ImageStream, contents: Contents) -> Message | None:
    """The CameraInfo beside the image topic, or else the nearest one of the same frame."""
    infos, folder = contents.camera_infos, _TRANSPORT.sub("", stream.topic).rpartition("/")[0]
    # The RealSense Viewer has STREAM/image/data and STREAM/info/camera_info.
    beside = re.sub("/image$", "/info", folder) if stream.topic.endswith("/image/data") else folder
    beside += "/camera_info"
    same_frame = sorted(topic for topic, info in infos.items() if frame_of(info) == stream.frame)
    if beside in same_frame or (beside in infos and not same_frame):
        return infos[beside]
    return infos[max(same_frame, key=lambda topic: _shared_path(topic, stream.topic))] if same_frame else None


def calibration(info: Message, topic: str, size: Size) -> tuple[Camera, Lens]:
    """Rectified images follow P, and raw ones K and D. Both describe the whole sensor, before cropping and binning."""
    k, p, distortion = (info_field(info, name) for name in "kpd")
    is_rectified = "rect" in topic and bool(p[0])
    intrinsics = (p[0], p[5], p[2], p[6]) if is_rectified else (k[0], k[4], k[2], k[5])
    camera, roi = camera_of(intrinsics, (info.width or size[0], info.height or size[1])), info.roi
    if roi.width and roi.height:
        camera = replace(
            camera, width=roi.width, height=roi.height, cx=camera.cx - roi.x_offset, cy=camera.cy - roi.y_offset
        )
    if not all(abs(value) < 1e4 for value in distortion):
        raise InvalidInput(f"The CameraInfo of {topic} has impossible distortion coefficients. Calibrate again.")
    lens = Lens(tuple(distortion), info.distortion_model in ("equidistant", "fisheye"))
    return camera.resized(*size), Lens() if is_rectified else lens
