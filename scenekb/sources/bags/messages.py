"""One pass over a bag: where its images are, what its cameras are, and how its frames moved."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from scenekb.sources.bags.pixels import Message, encoding_of_compressed
from scenekb.sources.bags.records import Channel, Record
from scenekb.sources.bags.restarts import Stamped, undo_restarts
from scenekb.sources.binary import ZSTD_MAGIC, expand
from scenekb.sources.limits import MAX_MESSAGE_BYTES
from scenekb.sources.source import Unusable

_IMAGES = ("sensor_msgs/Image", "sensor_msgs/CompressedImage")
_POSES = ("nav_msgs/Odometry", "geometry_msgs/PoseStamped", "geometry_msgs/PoseWithCovarianceStamped")
_TF = ("tf2_msgs/TFMessage", "tf/tfMessage")
_CAMERA_INFO = "sensor_msgs/CameraInfo"


@dataclass
class ImageStream(Stamped):
    topic: str
    frame: str
    encoding: str  # an Image's encoding, or a CompressedImage's format
    loaders: list[Callable[[], Message]] = field(default_factory=list)


@dataclass
class Link(Stamped):
    """The pose of `child` in `parent` over time."""

    parent: str
    child: str
    is_static: bool = False
    rows: array = field(default_factory=lambda: array("d"))

    def add_pose(self, position: Message, rotation: Message) -> None:
        self.rows.extend((position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w))


class Contents:
    def __init__(self, records: Iterable[Record]) -> None:
        self.counts: Counter[Channel] = Counter()
        self.undecodable: Counter[str] = Counter()
        self.images: dict[str, ImageStream] = {}
        self.camera_infos: dict[str, Message] = {}
        self.pose_topics: dict[str, Link] = {}
        self.links: dict[tuple[str, str], Link] = {}
        for place, record in enumerate(records):
            self.counts[record.channel] += 1
            try:
                self._take(record, place)
            except Unusable:
                self.undecodable[record.channel.topic] += 1
        moving = [link for link in [*self.links.values(), *self.pose_topics.values()] if not link.is_static]
        self.notes = undo_restarts([*self.images.values(), *moving])

    def listing(self) -> str:
        lines = [f"  {c.topic}  {c.type} ({c.encoding}), {count} messages" for c, count in sorted(self.counts.items())]
        return "The bag's topics:\n" + "\n".join(lines) if lines else "The bag has no messages."

    def _take(self, record: Record, place: int) -> None:
        topic, kind, _ = channel = record.channel
        if kind not in (*_IMAGES, *_POSES, *_TF, _CAMERA_INFO) or topic in self.camera_infos:
            return
        message = _parse(channel, record.data)
        if kind in _TF:
            for item in message.transforms:
                key = frame_of(item), item.child_frame_id.lstrip("/")
                link = self.links.get(key) or self.links.setdefault(key, Link(*key, topic.endswith("tf_static")))
                link.add_stamp(_stamp_ns(item), place, record.logged_ns)
                link.add_pose(item.transform.translation, item.transform.rotation)
        elif kind in _POSES:
            child = getattr(message, "child_frame_id", "").lstrip("/")
            link = self.pose_topics.setdefault(topic, Link(frame_of(message) or topic, child))
            pose = getattr(message.pose, "pose", message.pose)
            link.add_stamp(_stamp_ns(message), place, record.logged_ns)
            link.add_pose(pose.position, pose.orientation)
        elif kind in _IMAGES:
            encoding = message.encoding if kind == _IMAGES[0] else encoding_of_compressed(message)
            stream = self.images.setdefault(topic, ImageStream(topic, frame_of(message), encoding))
            stream.add_stamp(_stamp_ns(message), place, record.logged_ns)
            stream.loaders.append(partial(_load, channel, record.reload))
        elif info_field(message, "k")[0]:  # zero means not calibrated yet
            self.camera_infos[topic] = _parse(channel, bytes(record.data))


def frame_of(message: Message) -> str:
    return str(message.header.frame_id).lstrip("/")


def info_field(camera_info: Message, name: str) -> list[float]:
    """ROS 1 writes the matrices' names in capitals."""
    return list(getattr(camera_info, name if hasattr(camera_info, name) else name.upper()).tolist())


def _stamp_ns(message: Message) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def _load(channel: Channel, reload: Callable[[], bytes | memoryview]) -> Message:
    return _parse(channel, reload())


@cache
def _types(encoding: str) -> Typestore:
    """The standard definitions, which have not changed between releases. So a bag need not carry its own."""
    if encoding == "cdr":
        return get_typestore(Stores.ROS2_HUMBLE)
    types = get_typestore(Stores.ROS1_NOETIC)
    for name in _TF:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name.replace("/", "/msg/")))
    return types


def _parse(channel: Channel, data: bytes | memoryview) -> Message:
    if channel.encoding == "cdr" and data[:4] == ZSTD_MAGIC:  # rosbag2's compression by message
        data = expand(bytes(data), "zstd", MAX_MESSAGE_BYTES)
    if channel.encoding not in ("cdr", "ros1"):
        raise Unusable("message that is not in a ROS encoding")
    types = _types(channel.encoding)
    deserialize = types.deserialize_cdr if channel.encoding == "cdr" else types.deserialize_ros1
    try:
        return deserialize(data, channel.type.replace("/", "/msg/"))
    except (SerdeError, KeyError):
        raise Unusable("damaged message") from None
