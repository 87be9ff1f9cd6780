"""Write frames as a robot would record them, with the rosbags and mcap libraries."""

import gzip
import struct
from functools import cache
from itertools import groupby

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from harness.writers import BASE_T_OPTICAL, encoded, integer_depth, matrix, xyz_xyzw

MAP_T_ODOM = np.array([[0.0, -1, 0, 2], [1, 0, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]])
TF = "tf2_msgs/msg/TFMessage"


@cache
def typestore(ros):
    if ros == 2:
        return get_typestore(Stores.ROS2_JAZZY)
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store


def rvl(depth):
    numbers, previous = [], 0
    runs = [(is_zero, list(run)) for is_zero, run in groupby(depth.ravel().tolist(), lambda value: value == 0)]
    for index, (is_zero, run) in enumerate(runs):
        numbers += [0] * (index == 0 and not is_zero) + [len(run)] + [0] * (is_zero and index == len(runs) - 1)
        for value in [] if is_zero else run:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    digits = []
    for number in numbers:
        while number > 7:
            digits.append(f"{number % 8 + 8:x}")
            number //= 8
        digits.append(str(number))
    words = np.frombuffer(bytes.fromhex("".join(digits) + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", *depth.shape[::-1]) + words.astype("<u4").tobytes()


class Robot:
    """Gathers messages, then writes them to one of the containers."""

    def __init__(self, ros=2):
        self.ros, self.store, self.messages = ros, typestore(ros), []

    def make(self, kind, *values, **named):
        return self.store.types[kind.replace("/", "/msg/")](*values, **named)

    def header(self, stamp_ns, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
        return self.make("std_msgs/Header", *([0] if self.ros == 1 else []), stamp, frame)

    def publish(self, topic, stamp_ns, message):
        # Each topic reaches the recorder after a delay of its own, so only header stamps can pair them.
        self.messages.append((stamp_ns + len(topic) * 7_000_000, topic, message))

    def tf(self, stamp_ns, parent, child, pose, topic="/tf"):
        row = xyz_xyzw(pose)
        parts = self.make("geometry_msgs/Vector3", *row[:3]), self.make("geometry_msgs/Quaternion", *row[3:])
        transform = self.make("geometry_msgs/Transform", *parts)
        stamped = self.make("geometry_msgs/TransformStamped", self.header(stamp_ns, parent), child, transform)
        self.publish(topic, stamp_ns, self.make("tf2_msgs/TFMessage", [stamped]))
        return self

    def static(self, parent, child, pose):
        return self.tf(0, parent, child, pose, "/tf_static")

    def pose(self, topic, stamp_ns, parent, child, pose):
        """Odometry, or a PoseStamped where there is no child."""
        row, header = xyz_xyzw(pose), self.header(stamp_ns, parent)
        parts = self.make("geometry_msgs/Point", *row[:3]), self.make("geometry_msgs/Quaternion", *row[3:])
        pose = self.make("geometry_msgs/Pose", *parts)
        if child is None:
            return self.publish(topic, stamp_ns, self.make("geometry_msgs/PoseStamped", header, pose))
        twist = self.make("geometry_msgs/Twist", *[self.make("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        pose = self.make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        twist = self.make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        return self.publish(topic, stamp_ns, self.make("nav_msgs/Odometry", header, child, pose, twist))

    def drive(self, frames, parent="odom", child="base_link", topic=None, body_T_camera=BASE_T_OPTICAL):
        for frame in frames:
            pose = frame.world_T_camera @ np.linalg.inv(body_T_camera)
            if topic:
                self.pose(topic, frame.timestamp_ns, parent, child, pose)
            else:
                self.tf(frame.timestamp_ns, parent, child, pose)
        return self

    def image(self, header, pixels, encoding, padding=0):
        rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
        rows, big = np.pad(rows, ((0, 0), (0, padding))), int(pixels.dtype.byteorder == ">")
        return self.make("sensor_msgs/Image", header, *pixels.shape[:2], encoding, big, rows.shape[1], rows.ravel())

    def compressed(self, header, format, data):
        return self.make("sensor_msgs/CompressedImage", header, format, np.frombuffer(data, np.uint8))

    def zstd(self, header, pixels, encoding):
        """As image_transport's plugin of that name writes it, which is with gzip."""
        start = struct.pack("<IIBII", *pixels.shape[:2], 0, pixels[0].nbytes, len(encoding)) + encoding.encode()
        return "/zstd", self.compressed(header, "zstd", start + gzip.compress(pixels.tobytes(), 1))

    def color_message(self, header, frame, form):
        if form == "zstd":
            return self.zstd(header, frame.color, "rgb8")
        if form in ("jpeg", "png"):
            data = encoded(frame.color, ".jpg" if form == "jpeg" else ".png")
            return "/compressed", self.compressed(header, f"rgb8; {form} compressed bgr8", data)
        pixels = frame.color[..., {"rgb8": [0, 1, 2], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0, 0]}[form]]
        return "", self.image(header, pixels, form, padding=5 * (form == "bgr8"))

    def depth_message(self, header, frame, form):
        if form == "zstd":
            return self.zstd(header, integer_depth(frame), "16UC1")
        if form == "jpeg":
            data = encoded((integer_depth(frame) >> 8).astype(np.uint8), ".jpg")
            return "/compressed", self.compressed(header, "16UC1; jpeg compressed ", data)
        if form == "32FC1":
            return "", self.image(header, frame.depth_m, form)
        if form in ("16UC1", "mono16"):
            return "", self.image(header, integer_depth(frame).astype(">u2" if form == "mono16" else "<u2"), form)
        a, b = 100 * 101, 1 - 100 * 101 / 10  # the publisher's default quantisation
        values = (
            np.nan_to_num(a / frame.depth_m + b).clip(0).astype(np.uint16) if "32FC1" in form else integer_depth(frame)
        )
        data = struct.pack("<iff", 0, a, b) + (rvl(values) if "rvl" in form else encoded(values))
        return "/compressedDepth", self.compressed(header, form, data)

    def camera_info(self, header, camera, distortion=(0.0,) * 5, model="plumb_bob"):
        matrices = np.array(distortion, float), matrix(camera).ravel(), np.eye(3).ravel(), matrix(camera, 4)[:3].ravel()
        roi = self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        return self.make("sensor_msgs/CameraInfo", header, camera.height, camera.width, model, *matrices, 0, 0, roi)

    def film(self, frames, name="/camera", color="rgb8", depth="16UC1", frame_ids=("optical", "optical"), **lens):
        for frame in frames:
            streams = [("color", color, self.color_message, frame.color_camera, 3_000_000)]
            streams += [("depth", depth, self.depth_message, frame.depth_camera, 0)]
            for (stream, form, build, camera, lag_ns), frame_id in zip(streams, frame_ids, strict=True):
                if form:
                    header = self.header(stamp_ns := frame.timestamp_ns + lag_ns, frame_id)
                    transport, message = build(header, frame, form)
                    self.publish(f"{name}/{stream}/image_raw{transport}", stamp_ns, message)
                    self.publish(f"{name}/{stream}/camera_info", stamp_ns, self.camera_info(header, camera, **lens))
        return self

    def renamed(self, rename):
        self.messages = [(logged_ns, rename(topic), message) for logged_ns, topic, message in self.messages]
        return self

    def restamped(self, change):
        """`change(topic, stamp_ns)` gives each header its stamp. The times of arrival stay."""
        for _, topic, message in self.messages:
            for stamped in getattr(message, "transforms", [message]):
                old = stamped.header
                stamped.header = self.header(change(topic, old.stamp.sec * 10**9 + old.stamp.nanosec), old.frame_id)
        return self

    def serialized(self):
        serialize = self.store.serialize_ros1 if self.ros == 1 else self.store.serialize_cdr
        for logged_ns, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
            yield logged_ns, topic, message.__msgtype__, serialize(message, message.__msgtype__)

    def write(self, folder, storage="MCAP", compression=None):
        """ROS 1 takes BZ2 or LZ4; ROS 2 takes FILE, MESSAGE or STORAGE."""
        folder.mkdir(parents=True, exist_ok=True)
        if self.ros == 1:
            writer = rosbag1.Writer(path := folder / "run.bag")
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(path := folder / "run", version=9, storage_plugin=rosbag2.StoragePlugin[storage])
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        with writer:
            connect = cache(lambda topic, kind: writer.add_connection(topic, kind, typestore=self.store))
            for logged_ns, topic, kind, data in self.serialized():
                writer.write(connect(topic, kind), logged_ns, data)
        return path

    def write_bare_mcap(self, folder, compression="LZ4", **settings):
        folder.mkdir(parents=True, exist_ok=True)
        with (path := folder / "run.mcap").open("wb") as file:
            writer = McapWriter(file, compression=CompressionType[compression], **settings)
            writer.start(f"ros{self.ros}")

            @cache
            def channel(topic, kind):
                definition = self.store.generate_msgdef(kind, ros_version=self.ros)[0].encode()
                name = kind.replace("/msg/", "/") if self.ros == 1 else kind
                schema = writer.register_schema(name, f"ros{self.ros}msg", definition)
                return writer.register_channel(topic, "ros1" if self.ros == 1 else "cdr", schema)

            for logged_ns, topic, kind, data in self.serialized():
                writer.add_message(channel(topic, kind), logged_ns, bytes(data), logged_ns)
            writer.finish()
        return path


def usual_robot(frames, ros=2, **forms):
    """map -> odom -> base_link -> optical."""
    robot = Robot(ros).static("base_link", "optical", BASE_T_OPTICAL).film(frames, **forms)
    for frame in frames:
        odom_T_base = np.linalg.inv(MAP_T_ODOM) @ frame.world_T_camera @ np.linalg.inv(BASE_T_OPTICAL)
        robot.tf(frame.timestamp_ns, "/odom" if ros == 1 else "odom", "base_link", odom_T_base)
    return robot.tf(frames[0].timestamp_ns, "map", "odom", MAP_T_ODOM)
