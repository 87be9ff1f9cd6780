"""Measures a task set's task objects against a user's ground truth."""

from collections import defaultdict

import numpy as np
from scipy.spatial.transform import Rotation

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.box import Box
from scenekb.geometry.oriented_box import OrientedBox
from scenekb.geometry.poses import pose_from
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.tasks.grouping import store_kind
from scenekb.ingest.tasks.task_set import checked_tasks
from scenekb.perception.models import Models
from scenekb.queries.open_set_metrics import Metrics, open_set_metrics
from scenekb.queries.task_objects import nodes_of, objects_of, read_task_set
from scenekb.scene.task_truth import TrueBox


class Evaluation(Metrics):
    left_out: int  # task objects known by a label alone, in a map that also has perceived ones


def true_boxes(
    reader: MapReader, models: Models, truth: dict[str, list[TrueBox]], deployment: str | None
) -> dict[str, list[OrientedBox]]:
    """By task, in the map frame. `truth` is in the world of `deployment`, by default the first."""
    if not any(truth.values()):
        raise InvalidInput("The ground truth has no box. Give each task a list of boxes with `center` and `extents`.")
    tasks = checked_tasks(list(truth), models)
    worlds = [reader.deployment(deployment)] if deployment else reader.deployments()
    map_T_world = np.array(worlds[0].map_T_world) if worlds else np.eye(4)
    by_task: dict[str, list[OrientedBox]] = {task.casefold(): [] for task in tasks}
    for text, boxes in truth.items():
        [task] = checked_tasks([text], models)
        by_task[task.casefold()] += [_oriented(box, map_T_world) for box in boxes]
    return {task: by_task[task.casefold()] for task in tasks}


def evaluate(reader: MapReader, models: Models, task_set: str, truth: dict[str, list[OrientedBox]]) -> Evaluation:
    read_task_set(reader, task_set)
    nodes = nodes_of(reader, "TaskObject", task_set)
    similarities = _by_look(reader, models, task_set, list(truth)) or _by_label(
        reader, models, list(nodes), list(truth)
    )
    keys = sorted(similarities.keys() & nodes.keys())
    estimates = [OrientedBox.of_box(Box(nodes[key]["box_min"], nodes[key]["box_max"])) for key in keys]
    matrix = np.array([similarities[key] for key in keys]).reshape(-1, len(truth))
    metrics = open_set_metrics(estimates, matrix, list(truth.values()))
    return Evaluation(**dict(metrics), left_out=len(nodes) - len(keys))


def _oriented(box: TrueBox, map_T_world: Pose) -> OrientedBox:
    rotation = Rotation.from_quat(box.rotation, scalar_first=True).as_matrix()
    return OrientedBox(map_T_world @ pose_from(rotation, box.center), np.array(box.extents))


def _by_look(reader: MapReader, models: Models, task_set: str, tasks: list[str]) -> dict[str, Floats]:
    """Through `nearest`, which refuses to compare the vectors of two models."""
    kind, count = store_kind("TaskObject", task_set), len(nodes_of(reader, "TaskObject", task_set))
    cosines: dict[str, Floats] = defaultdict(lambda: np.zeros(len(tasks)))
    models = models.of_map(reader.model)
    for column, vector in enumerate(models.embedder.embed_texts(tasks)):
        for hit in reader.nearest(kind, vector, models.embedder_name, count):
            cosines[hit.id][column] = hit.similarity
    return cosines


def _by_label(reader: MapReader, models: Models, task_objects: list[str], tasks: list[str]) -> dict[str, Floats]:
    """Cosines between texts are on another scale than those to images, so the two are never ranked together."""
    first_object = {key: objects[0] for key, objects in objects_of(reader, task_objects).items()}
    objects = reader.nodes("Object", set(first_object.values()))
    labels = sorted({node["label"] for node in objects.values()})
    if not labels:
        return {}
    cosines = dict(zip(labels, models.words.embed_texts(labels) @ models.words.embed_texts(tasks).T, strict=True))
    return {key: cosines[objects[thing]["label"]] for key, thing in first_object.items() if thing in objects}
