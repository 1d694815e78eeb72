"""Fitting: first from the rows alone or with constraints, then by combining stored clusterings."""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import numpy as np

from dcluster.algorithms.base import Member
from dcluster.aliases import TableRows
from dcluster.data import redact
from dcluster.grid.clock import Stopwatch
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import array_digest, digest
from dcluster.measures.external import canonical
from dcluster.selection.pool.candidates import GIVEN
from dcluster.selection.pool.fits import Fit, Outcome, Recipe, estimates
from dcluster.study.inputs.cells import Cell
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.seeding import DREW, has_drawn, seed_generators
from dcluster.study.stages.scores import external_rows

TRUTH = "truth"
OUTCOME_COLUMNS = ("status", "message", "seconds", "warnings", "details")


@dataclass(frozen=True)
class _Started:
    arrays: Arrays
    estimator: Any
    warnings: list[str]
    seconds: float


@dataclass(frozen=True, kw_only=True)
class RecipeUnit(Unit):
    """Work on fits that share one preparation, such as a tree. It has a step for each key in `cells`."""

    cells: list[str]
    recipe: Recipe

    @classmethod
    def of(
        cls, group: Mapping[str, Fit], source: Input, timeout: float, repeats: int = 1, **more: Any
    ) -> Self:
        """The unit for a `group` of fits, by the keys of their results. It makes each fit `repeats` times."""
        fits = list(group.values())
        seconds, memory = estimates(fits, *source.shape_in(fits[0].view))
        return cls(
            data=source.name,
            seconds=seconds * repeats,
            memory=memory + source.memory,
            timeout=timeout * repeats,
            cells=list(group),
            recipe=Recipe.of(fits),
            **more,
        )

    @property
    def steps(self) -> int:
        return len(self.cells)


@dataclass(frozen=True, kw_only=True)
class FitGroup(RecipeUnit):
    """Makes the fits. Each gets its ARI and NMI at once, so that an unfinished run has them."""

    target: str | None = None
    constraints: Mapping[str, np.ndarray] | None = None
    """The must-links and cannot-links, by the names of the estimator's arguments."""
    members: list[tuple[np.ndarray, type | None, Mapping[str, Any]]] | None = None
    described: list[dict[str, Any]] | None = None
    """What a selection strategy is told about each member."""
    is_own: bool = False

    def prepare(self, data: Arrays) -> _Started:
        X, stopwatch = self.recipe.rows(data), Stopwatch()
        with recorded_warnings() as warned, self._seeded():
            estimator = self.recipe.start(X)
        return _Started(data, estimator, warned, stopwatch.seconds())

    def step(self, prepared: _Started, index: int) -> TableRows:
        stopwatch = Stopwatch()
        with recorded_warnings() as warned, self._seeded():
            labels = self.recipe.label(prepared.estimator, prepared.arrays, index, **self._extras())
        seconds = stopwatch.seconds() + prepared.seconds / self.steps
        outcome = Outcome.of(prepared.estimator, labels, seconds, prepared.warnings + warned)
        return self.rows_of(self.cells[index], outcome, prepared.arrays.y)

    def rows_of(self, cell: str, outcome: Outcome, y: np.ndarray | None) -> TableRows:
        return outcome_rows(cell, outcome, self.target, y)

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_outcome_rows(self.cells[index], failure)

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Seed the global generators, and notice if a user's estimator that has no seed draws from them."""
        seed_globally(self.recipe)
        yield
        if self.is_own and self.recipe.seed is None and has_drawn(0):
            warnings.warn(f"{DREW}, which was seeded with 0", stacklevel=1)

    def _extras(self) -> dict[str, Any]:
        extras: dict[str, Any] = {name: pairs.copy() for name, pairs in (self.constraints or {}).items()}
        if self.described is not None:
            extras["fits"] = self.described
        if self.members is not None:
            if not self.members:
                raise ValueError("it has no clustering to combine: none of its inputs succeeded")
            extras["members"] = [
                Member(labels.astype(np.int32), None if estimator is None else estimator(**arguments))
                for labels, estimator, arguments in self.members
            ]
        return extras


@dataclass(frozen=True, kw_only=True)
class Unsuited(Unit):
    """Cells whose algorithm cannot run under their metric, or whose view could not be made."""

    cells: list[str]
    status: str
    reason: str

    def step(self, prepared: None, index: int) -> TableRows:
        outcome = Outcome(status=self.status, message=self.reason)
        return {"outcomes": [outcome_rows(cell, outcome)["outcomes"][0] for cell in self.cells]}

    def failed(self, index: int, failure: Failure) -> TableRows:
        return self.step(None, index)


def seed_globally(recipe: Recipe) -> None:
    """Seed the global generators, for an estimator that draws from them. Call it only in a sandbox."""
    seed_generators(recipe.seed or 0)


def outcome_rows(
    cell: str, outcome: Outcome, target: str | None = None, y: np.ndarray | None = None
) -> TableRows:
    """The journal's rows for a fit: its outcome, its labels, and given the classes its external scores."""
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


def failed_outcome_rows(cell: str, failure: Failure) -> TableRows:
    outcome = Outcome(status=failure.status, message=redact(failure.message), seconds=failure.seconds)
    return outcome_rows(cell, outcome)


