"""The tree of coordinate frames, and the pose of one in another at given times."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats
from scenekb.sources.bags.messages import Link
from scenekb.sources.pose_table import poses_from_quaternions
from scenekb.sources.trajectory import MAX_GAP_NS, Trajectory

_FIXED = re.compile(r"(.*[/_])?(map|world|odom|earth)(_\w+)?", re.IGNORECASE)
_FOREVER_NS = 2**62


class FrameTree:
    def __init__(self, links: Iterable[Link]) -> None:
        self._graph = nx.DiGraph()
        for link in links:
            self.add(link)

    def add(self, link: Link) -> None:
        self._graph.add_edge(link.parent, link.child, link=link)

    def add_fixed(self, parent: str, child: str, row: Sequence[float] = (0, 0, 0, 0, 0, 0, 1)) -> None:
        link = Link(parent, child, is_static=True)
        link.rows.extend(row)
        self.add(link)

    def connected(self, frame: str) -> set[str]:
        self._graph.add_node(frame)
        return set(nx.node_connected_component(self._graph.to_undirected(as_view=True), frame))

    def root(self, frame: str) -> str:
        """`map` where there is one, as REP 105 has it; otherwise the top of the tree."""
        tree = sorted(self.connected(frame))
        tops = [name for name in tree if not self._graph.in_degree(name)]
        named_map = [name for name in tree if name.rpartition("/")[2] == "map"]
        return next(iter([*named_map, *filter(_FIXED.fullmatch, tops), *tops, frame]))

    def is_placed(self, frame: str) -> bool:
        """Whether its tree hangs from a frame that is named as fixed ones are."""
        return self.root(frame) != frame and bool(_FIXED.fullmatch(self.root(frame)))

    def body_of(self, frame: str) -> str:
        """The highest frame above it that is not a fixed one: the robot's base, or the camera's housing."""
        below = [link.child if forwards else link.parent for link, forwards in self._chain(self.root(frame), frame)]
        return next((name for name in [self.root(frame), *below] if not _FIXED.fullmatch(name)), frame)

    def moves(self, frame: str) -> bool:
        return any(not _is_constant(link) for link, _ in self._chain(self.root(frame), frame))

    def poses(self, parent: str, child: str, stamps_ns: ArrayLike) -> Floats:
        """parent_T_child at each time; NaN where a link is not known then."""
        poses = np.tile(np.eye(4), (np.size(stamps_ns), 1, 1))
        for link, forwards in self._chain(parent, child):
            step = _link_poses(link, stamps_ns)
            poses = poses @ (step if forwards else np.linalg.inv(step))
        return poses

    def moving_bodies(self) -> list[str]:
        links = self._graph.edges(data="link")
        return sorted(child for _, child, link in links if not _is_constant(link) and not _FIXED.fullmatch(child))

    def delay_ns(self, parent: str, child: str) -> int | None:
        """From stamp to arrival, of the link on the way that is published most often."""
        moving = (link for link, _ in self._chain(parent, child) if not _is_constant(link))
        link = max(moving, key=lambda link: len(link.stamps_ns), default=None)
        return link.delay_ns if link else None

    def time_spans(self, parent: str, child: str) -> str:
        moving = (link for link, _ in self._chain(parent, child) if not _is_constant(link))
        return "; ".join(f"{link.parent} -> {link.child} {time_span(link.stamps_ns)}" for link in moving)

    def broken(self, above: str, below: str) -> InvalidInput:
        self._graph.add_nodes_from([above, below])
        drawing = "\n".join(nx.generate_network_text(self._graph, ascii_only=True))
        return InvalidInput(
            f"The tf chain is broken. Missing link: {above} -> {self.root(below)}, so {below} cannot be placed. Record "
            f"/tf and /tf_static, or pass --camera-mount, --pose-topic or --world-frame. The tree:\n{drawing}"
        )

    def _chain(self, parent: str, child: str) -> list[tuple[Link, bool]]:
        if parent not in self.connected(child):
            raise self.broken(parent, child)
        edges = self._graph.edges
        path = nx.shortest_path(self._graph.to_undirected(as_view=True), parent, child)
        return [
            (edges[a, b]["link"], True) if (a, b) in edges else (edges[b, a]["link"], False) for a, b in pairwise(path)
        ]


def time_span(stamps_ns: Sequence[int]) -> str:
    return f"from {min(stamps_ns) / 1e9:.3f} to {max(stamps_ns) / 1e9:.3f} s"


def _is_constant(link: Link) -> bool:
    """ROS 1's static_transform_publisher repeats a fixed link on /tf."""
    rows = np.reshape(link.rows, (-1, 7))
    return link.is_static or bool((rows == rows[0]).all())


def _link_poses(link: Link, stamps_ns: ArrayLike) -> Floats:
    if _is_constant(link):
        return poses_from_quaternions(link.rows[-7:])
    # A localiser publishes its correction of odometry only now and then, and it changes slowly.
    gap_ns = _FOREVER_NS if _FIXED.fullmatch(link.child) else MAX_GAP_NS
    return Trajectory(link.stamps_ns, link.rows).at(stamps_ns, gap_ns)
