"""Every task by name, in the order in which they run."""

from collections.abc import Iterable
from typing import Any

import msgspec

from nestner.config.spec import ModelSpec
from nestner.tasks.attributes import Attributes
from nestner.tasks.fragments import Fragments
from nestner.tasks.relations import Relations
from nestner.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    task.name: task
    for task in (
        Fragments,
        Attributes,
        Relations,
    )
}


def tasks_of(spec: ModelSpec) -> list[Task]:
    return [task for kind in TASKS.values() if (task := kind.of(spec)) is not None]


def stored_tasks(tasks: Iterable[Task]) -> dict[str, dict[str, Any]]:
    """As a spec holds them."""
    return {task.name: msgspec.json.decode(msgspec.json.encode(task)) for task in tasks}
