"""How a command read the folder's data and which options it had, so that `dcluster edit` can do the same."""

import json
from contextlib import suppress
from typing import Any

from dcluster.hashing import array_digest, digest
from dcluster.selection.answers.answers import Answers
from dcluster.selection.task import Task
from dcluster.store.folder import Folder
from dcluster.store.manifest import JOURNAL

_FILE = f"{JOURNAL}/command.json"


def write_recipe(folder: Folder, recipe: dict[str, Any] | None, task: Task, answers: Answers) -> None:
    """Record a command's `recipe`. Python has none, and keeps the last one only if it asks for the same."""
    labelled = [array_digest(rows) for rows in answers.labelled.values()]
    asked = digest(
        [fit.key for fit in task.planned], task.asked.params(), task.pick, answers.given.digest, labelled
    )
    if recipe is not None:
        folder.write(_FILE, json.dumps(recipe | {"data_hash": task.whole.data_hash, "asked": asked}).encode())
    elif read_recipe(folder).get("asked") not in (None, asked):
        folder.remove(_FILE)


def read_recipe(folder: Folder) -> dict[str, Any]:
    """The last command's recipe with its `data_hash`, or nothing."""
    with suppress(ValueError, TypeError):
        return dict(json.loads(folder.read(_FILE) or "{}"))
    return {}
