"""Fitting: first from the rows alone or with constraints, then by combining stored clusterings."""

import json
import random
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from dcluster.algorithms.base import Member
from dcluster.data import ConstraintSet, redact
from dcluster.grid.clock import Stopwatch
from dcluster.grid.units import Failure, Rows, Unit
from dcluster.hashing import array_digest, digest
from dcluster.measures.external import canonical
from dcluster.selection.fits import Fit, Outcome, Recipe, estimates
from dcluster.study.inputs import Arrays, Input
from dcluster.study.ledger import Ledger
from dcluster.study.stages.scores import external_rows

if TYPE_CHECKING:
    from dcluster.study.cells import Cell

TRUTH = "truth"
OUTCOME_COLUMNS = ("status", "message", "seconds", "warnings", "details")


@dataclass(frozen=True)
class _Started:
    arrays: Arrays
    estimator: Any
    warnings: list[str]
    seconds: float


@dataclass(frozen=True, kw_only=True)
class FitGroup(Unit):
    """The cells of one recipe. Each also gets its external scores, so that an unfinished run has them."""

    cells: list[str]
    recipe: Recipe
    target: str | None
    constraints: ConstraintSet | None = None
    members: list[tuple[np.ndarray, type, Mapping[str, Any]]] | None = None

    @classmethod
    def of(cls, group: Mapping[str, Fit], source: Input, timeout: float, **more: Any) -> "FitGroup":
        """For the fits of a group, by the names of their outcomes."""
        fits = list(group.values())
        seconds, memory = estimates(fits, *source.dataset.X.shape)
        return cls(
            data=source.name,
            seconds=seconds,
            memory=memory + source.memory,
            timeout=timeout,
            cells=list(group),
            recipe=Recipe.of(fits),
            target=source.dataset.target_hash,
            **more,
        )

    @property
    def steps(self) -> int:
        return len(self.cells)

    def prepare(self, data: Arrays) -> _Started:
        X, stopwatch = self.recipe.rows(data), Stopwatch()
        with _recorded_warnings() as heard:
            estimator = self.recipe.start(X)
        return _Started(data, estimator, heard, stopwatch.seconds())

    def step(self, prepared: _Started, index: int) -> Rows:
        stopwatch = Stopwatch()
        seed_globally(self.recipe)
        with _recorded_warnings() as heard:
            labels = self.recipe.label(prepared.estimator, prepared.arrays, index, **self._extras())
        seconds = stopwatch.seconds() + prepared.seconds / self.steps
        outcome = Outcome.of(prepared.estimator, labels, seconds, prepared.warnings + heard)
        return self.rows_of(self.cells[index], outcome, prepared.arrays.y)

    def rows_of(self, cell: str, outcome: Outcome, y: np.ndarray | None) -> Rows:
        return outcome_rows(cell, outcome, self.target, y)

    def failed(self, index: int, failure: Failure) -> Rows:
        return failed_outcome_rows(self.cells[index], failure)

    def _extras(self) -> dict[str, Any]:
        extras: dict[str, Any] = {}
        if self.constraints is not None:
            extras |= {"must_link": self.constraints.must_link, "cannot_link": self.constraints.cannot_link}
        if self.members is not None:
            if not self.members:
                raise ValueError("it has no clustering to combine: none of its inputs succeeded")
            extras["members"] = [
                Member(labels.astype(np.int32), estimator(**arguments))
                for labels, estimator, arguments in self.members
            ]
        return extras


@dataclass(frozen=True, kw_only=True)
class Unsuited(Unit):
    """Cells whose algorithm cannot run under their metric."""

    cells: list[str]
    reason: str

    def step(self, prepared: None, index: int) -> Rows:
        outcomes = [outcome_rows(cell, Outcome(status="skipped", message=self.reason)) for cell in self.cells]
        return {"outcomes": [row for rows in outcomes for row in rows["outcomes"]]}

    def failed(self, index: int, failure: Failure) -> Rows:
        return self.step(None, index)


def seed_globally(recipe: Recipe) -> None:
    """Make an estimator that draws from the global generators reproducible too. Only a sandbox may."""
    random.seed(seed := recipe.arguments.get("random_state") or 0)
    np.random.seed(seed)  # noqa: NPY002


