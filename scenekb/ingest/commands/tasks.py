"""Task sets are created, replaced and deleted. No image model runs, and no object changes."""

from typing import Any

from scenekb.ingest.command import Command
from scenekb.ingest.site import Site
from scenekb.ingest.tasks.layer import TaskLayer
from scenekb.ingest.tasks.task_set import TaskSet, checked_tasks


class SetTasks(Command):
    name: str
    tasks: list[str]

    def apply(self, site: Site) -> dict[str, Any]:
        site.require_own_embedder()
        task_set = TaskSet.embedded(self.name, checked_tasks(self.tasks, site.models), site.models)
        task_objects, regions = site.layer(TaskLayer).put(task_set)
        return {
            "name": self.name,
            "tasks": task_set.tasks,
            "task_objects": len(task_objects.members),
            "regions": len(regions.members),
        }


class DeleteTasks(Command):
    name: str

    def apply(self, site: Site) -> dict[str, Any]:
        site.layer(TaskLayer).delete(self.name)
        return {}
