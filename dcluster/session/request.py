"""What a user asks of `select`, from Python or the command line."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dcluster.data import ConstraintSet
from dcluster.errors import InputError
from dcluster.grid.options import ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.selection.result import Selection
from dcluster.selection.task import FittedTask, Task
from dcluster.session.fitting import Fitting
from dcluster.session.session import Keeper


@dataclass(frozen=True, kw_only=True)
class Request:
    """A task, where to fit it and where to keep it.

    Attributes:
        started: When the time budget began, on the `time.monotonic` clock.
        command: How to ask for it again, for the report.
        writes_names: Whether labels.csv gets the clusters' names once rows are placed. From Python it keeps
            its two columns.
    """

    task: Task
    where: ClusterOptions
    out: str | os.PathLike[str] | None
    time_budget: float | None
    started: float
    command: str
    progress: Progress
    writes_names: bool = False

    def __post_init__(self) -> None:
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, int | float) and budget > 0):
            raise InputError(f"The time budget must be a number of seconds above 0, not {budget!r}.")

    def open(self, given: ConstraintSet) -> tuple[Callable[[], FittedTask], Keeper]:
        """What fits the task's pool, and what makes a choice into a result. A folder is claimed at once."""
        fitting = Fitting(self.task.dataset, self.where, self.progress, self._deadline())
        if self.out is None:
            return partial(self.task.fit, fitting), Selection._of
        from dcluster.session.folder.results import KeptFolder  # with DuckDB, the analyses and the stages

        folder = KeptFolder(os.fspath(self.out), self.task, given, fitting, self.command, self.writes_names)
        folder.claim()
        return partial(self.task.fit, folder.fit), folder.keep

    def _deadline(self) -> float:
        """When fitting stops, so that choosing and writing end within the budget too."""
        if (budget := self.time_budget) is None:
            return math.inf
        return self.started + max(0.3 * budget, budget - 6 - 1e-4 * len(self.task.dataset.X))