def plan_row(cell: Cell) -> dict[str, Any]:
    """The cell's row in the journal's plan. A combination's key is not known yet, so it is null."""
    return place_row(cell.input, cell.view, cell.params) | {
        "fit_id": cell.fit_id,
        "metric": cell.metric.name,
        "algorithm": cell.method.algorithm.name,
        "label": cell.label,
        "role": cell.role,
        "changed": list(cell.changed),
        "seed": cell.seed,
        "repeat": cell.repeat,
        "constraint_set": cell.constraint_set and cell.constraint_set.number,
        "label_free": cell.label_free,
        "inputs": [member.fit_id for member in cell.members] if cell.combines else None,
        "cell": None if cell.combines else cell.key,
    }


def truth_cell(source: Input) -> str:
    return digest(TRUTH, source.dataset.target_hash)


def truth_plan_row(source: Input, view: str) -> dict[str, Any]:
    return place_row(source, view, {}) | {
        "fit_id": digest(source.name, view, truth_cell(source)),
        "algorithm": TRUTH,
        "changed": [],
        "label_free": False,
        "cell": truth_cell(source),
    }


def unfitted_rows(ledger: Ledger, truths: Sequence[Input], cells: Sequence[Cell]) -> Iterator[TableRows]:
    """The journal's rows for the true partitions and the given labelings that are not stored yet."""
    given = [cell for cell in cells if cell.role == GIVEN]
    settled = ledger.settled_cells("outcomes") if truths or given else set()
    for source in truths:
        if (key := truth_cell(source)) not in settled:
            y = np.asarray(source.dataset.y)
            yield outcome_rows(key, Outcome(labels=canonical(y), seconds=0.0), source.dataset.target_hash, y)
    for cell in given:
        if cell.key not in settled:
            yield outcome_rows(cell.key, Outcome(labels=cell.input.given[str(cell.label)]))


def fit_units(ledger: Ledger, cells: Sequence[Cell], timeout: float) -> Iterator[Unit]:
    """The units for the cells that are still to fit. A combination's members must be fitted first."""
    settled = ledger.settled_cells("outcomes")
    labelings = ledger.labelings() if any(cell.combines for cell in cells) else {}
    missing: dict[str, Cell] = {}
    for cell in cells:
        if (name := cell.stored_as(labelings)) not in settled:
            missing.setdefault(name, cell)  # another dataset may have the same content
    for groups in grouped(missing):
        members = {m.key for group in groups for cell in group.values() for m in cell.members}
        stored = ledger.journal.labelings({labelings[key] for key in members if key in labelings})
        labels = {key: stored[labelings[key]] for key in members if key in labelings}
        yield from (_unit(group, labels, timeout) for group in groups)


def grouped(cells: Mapping[str, Cell]) -> Iterator[list[dict[str, Cell]]]:
    """For each dataset in turn, its cells in groups that share a preparation. They keep their keys."""
    for _, own in groupby(cells.items(), key=lambda item: item[1].input.name):
        groups: dict[str, dict[str, Cell]] = defaultdict(dict)
        for name, cell in own:
            groups[cell.group][name] = cell
        yield list(groups.values())


def _unit(group: dict[str, Cell], labels: Mapping[str, np.ndarray], timeout: float) -> Unit:
    first = next(iter(group.values()))
    source, algorithm = first.input, first.method.algorithm
    if fault := source.fault_in(first.view):
        return Unsuited(cells=list(group), status="failed", reason=fault)
    if not first.method.runs_under(first.metric):
        reason = f"it needs Euclidean coordinates, and the metric is {first.metric.name}"
        return Unsuited(cells=list(group), status="skipped", reason=reason)
    more: dict[str, Any] = {"target": source.dataset.target_hash, "is_own": ":" in algorithm.name}
    if first.constraint_set:
        pairs, (must, cannot) = first.constraint_set.constraints, algorithm.constraint_arguments
        more["constraints"] = {must: pairs.must_link, cannot: pairs.cannot_link}
    if first.combines:
        members = [each for each in first.members if each.key in labels]
        is_strategy = first.role == "strategy"
        more["members"] = [
            (labels[m.key], None, {})
            if is_strategy or m.role == GIVEN
            else (labels[m.key], m.method.estimator, m.arguments())
            for m in members
        ]
        more["nbytes"] = sum(labels[each.key].nbytes for each in members)
        more["described"] = [_described(each, labels[each.key]) for each in members] if is_strategy else None
    return FitGroup.of(group, source, timeout, **more)


def _described(cell: Cell, labels: np.ndarray) -> dict[str, Any]:
    n_clusters = int(labels.max()) + 1
    return {"algorithm": cell.method.algorithm.name, "params": cell.changed, "n_clusters": n_clusters}


def place_row(source: Input, view: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that every row of the journal's plan has, whatever made its clustering."""
    return {
        "dataset": source.name,
        "view": view,
        "space": source.space(view),
        "metric": source.metric_in(view).name,
        "target": source.dataset.target_hash,
        "params": json.dumps(params, sort_keys=True),
        "repeat": 0,
    }


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    warned: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield warned
    warned.extend(f"{warning.category.__name__}: {warning.message}" for warning in caught)
