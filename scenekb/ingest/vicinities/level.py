"""One level of the hierarchy in the graph: vicinities of objects, or zones of vicinities."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.box import Box
from scenekb.ingest.vicinities.description import describe
from scenekb.ingest.vicinities.neighbors import Pairs, first_of_each
from scenekb.ingest.vicinities.partition import partition
from scenekb.scene.graph import Edge, NodeKind
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import box_properties


class Members(NamedTuple):
    """The first `free` are to be grouped anew. The others are their neighbours, which keep their groups."""

    ids: list[str]
    free: int
    labels: list[str]
    boxes: Floats
    girths_m: Floats
    holders: Ints  # of the first `free`: the index of what each is on or in, or else its own
    pairs: Pairs


class _Group(NamedTuple):
    center: int
    members: list[int]  # largest first


@dataclass(frozen=True)
class Level:
    state: MapState
    kind: NodeKind
    id_prefix: str
    link_m: float  # the paper's epsilon 1
    reach_m: float  # its epsilon 2

    def group_of(self, member_id: str) -> str | None:
        return next(iter(self.state.graph.sources(member_id, "CONTAINS", self.kind)), None)

    def adjacent(self, node_id: str) -> list[str]:
        return self.state.graph.targets(node_id, "CONNECTS") + self.state.graph.sources(node_id, "CONNECTS")

    def around(self, node_ids: Iterable[str]) -> set[str]:
        """The groups that are or hold these nodes, and the groups next to those."""
        nodes = self.state.graph.nodes
        found = (key if nodes[key].kind == self.kind else self.group_of(key) for key in node_ids if key in nodes)
        groups = {key for key in found if key}
        return groups.union(*map(self.adjacent, groups))

    def members_of(self, group_ids: Iterable[str]) -> set[str]:
        return {member for group_id in group_ids for member in self.state.graph.targets(group_id, "CONTAINS")}

    def regroup(self, old_groups: set[str], members: Members) -> None:
        """Replaces the old groups, all of whose members are among the first `members.free`."""
        graph = self.state.graph
        rooms = [graph.sources(key, "CONTAINS", "Room")[:1] for key in members.ids[: members.free]]
        groups = self._partition(members, rooms)
        before = [self.group_of(key) for key in members.ids]
        ids = self._name(groups, before, members.girths_m.tolist())
        for group_id in sorted(old_groups.difference(ids)):
            graph.drop_node(group_id)
        after = list(before)
        for group_id, group in zip(ids, groups, strict=True):
            self._put(group_id, group, members, rooms[group.center])
            for index in group.members:
                after[index] = group_id
        for member_id, old, new in zip(members.ids, before, after, strict=True):
            if new and new != old:
                if old:
                    graph.drop_edge(Edge(old, "CONTAINS", member_id))
                graph.put_edge(Edge(new, "CONTAINS", member_id))
        self._connect(old_groups.intersection(ids), after, members)

    def _partition(self, members: Members, rooms: list[list[str]]) -> list[_Group]:
        count, pairs, girths_m = members.free, members.pairs, members.girths_m[: members.free]
        room_numbers = np.unique(["".join(room) for room in rooms], return_inverse=True)[1]
        links = pairs.where((pairs.gap_m <= self.link_m) & (pairs.first < count) & (pairs.second < count))
        links = links.where(room_numbers[links.first] == room_numbers[links.second])
        holders = np.where(room_numbers[members.holders] == room_numbers, members.holders, np.arange(count))
        centers = partition(girths_m, links, holders, self.reach_m).tolist()
        by_center = defaultdict(list)
        for index in np.argsort(-girths_m, kind="stable").tolist():
            by_center[centers[index]].append(index)
        return [_Group(*item) for item in sorted(by_center.items())]

    def _name(self, groups: list[_Group], before: list[str | None], girths_m: list[float]) -> list[str]:
        """An id stays with the group that has most of its former members, by girth, so it follows the furniture."""
        shared: defaultdict[tuple[int, str], float] = defaultdict(float)
        for number, group in enumerate(groups):
            for index in group.members:
                if old_id := before[index]:
                    shared[number, old_id] += girths_m[index] ** 3
        ids: dict[int, str] = {}
        taken: set[str] = set()
        for number, old_id in sorted(shared, key=lambda key: -shared[key]):
            if number not in ids and old_id not in taken:
                ids[number] = old_id
                taken.add(old_id)
        return [ids.get(number) or self.state.new_id(self.id_prefix) for number in range(len(groups))]

    def _put(self, group_id: str, group: _Group, members: Members, room: list[str]) -> None:
        held, nearby = list[str](), list[str]()
        for index in group.members:
            if index != group.center:
                (held if _base(index, members.holders) == group.center else nearby).append(members.labels[index])
        corners = members.boxes[group.members].reshape(-1, 3)
        properties = {
            "label": members.labels[group.center],
            "center": members.ids[group.center],
            "description": describe(members.labels[group.center], held, nearby),
            "size": len(group.members),
            **box_properties(Box.around(corners)),
        }
        graph = self.state.graph
        graph.put_node(self.kind, group_id, properties)
        for room_id in graph.sources(group_id, "CONTAINS", "Room"):
            if room_id not in room:
                graph.drop_edge(Edge(room_id, "CONTAINS", group_id))
        for room_id in room:
            graph.put_edge(Edge(room_id, "CONTAINS", group_id))

    def _connect(self, kept: set[str], group_ids: list[str | None], members: Members) -> None:
        """The quotient graph: two groups have the least gap, and the most co-visibility, of their members' pairs."""
        names, numbers = np.unique([key or "" for key in group_ids], return_inverse=True)
        pairs = members.pairs
        is_ours = np.minimum(pairs.first, pairs.second) < members.free
        pairs = pairs.where(is_ours & (numbers[pairs.first] != numbers[pairs.second]))
        low, high = np.sort([numbers[pairs.first], numbers[pairs.second]], axis=0)
        codes = low * len(names) + high
        nearest, most_seen = first_of_each(codes, pairs.gap_m), first_of_each(codes, -pairs.covisibility)
        ids = names.tolist()
        columns = low[nearest], high[nearest], pairs.gap_m[nearest].round(2), pairs.covisibility[most_seen]
        wanted = {
            Edge(ids[a], "CONNECTS", ids[b]): {"gap_m": gap_m, "covisibility": covisibility}
            for a, b, gap_m, covisibility in zip(*(column.tolist() for column in columns), strict=True)
        }
        graph = self.state.graph
        stale = {connection(key, other) for key in kept for other in self.adjacent(key)}.difference(wanted)
        for edge in sorted(stale):
            graph.drop_edge(edge)
        for edge, properties in wanted.items():
            graph.put_edge(edge, properties)


def connection(a: str, b: str) -> Edge:
    """CONNECTS has no direction, and is stored once."""
    return Edge(min(a, b), "CONNECTS", max(a, b))


def _base(index: int, holders: Ints) -> int:
    while holders[index] != index:
        index = holders[index]
    return index