def outcome_rows(cell: str, outcome: Outcome, target: str | None = None, y: np.ndarray | None = None) -> Rows:
    """The rows of a cell that has this outcome."""
    row = {"cell": cell} | {name: getattr(outcome, name) for name in OUTCOME_COLUMNS}
    if outcome.labels is None:
        return {"outcomes": [row]}
    labels = outcome.labels.astype(np.int32)
    labeling, sizes = array_digest(labels), np.bincount(labels + 1)
    row |= {"n_clusters": np.count_nonzero(sizes[1:]), "noise_share": sizes[0] / len(labels)}
    return {
        "outcomes": [row | {"labeling": labeling}],
        "labelings": [{"labeling": labeling, "labels": labels}],
        "external_values": [] if target is None or y is None else external_rows(target, y, labeling, labels),
    }


def failed_outcome_rows(cell: str, failure: Failure) -> Rows:
    outcome = Outcome(status=failure.status, message=redact(failure.message), seconds=failure.seconds)
    return outcome_rows(cell, outcome)


def plan_row(cell: "Cell") -> dict[str, Any]:
    """The cell in the journal's plan. A combination's key is derived later."""
    return _place(cell.input, cell.view) | {
        "fit_id": cell.fit_id,
        "metric": cell.metric.name,
        "algorithm": cell.method.algorithm.name,
        "params": json.dumps(cell.params, sort_keys=True),
        "changed": list(cell.changed),
        "seed": cell.seed,
        "repeat": cell.repeat,
        "constraint_set": cell.constraint_set,
        "label_free": cell.label_free,
        "inputs": [member.fit_id for member in cell.members] if cell.combines else None,
        "cell": None if cell.combines else cell.key,
    }


def truth_cell(source: Input) -> str:
    return digest(TRUTH, source.dataset.target_hash)


def truth_plan_row(source: Input, view: str) -> dict[str, Any]:
    return _place(source, view) | {
        "fit_id": digest(source.name, view, truth_cell(source)),
        "metric": source.metric.name,
        "algorithm": TRUTH,
        "params": "{}",
        "changed": [],
        "repeat": 0,
        "label_free": False,
        "cell": truth_cell(source),
    }


def truth_rows(ledger: Ledger, sources: Sequence[Input]) -> Iterator[Rows]:
    """The true partitions that are not stored."""
    settled = ledger.settled_cells("outcomes") if sources else set()
    for source in sources:
        if (cell := truth_cell(source)) not in settled:
            y = np.asarray(source.dataset.y)
            yield outcome_rows(cell, Outcome(labels=canonical(y), seconds=0.0), source.dataset.target_hash, y)


def fit_units(ledger: Ledger, cells: Sequence["Cell"], timeout: float) -> Iterator[Unit]:
    """Those of the cells that are still to do. The members of any combination must have had their turn."""
    settled = ledger.settled_cells("outcomes")
    labelings = ledger.labelings() if any(cell.combines for cell in cells) else {}
    for _, own in groupby(cells, key=lambda cell: cell.input.name):
        groups = _unsettled(own, labelings, settled)
        members = {m.key for group in groups for cell in group.values() for m in cell.members}
        stored = ledger.journal.labelings({labelings[key] for key in members if key in labelings})
        labels = {key: stored[labelings[key]] for key in members if key in labelings}
        yield from (_unit(group, labels, timeout) for group in groups)


def _unsettled(
    cells: Iterable["Cell"], labelings: Mapping[str, str], settled: set[str]
) -> list[dict[str, "Cell"]]:
    groups: dict[str, dict[str, Cell]] = defaultdict(dict)
    for cell in cells:
        if (name := cell.stored_as(labelings)) not in settled:
            settled.add(name)  # another dataset may have the same content
            groups[cell.group][name] = cell
    return list(groups.values())


def _unit(group: dict[str, "Cell"], labels: Mapping[str, np.ndarray], timeout: float) -> Unit:
    first = next(iter(group.values()))
    if not first.method.runs_under(first.metric):
        reason = f"it needs Euclidean coordinates, and the metric is {first.metric.name}"
        return Unsuited(cells=list(group), reason=reason)
    source, number = first.input, first.constraint_set
    members = [(labels[m.key], m.method.estimator, m.arguments()) for m in first.members if m.key in labels]
    return FitGroup.of(
        group,
        source,
        timeout,
        nbytes=sum(member[0].nbytes for member in members),
        constraints=None if number is None else source.constraint_sets[number],
        members=members if first.combines else None,
    )


def _place(source: Input, view: str) -> dict[str, Any]:
    return {
        "dataset": source.name,
        "view": view,
        "space": source.space(view),
        "target": source.dataset.target_hash,
    }


@contextmanager
def _recorded_warnings() -> Iterator[list[str]]:
    heard: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield heard
    heard.extend(f"{warning.category.__name__}: {warning.message}" for warning in caught)
