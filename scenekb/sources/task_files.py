"""Task lists, as plain text or in Clio's `tasks_*.yaml` form."""

from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from pydantic import RootModel

from scenekb.errors import InvalidInput
from scenekb.scene.task_truth import TrueBox, Truth
from scenekb.sources.documents import read_json, read_yaml
from scenekb.sources.text import read_text

_READERS = {".yaml": read_yaml, ".yml": read_yaml, ".json": read_json}


def read_tasks(path: Path) -> list[str]:
    """A YAML or JSON file's top-level keys or items; otherwise one task a line, without # comments."""
    read = _READERS.get(path.suffix.lower())
    if not read:
        return [line for line in read_text(path).splitlines() if not line.lstrip().startswith("#")]
    document = read(path, RootModel[Any]).root
    if not isinstance(document, dict | list) or not all(isinstance(task, str | None) for task in document):
        raise InvalidInput(
            f"{path} must be a list of tasks, or map each task to its boxes. "
            "Put quotes around a task that has a colon, or that reads as a number or as yes or no."
        )
    for task, boxes in document.items() if isinstance(document, dict) else ():
        if isinstance(boxes, list) and boxes and isinstance(boxes[0], str):
            raise InvalidInput(f"{path} has text under {task!r}, where boxes belong. List the tasks at the top level.")
    return list(filter(None, document))


def read_truth(path: Path) -> dict[str, list[TrueBox]]:
    read = _READERS.get(path.suffix.lower(), read_yaml)
    truth = read(path, RootModel[Truth]).root
    # Loading keeps only the last of two equal keys, which would lose boxes without a word.
    tree = yaml.compose(read_text(path), yaml.SafeLoader) if read is read_yaml else None
    for task, count in Counter(key.value for key, _ in (tree.value if tree else ())).most_common(1):
        if count > 1:
            raise InvalidInput(f"{path} gives the task {task!r} {count} times. List all of its boxes under one.")
    return truth
