"""Stability: each fit's own algorithm on subsamples of the rows, and how well those clusterings agree."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dcluster.aliases import TableRows
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import derive_seed, digest
from dcluster.measures.indices.partition import Undefined
from dcluster.measures.indices.registry import STABILITY
from dcluster.measures.indices.scoring import degeneracy
from dcluster.measures.stability import N_SUBSAMPLES, stability, subsamples
from dcluster.selection.pool.candidates import GIVEN
from dcluster.study.inputs.inputs import Arrays
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.stages.fits import RecipeUnit, seed_globally
from dcluster.study.stages.index_cells import Labelled
from dcluster.study.stages.overlap import failed_value_rows, value_rows
from dcluster.study.stages.scores import measure

if TYPE_CHECKING:
    from dcluster.study.inputs.cells import Cell


class _Subsample(NamedTuple):
    rows: np.ndarray
    estimator: Any


@dataclass(frozen=True, kw_only=True)
class Resample(RecipeUnit):
    """The stability of fits that share a tree or embedding. That is built once on each subsample.

    Attributes:
        degenerate: For each cell, why no index is defined for its labels, or None.
    """

    degenerate: list[str | None]
    seed: int

    def prepare(self, data: Arrays) -> tuple[np.ndarray, list[_Subsample]]:
        X, started = self.recipe.rows(data), []
        for rows in subsamples(len(X), self.seed):
            seed_globally(self.recipe)
            started.append(_Subsample(rows, self.recipe.start(self._part(X, rows))))
        return X, started

    def step(self, prepared: tuple[np.ndarray, list[_Subsample]], index: int) -> TableRows:
        if why := self.degenerate[index]:
            return value_rows(self.cells[index], {STABILITY.name: math.nan}, why)
        (X, started), labelings = prepared, []
        for rows, estimator in started:
            seed_globally(self.recipe)
            labelings.append(self.recipe.finish(estimator, self._part(X, rows), index))
        value = stability([each.rows for each in started], labelings)
        return value_rows(self.cells[index], {STABILITY.name: value})

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_value_rows(self.cells[index], STABILITY.name, failure)

    def _part(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return X[np.ix_(rows, rows)] if self.recipe.metric.name == "precomputed" else X[rows]


class StabilityStage:
    """Computes each fit's stability. All fits of a dataset get the same subsamples."""

    index = STABILITY

    def __init__(self, ledger: Ledger, cells: Iterable["Cell"], seed: int, timeout: float) -> None:
        self._ledger, self._seed, self._timeout = ledger, seed, timeout
        self._cells = {cell.fit_id: cell for cell in cells}

    def cell(self, fit: Labelled) -> str:
        cell = self._cells.get(fit.fit_id)
        if cell is None or cell.role == GIVEN or cell.combines or cell.constraint_set is not None:
            raise Undefined(self.index.undefined)
        return digest(measure(self.index), cell.key, self._seed)

    def units(self, missing: dict[str, Labelled]) -> Iterator[Unit]:
        for _, own in groupby(missing.items(), key=lambda item: item[1].dataset):
            groups: dict[str, dict[str, Labelled]] = defaultdict(dict)
            for name, fit in own:
                groups[self._cells[fit.fit_id].group][name] = fit
            stored = self._ledger.journal.labelings({f.labeling for g in groups.values() for f in g.values()})
            for group in groups.values():
                cells = {name: self._cells[fit.fit_id] for name, fit in group.items()}
                first = next(iter(cells.values()))
                faults = [degeneracy(stored[fit.labeling].astype(np.int32)) for fit in group.values()]
                seed = derive_seed("stability", self._seed, first.input.content_in(first.view)[0])
                yield Resample.of(
                    cells, first.input, self._timeout, N_SUBSAMPLES, degenerate=faults, seed=seed
                )
