"""Keeps every task set's task objects and regions up to date."""

from functools import cached_property
from typing import NamedTuple

from scenekb.clustering.warm_up import warm_up
from scenekb.ingest.layer import Layer, Remap
from scenekb.ingest.tasks.pieces import Pieces
from scenekb.ingest.tasks.regions import Regions
from scenekb.ingest.tasks.task_objects import TaskObjects
from scenekb.ingest.tasks.task_set import RECORD, TaskSet, no_such_set
from scenekb.scene.objects import SceneChanges

# When more than this share of the pieces has changed, one pass over the map costs less than a search for each.
_WHOLE_MAP_SHARE = 0.1


class Clusters(NamedTuple):
    task_objects: TaskObjects
    regions: Regions


class TaskLayer(Layer):
    @classmethod
    def warm(cls) -> None:
        warm_up()

    def update(self, changes: SceneChanges, settled: bool) -> None:
        if not self._sets:
            return
        state = self.context.state
        changed = self._pieces.note(changes)
        many = len(changed) > _WHOLE_MAP_SHARE * (len(state.primitives) + len(state.objects))
        for _, (task_objects, regions) in sorted(self._sets.items()):
            if task_objects.is_concerned_by(changes):
                task_objects.rebuild()
            elif many:
                task_objects.rebuild(changed)
            elif changed:
                task_objects.update(changed)
            if changes.places:
                regions.update(changes.places)

    def remap(self, remap: Remap) -> None:
        """Every appearance arrives changed in the update that follows, which clusters them."""
        if remap.new_embedder:
            for name, (task_objects, _) in list(self._sets.items()):
                self._store(TaskSet.embedded(name, task_objects.task_set.tasks, self.context.models))

    def put(self, task_set: TaskSet) -> Clusters:
        """Creates or replaces a set."""
        clusters = self._store(task_set)
        for grouping in clusters:
            grouping.rebuild()
        return clusters

    def delete(self, name: str) -> None:
        if name not in self._sets:
            raise no_such_set(name)
        for grouping in self._sets.pop(name):
            grouping.clear()
        self.context.state.drop_record(RECORD, name)
        if not self._sets:
            del self._pieces  # its index is not kept up while there is no set

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self.context.state)

    @cached_property
    def _sets(self) -> dict[str, Clusters]:
        return {name: self._clusters(TaskSet(**record)) for name, record in self.context.state.records(RECORD).items()}

    def _store(self, task_set: TaskSet) -> Clusters:
        self.context.state.put_record(RECORD, task_set.name, task_set.record())
        self._sets[task_set.name] = self._clusters(task_set)
        return self._sets[task_set.name]

    def _clusters(self, task_set: TaskSet) -> Clusters:
        state = self.context.state
        return Clusters(TaskObjects(state, task_set, self._pieces, self.context.models), Regions(state, task_set))
