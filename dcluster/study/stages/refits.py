"""Indices that fit each clustering's own algorithm again.

The gap statistic does so on uniform reference data, and stability on subsamples of the rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dcluster.aliases import TableRows
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import array_digest, derive_seed, digest
from dcluster.measures.gap import N_REFERENCES, gap
from dcluster.measures.indices import Index
from dcluster.measures.indices.partition import Undefined
from dcluster.measures.indices.registry import STABILITY
from dcluster.measures.indices.scoring import degeneracy
from dcluster.measures.stability import N_SUBSAMPLES, stability, subsamples
from dcluster.selection.pool.candidates import GIVEN
from dcluster.study.inputs.cells import Cell
from dcluster.study.inputs.inputs import Arrays
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.stages.fits import RecipeUnit, grouped, seed_globally
from dcluster.study.stages.index_cells import StoredFit
from dcluster.study.stages.overlap import failed_value_rows, value_rows
from dcluster.study.stages.scores import measure


@dataclass(frozen=True, kw_only=True)
class Gap(RecipeUnit):
    """The gap of fits that share a tree or embedding. That is built once on each reference dataset."""

    labels: list[np.ndarray]
    seed: int

    def prepare(self, data: Arrays) -> tuple[np.ndarray, dict[str, Any]]:
        return self.recipe.rows(data), {}

    def step(self, prepared: tuple[np.ndarray, dict[str, Any]], index: int) -> TableRows:
        X, started = prepared

        def refit(reference: np.ndarray) -> np.ndarray:
            if (name := array_digest(reference)) not in started:
                started[name] = self.recipe.start(reference)
            seed_globally(self.recipe)
            return self.recipe.finish(started[name], reference, index)

        value, error = gap(X, self.labels[index].astype(np.int32), refit, self.seed)
        why = "every row is noise, or the rows of every cluster are equal"
        return value_rows(self.cells[index], {"gap": value, "gap_se": error}, why)

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_value_rows(self.cells[index], "gap", failure)


def gap_cell(cell: Cell, index: Index | None, seed: int) -> str | None:
    """The key of a fit's gap statistic. None if a refit needs more than X: k-means then stands in for it.

    Without coordinates there is no reference data, and scoring the index gives that reason.
    """
    if index is None or cell.role == GIVEN or cell.members or cell.method.subset or cell.constraint_set:
        return None
    if cell.metric != cell.input.metric_in(cell.view) or not cell.metric.has_coordinates:
        return None
    return digest(measure(index), cell.key, seed)


def gap_units(
    ledger: Ledger, cells: Sequence[Cell], index: Index, seed: int, timeout: float
) -> Iterator[Unit]:
    settled, labelings = ledger.settled_cells("cell_values"), ledger.labelings()
    missing: dict[str, Cell] = {}
    for cell in cells:
        if cell.key in labelings and (name := gap_cell(cell, index, seed)) and name not in settled:
            missing.setdefault(name, cell)
    for first, group, labels in _with_labels(ledger, missing):
        own_seed = derive_seed("gap", seed, first.input.space(first.view))
        nbytes = sum(each.nbytes for each in labels)
        yield Gap.of(group, first.input, timeout, N_REFERENCES, nbytes=nbytes, labels=labels, seed=own_seed)


@dataclass(frozen=True, kw_only=True)
class Resample(RecipeUnit):
    """The stability of fits that share a tree or embedding. That is built once on each subsample.

    Attributes:
        degenerate: For each cell, why no index is defined for its labels, or None.
    """

    degenerate: list[str | None]
    seed: int

    def prepare(self, data: Arrays) -> tuple[np.ndarray, list[tuple[np.ndarray, Any]]]:
        X, started = self.recipe.rows(data), []
        for rows in subsamples(len(X), self.seed):
            seed_globally(self.recipe)
            started.append((rows, self.recipe.start(self._part(X, rows))))
        return X, started

    def step(self, prepared: tuple[np.ndarray, list[tuple[np.ndarray, Any]]], index: int) -> TableRows:
        if why := self.degenerate[index]:
            return value_rows(self.cells[index], {STABILITY.name: math.nan}, why)
        (X, started), labelings = prepared, []
        for rows, estimator in started:
            seed_globally(self.recipe)
            labelings.append(self.recipe.finish(estimator, self._part(X, rows), index))
        value = stability([rows for rows, _ in started], labelings)
        return value_rows(self.cells[index], {STABILITY.name: value})

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_value_rows(self.cells[index], STABILITY.name, failure)

    def _part(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return X[np.ix_(rows, rows)] if self.recipe.metric.name == "precomputed" else X[rows]


class StabilityStage:
    """Computes each fit's stability. All fits of a dataset get the same subsamples."""

    index = STABILITY

    def __init__(self, ledger: Ledger, cells: Iterable[Cell], seed: int, timeout: float) -> None:
        self._ledger, self._seed, self._timeout = ledger, seed, timeout
        self._cells = {cell.fit_id: cell for cell in cells}

    def cell(self, fit: StoredFit) -> str:
        cell = self._cells.get(fit.fit_id)
        if cell is None or cell.role == GIVEN or cell.combines or cell.constraint_set is not None:
            raise Undefined(self.index.undefined)
        return digest(measure(self.index), cell.key, self._seed)

    def units(self, missing: dict[str, StoredFit]) -> Iterator[Unit]:
        cells = {name: self._cells[fit.fit_id] for name, fit in missing.items()}
        for first, group, labels in _with_labels(self._ledger, cells):
            faults = [degeneracy(each.astype(np.int32)) for each in labels]
            seed = derive_seed("stability", self._seed, first.input.content_in(first.view)[0])
            yield Resample.of(group, first.input, self._timeout, N_SUBSAMPLES, degenerate=faults, seed=seed)


def _with_labels(
    ledger: Ledger, cells: dict[str, Cell]
) -> Iterator[tuple[Cell, dict[str, Cell], list[np.ndarray]]]:
    """Each group of fits that share a preparation: its first, all of them by key, and their stored labels."""
    labelings = ledger.labelings()
    for groups in grouped(cells):
        stored = ledger.journal.labelings({labelings[c.key] for group in groups for c in group.values()})
        for group in groups:
            yield next(iter(group.values())), group, [stored[labelings[c.key]] for c in group.values()]
