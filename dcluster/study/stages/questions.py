"""Constraint sets that a question strategy asks for, and that the true classes answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from dcluster.algorithms.questions.oracle import BudgetSpent, Oracle
from dcluster.aliases import TableRows
from dcluster.data import NOISE, ConstraintSet, redact, sample_constraints
from dcluster.distances.metric import Metric
from dcluster.errors import RunError
from dcluster.grid.clock import Stopwatch
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import derive_seed, digest
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import VERSION
from dcluster.selection.limits import Limits
from dcluster.selection.pool.fits import Outcome, checked_labels, fit_id
from dcluster.selection.pool.pool import Pool, RatedFits
from dcluster.selection.questions import Questions
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.entries import Asker
from dcluster.study.job.job import Job
from dcluster.study.job.seeding import seed_generators
from dcluster.study.job.sets import Draw, OwnFit, PlannedSet, draws
from dcluster.study.stages.fits import failed_outcome_rows, outcome_rows, place_row, recorded_warnings
from dcluster.study.stages.rating import PlannedPool, rated_pools, rating_cell


class _Wanted(NamedTuple):
    cell: str
    asker: Asker
    view: str
    draw: Draw


class _Answerer:
    """Answers from the true classes, with the draw's share of mistakes, and counts its answers."""

    def __init__(self, classes: np.ndarray, draw: Draw) -> None:
        self.rows = np.flatnonzero(draw.askable(classes) != NOISE)
        self.n_pairs = self.n_named = 0
        self._classes, self._is_wrong = classes, iter(draw.reversed_links(draw.size))
        self._rng = np.random.default_rng(derive_seed(draw.seed, "names"))

    def same(self, a: int, b: int) -> bool:
        self.n_pairs += 1
        return (self._classes[a] == self._classes[b]) != next(self._is_wrong)

    def name(self, row: int) -> int:
        """A wrong name is the class of a random askable row of another class, if there is one."""
        self.n_named += 1
        if next(self._is_wrong):
            others = self.rows[self._classes[self.rows] != self._classes[row]]
            row = self._rng.choice(others) if len(others) else row
        return int(self._classes[row])


@dataclass(frozen=True, kw_only=True)
class Ask(Unit):
    """Runs a question strategy once. That gives a constraint set, and perhaps the strategy's clustering.

    Attributes:
        fault: Why the strategy cannot start, if it cannot.
        rated: The pool of `select`, if the strategy wants its suggestions.
    """

    wanted: _Wanted
    metric: Metric
    target: str | None
    fault: str | None = None
    rated: RatedFits | None = None
    limits: Limits = field(default_factory=Limits)

    def step(self, prepared: Arrays, index: int) -> TableRows:
        (cell, asker, view, draw), stopwatch = self.wanted, Stopwatch()
        if self.fault:
            return self.failed(index, Failure("failed", self.fault))
        classes = np.asarray(prepared.y)
        answerer = _Answerer(classes, draw)
        oracle = Oracle(answerer.same, answerer.rows, draw.size, name=answerer.name)
        offered: dict[str, Callable[[], Any]] = {
            "X": lambda: self.metric.coordinates(prepared.view(view)).copy(),
            "oracle": lambda: oracle,
            "suggest": lambda: self._suggestions(prepared, oracle),
            "random_state": lambda: draw.seed,
        }
        seed_generators(draw.seed)
        labels = None
        with recorded_warnings() as warned, suppress(BudgetSpent):
            labels = asker.plugin(offered, asker.params)
        pairs = oracle.constraints
        ends = np.vstack([pairs.must_link, pairs.cannot_link]).ravel()
        asked = {"cell": cell, "ends": ends, "n_must": len(pairs.must_link), "status": "ok"}
        if answerer.n_named:
            asked |= {"n_named": answerer.n_named, "n_pairs": answerer.n_pairs}
        rows = {"asked": [asked]}
        if labels is None:
            return rows
        outcome = Outcome.of(None, checked_labels(labels, len(classes)), stopwatch.seconds(), warned)
        return {**rows, **outcome_rows(cell, outcome, self.target, classes)}

    def failed(self, index: int, failure: Failure) -> TableRows:
        row = {"cell": self.wanted.cell, "status": failure.status, "reason": redact(failure.message)}
        return {"asked": [row], **failed_outcome_rows(self.wanted.cell, failure)}

    def _suggestions(self, arrays: Arrays, oracle: Oracle) -> Callable[[int], np.ndarray]:
        assert self.rated
        pool = Pool.of(self.rated, arrays.all_views())
        questions = Questions(pool, self.limits, self.wanted.draw.seed, allowed=oracle.rows)
        return lambda count: questions.pairs(Answers(pool.n_rows, oracle.constraints), count)


