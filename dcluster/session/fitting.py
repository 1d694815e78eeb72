"""Where a session's fits run: on threads of this process, or on the grid."""

import inspect
import math
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dcluster.aliases import TableRows
from dcluster.grid.lazy import LazyGrid
from dcluster.grid.modules import Modules, find_modules
from dcluster.platforms import is_posix
from dcluster.selection.pool.candidates import is_essential
from dcluster.selection.pool.estimators import code_of
from dcluster.selection.pool.fits import Fit, Outcome, compact, estimates
from dcluster.selection.pool.own import OwnCandidates
from dcluster.selection.pool.threads import fit_on_threads
from dcluster.selection.task import Task
from dcluster.selection.views.catalog import VIEW_RECIPES
from dcluster.selection.views.views import Views
from dcluster.session.options import Options

# Above these sizes fits run in worker processes, so that one that runs out of memory or time fails alone.
# Windows has only the threads.
MOST_VALUES, MOST_BYTES, MOST_SECONDS = 2**24, 2**30, 120.0
_TIMEOUT = 600.0

Take = Callable[[Fit, Outcome], None]


@dataclass(frozen=True)
class Fitting:
    """Runs a task's fits on threads or on Dask workers, within the time budget."""

    task: Task
    options: Options

    def outcomes(self, fits: Sequence[Fit], sink: Take = lambda *_: None) -> dict[str, Outcome]:
        """The outcomes by fit key. `sink` gets each new one as it arrives."""
        views, outcomes, by_group = self.task.views, self.task.given_outcomes(), defaultdict(list)

        def take(fit: Fit, outcome: Outcome) -> None:
            outcomes[fit.key] = outcome
            sink(fit, outcome)

        for fit in fits:
            if fit.key not in outcomes:
                by_group[fit.group].append(fit)
        if groups := list(by_group.values()):
            seconds, memory = zip(*(estimates(group, *views.shape) for group in groups), strict=True)
            is_large = (
                math.prod(views.shape) > MOST_VALUES
                or max(memory) > MOST_BYTES
                or max(seconds) > MOST_SECONDS
            )
            if (is_large and is_posix()) or self.options.where.is_asked_for:
                self._on_grid(groups, views, take)
            else:
                self._on_threads(groups, seconds, views, take)
        return outcomes

    @property
    def deadline(self) -> float:
        """When fitting stops, on the `time.monotonic` clock. It leaves time for choosing and writing."""
        if (budget := self.options.time_budget) is None:
            return math.inf
        return self.options.started + max(0.3 * budget, budget - 6 - 1e-4 * len(self.task.dataset.X))

    @property
    def _essential(self) -> set[str]:
        """The groups that are fitted whatever the time budget, so that there is always a result."""
        planned = self.task.planned
        return {fit.group for fit in planned if is_essential(fit)} or {planned[0].group}

    def _on_threads(
        self, groups: list[list[Fit]], seconds: Sequence[float], views: Views, take: Take
    ) -> None:
        for name in sorted({group[0].view for group in groups} & VIEW_RECIPES.keys()):
            views.view(name)  # computed once with all threads, before the fits share it
        costs = {
            fit.key: cost / len(group) for group, cost in zip(groups, seconds, strict=True) for fit in group
        }
        with self.options.progress.stage("fits", len(costs), sum(seconds)) as advance:

            def count(fit: Fit, outcome: Outcome) -> None:
                take(fit, outcome)
                advance(1, costs[fit.key], outcome.labels is None)

            fit_on_threads(groups, views, count, deadline=self.deadline, essential=self._essential)

    def _on_grid(self, groups: list[list[Fit]], views: Views, take: Take) -> None:
        from dcluster.study.inputs.inputs import Input
        from dcluster.study.stages.fits import OUTCOME_COLUMNS, FitGroup

        source = Input(self.task.dataset.without_target(), None, [], geometry=views.geometry)
        fits = {fit.key: fit for group in groups for fit in group}

        def sink(rows: TableRows) -> None:
            labels = {row["labeling"]: compact(row["labels"]) for row in rows.get("labelings", ())}
            for row in rows.get("outcomes", ()):
                said = {name: row[name] for name in OUTCOME_COLUMNS}
                take(fits[row["cell"]], Outcome(labels=labels.get(row.get("labeling")), **said))

        def run(stage: str, some: list[list[Fit]], deadline: float) -> None:
            units = (FitGroup.of({fit.key: fit for fit in group}, source, _TIMEOUT) for group in some)
            grid.run(stage, units, lambda _: source.shared(), deadline=deadline)

        first = self._essential if self.deadline < math.inf else set()
        modules = _own_modules(self.task.own)
        with LazyGrid(self.options.where, sink, self.options.progress, modules=modules) as grid:
            run("essential fits", [group for group in groups if group[0].group in first], math.inf)
            run("fits", [group for group in groups if group[0].group not in first], self.deadline)


def _own_modules(own: OwnCandidates) -> list[Modules]:
    """The source of the user's estimators that are not installed, for workers that lack it."""
    code = [each for estimator in own.estimators.values() for each in code_of(estimator)]
    names = {
        each.__name__ if inspect.ismodule(each) else each.__module__
        for each in (*code, *(entry.method.estimator for entry in own.entries))
    }
    return find_modules(names - {"__main__"}, [*dict.fromkeys([os.getcwd(), own.folder or os.getcwd()])])
