"""Keeps a node for each event and each deployment. The records are the truth; the nodes are for Cypher."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from scenekb.ingest.history.event_rooms import EventRooms
from scenekb.ingest.layer import Context, Layer
from scenekb.scene.events import Event, heirs_of
from scenekb.scene.graph import Edge, history_key, public_id
from scenekb.scene.object_records import box_properties, iso_time
from scenekb.scene.objects import SceneChanges


class HistoryLayer(Layer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._state, self._graph = context.state, context.state.graph
        self._events = {key for key, node in self._graph.nodes.items() if node.kind == "Event"}
        self._deployments = {key for key, node in self._graph.nodes.items() if node.kind == "Deployment"}
        self._rooms = EventRooms(self._graph)
        self._tally: tuple[int, int] | None = None  # of the events that were ever noted, and that remain
        self._about: defaultdict[str, set[str]] = defaultdict(set)  # by each id that an event's object has had
        for key in self._events:
            for target in (self._graph.nodes[key].properties["object_id"], *self._graph.targets(key, "OF")):
                self._about[public_id("FormerObject", target)].add(key)

    def update(self, changes: SceneChanges, settled: bool) -> None:
        self._put_deployments()
        new = self._put_events()
        self._link(new.union(*(self._about.get(key, ()) for key in changes.objects)) & self._events)
        self._rooms.update(new, self._events)

    def _put_deployments(self) -> None:
        records = {history_key("Deployment", name): each for name, each in self._state.records("deployment").items()}
        for key in sorted(self._deployments - records.keys()):
            self._graph.drop_node(key)
        self._deployments = set(records)
        for key, record in records.items():
            first_ns, last_ns = self._state.record("span", record["id"], (None, None))
            map_T_world = np.array(record["map_T_world"], float)
            properties = {name: record.get(name) for name in ("number", "placed_by", "residual_m", "live")} | {
                "position": map_T_world[:3, 3].tolist(),
                "map_T_world": map_T_world.ravel().tolist(),
                "first_frame": iso_time(first_ns),
                "last_frame": iso_time(last_ns),
            }
            self._graph.put_node("Deployment", key, properties)

    def _put_events(self) -> set[str]:
        """Returns the new ones. An event is never changed, but an undone one is dropped."""
        if self._tally == (tally := (self._state.event_count, self._state.record_count("event"))):
            return set()
        self._tally = tally
        numbers = {history_key("Event", f"event{int(number)}"): number for number in self._state.record_keys("event")}
        for key in sorted(self._events - numbers.keys()):
            targets = self._graph.targets(key, "OF", "FormerObject")
            self._graph.drop_node(key)
            self._drop_unmentioned(targets)
        new, self._events = numbers.keys() - self._events, set(numbers)
        records = self._state.records("event", [numbers[key] for key in new])
        for key in sorted(new):
            self._put_event(key, Event.model_validate(records[numbers[key]]))
        return new

    def _put_event(self, key: str, event: Event) -> None:
        properties = event.model_dump(include={"kind", "object_id", "label", "deployment", "doubtful"}) | {
            "time": iso_time(event.time_ns),
            "from_position": event.from_box and list(event.from_box.center),
            **box_properties(event.box),
        }
        self._graph.put_node("Event", key, properties)
        if event.deployment and (deployment := history_key("Deployment", event.deployment)) in self._graph.nodes:
            self._graph.put_edge(Edge(key, "DURING", deployment))

    def _link(self, events: set[str]) -> None:
        """Each leads to its object as that is called now, or to a stand-in for one that has left the map."""
        state, graph = self._state, self._graph
        merged = state.record("edited", "overlay", {"merged": {}})["merged"] if events else {}
        for key in sorted(events, key=lambda key: (graph.nodes[key].properties["time"], key)):
            event, earlier = graph.nodes[key].properties, graph.targets(key, "OF", "FormerObject")
            ids = heirs_of(event["object_id"], lambda old: merged.get(old) or state.record("redirect", old))
            for object_id in ids:
                self._about[object_id].add(key)
            if (target := ids[-1]) not in state.objects:
                target = history_key("FormerObject", target)
                last_known = {name: event[name] for name in ("label", "position", "box_min", "box_max")}
                graph.put_node("FormerObject", target, last_known)
            graph.set_targets(key, "OF", [target])
            self._drop_unmentioned(earlier)

    def _drop_unmentioned(self, former_objects: Iterable[str]) -> None:
        for key in former_objects:
            if not self._graph.sources(key, "OF"):
                self._graph.drop_node(key)