class AskedSets:
    """The constraint sets that a job's question strategies ask for. Any `pools` must be fitted first."""

    def __init__(
        self, ledger: Ledger, job: Job, inputs: Sequence[Input], pools: Sequence[PlannedPool]
    ) -> None:
        self._ledger, self._job, self._inputs = ledger, job, inputs
        self._pools = {pool.source.name: pool for pool in pools}
        self._labelings = ledger.labelings() if pools else {}
        self._wanted = {source.name: [*self._sets(source)] for source in inputs}

    def units(self) -> Iterator[Unit]:
        claimed = self._ledger.settled_cells("asked")
        for source in self._inputs:
            to_do = {each.cell: each for each in self._wanted[source.name] if each.cell not in claimed}
            claimed.update(to_do)
            with_pool = self._with_pool(source) if any(map(_wants_pool, to_do.values())) else {}
            for wanted in to_do.values():
                settings: dict[str, Any] = {"fault": source.fault_in(wanted.view), "memory": source.memory}
                yield Ask(
                    data=source.name,
                    seconds=0.02 * wanted.draw.size,
                    timeout=self._job.settings.timeout,
                    wanted=wanted,
                    metric=source.metric_in(wanted.view),
                    target=source.dataset.target_hash,
                    **settings | (with_pool if _wants_pool(wanted) else {}),
                )

    def inputs(self) -> Iterator[Input]:
        """The datasets with the asked sets added. In a dry run, a random set stands in for one not stored."""
        if not self._inputs:
            return
        stored = {row["cell"]: row for row in self._ledger.rows("from journal.asked")}
        clustered = self._ledger.labelings()
        for source in self._inputs:
            wanted = self._wanted[source.name]
            sets = [_planned(each, source, stored.get(each.cell), clustered) for each in wanted]
            yield replace(source, sets=[*source.sets, *sets])

    def _with_pool(self, source: Input) -> dict[str, Any]:
        [(pool, rated)] = rated_pools(self._ledger, [self._pools[source.name]], self._labelings)
        if isinstance(rated, RunError):
            return {"fault": str(rated)}
        nbytes = rated.labels.nbytes
        return {"rated": rated, "limits": pool.limits, "nbytes": nbytes, "memory": pool.memory(nbytes)}

    def _sets(self, source: Input) -> Iterator[_Wanted]:
        settings, dataset = self._job.settings, source.dataset
        assert settings.constraints
        for asker in self._job.askers:
            view, plugin = source.view_for(asker.view or self._job.view_names[0]), asker.plugin
            content: list[object] = [plugin.name, plugin.version, asker.changed, dataset.target_hash]
            content += [source.space(view) if "X" in plugin.wants else dataset.data_hash]
            if "suggest" in plugin.wants:
                pool = self._pools[source.name]
                content += [VERSION, rating_cell(pool, self._labelings), pool.limits.params()]
            for draw in draws(dataset, settings.constraints, settings.seed, asker.label):
                drawn = draw.size, draw.wrong, draw.seed, settings.constraints.held_out
                yield _Wanted(digest("asked", content, drawn), asker, view, draw)


def plan_rows(source: Input) -> Iterator[dict[str, Any]]:
    """The rows of the journal's plan for the question strategies' own clusterings, and their failures."""
    for each in source.sets:
        if own := each.own_fit:
            yield place_row(source, own.view, own.params) | {
                "fit_id": fit_id(source.name, each.tag, own.cell),
                "algorithm": own.algorithm,
                "label": each.source,
                "role": "questions",
                "changed": own.changed,
                "seed": own.seed,
                "constraint_set": each.number,
                "label_free": True,
                "cell": own.cell,
            }


def _wants_pool(wanted: _Wanted) -> bool:
    return "suggest" in wanted.asker.plugin.wants


def _planned(
    wanted: _Wanted, source: Input, row: Mapping[str, Any] | None, clustered: Mapping[str, str]
) -> PlannedSet:
    """An asked set, from its stored `row`. A failed one is empty, and stays so that its failure is listed."""
    cell, asker, view, draw = wanted
    if row is None:
        pairs = sample_constraints(source.dataset.y, draw.size, int(cell[:8], 16))
        is_own = asker.promises_labels
    else:
        ends = np.array(row["ends"] or (), dtype=np.int64).reshape(-1, 2)
        pairs = ConstraintSet(*np.split(ends, [row["n_must"] or 0]))
        is_own = row["status"] != "ok" or cell in clustered
    own = OwnFit(cell, asker.plugin.name, asker.params, sorted(asker.changed), view, draw.seed)
    counts = {name: row[name] for name in ("n_named", "n_pairs")} if row else {}
    return replace(draw.planned, constraints=pairs, own_fit=own if is_own else None, **counts)
