"""Join a camera to the world where tf alone does not."""

from dataclasses import replace

from scenekb.errors import InvalidInput
from scenekb.sources.bags.messages import Link
from scenekb.sources.bags.tf import FrameTree
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import no_poses


def place_camera(tree: FrameTree, camera: str, pose_topics: dict[str, Link], options: ReadOptions) -> list[str]:
    """Completes the tree, where tf alone does not say where the camera is. Returns what the user should know."""
    if tree.is_placed(camera) and not options.pose_topic:
        return []
    if options.pose_topic or pose_topics:
        return _add_pose_topic(tree, camera, pose_topics, options)
    if tree.moves(camera):
        return []
    bodies = tree.moving_bodies()
    if not bodies:
        raise no_poses("The bag has no poses: nothing moves in /tf, and it has no Odometry or PoseStamped topic.")
    if len(bodies) != 1 or not options.camera_mount:
        raise tree.broken(" or ".join(bodies), camera)
    tree.add_fixed(bodies[0], camera, options.camera_mount)
    return []


def _add_pose_topic(tree: FrameTree, camera: str, pose_topics: dict[str, Link], options: ReadOptions) -> list[str]:
    topic = _choose_pose_topic(tree.connected(camera), pose_topics, options.pose_topic)
    link = pose_topics[topic]
    # A PoseStamped does not say what it is the pose of.
    body = link.child or tree.body_of(camera)
    if options.camera_mount:
        body = f"the body of {topic}"
        tree.add_fixed(body, camera, options.camera_mount)
    if body not in tree.connected(camera):
        tree.add(link)
        raise tree.broken(body, camera)
    tree.add(replace(link, child=body))
    return (
        []
        if link.child or options.camera_mount
        else [f"{topic} is taken as the pose of {body}. If it is not, pass --camera-mount."]
    )


def _choose_pose_topic(attached: set[str], pose_topics: dict[str, Link], named: str | None) -> str:
    if named and (topic := "/" + named.lstrip("/")) in pose_topics:
        return topic
    # Goals and initial poses have the same type, but come only a few times.
    most = max((len(link.stamps_ns) for link in pose_topics.values()), default=0)
    steady = [topic for topic, link in pose_topics.items() if len(link.stamps_ns) > min(5, most - 1)]
    fitting = [topic for topic in steady if pose_topics[topic].child in attached] or steady
    if named or len(fitting) != 1:
        raise InvalidInput(f"Pass --pose-topic with one of the bag's pose topics: {', '.join(pose_topics) or 'none'}.")
    return fitting[0]
