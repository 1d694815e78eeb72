"""The gap statistic: each fit against its own algorithm's clusterings of uniform reference data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from dcluster.aliases import TableRows
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import array_digest, derive_seed, digest
from dcluster.measures.gap import N_REFERENCES, gap
from dcluster.measures.indices import Index
from dcluster.selection.pool.candidates import GIVEN
from dcluster.study.inputs.inputs import Arrays
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.stages.fits import RecipeUnit, seed_globally
from dcluster.study.stages.overlap import failed_value_rows, value_rows
from dcluster.study.stages.scores import measure

if TYPE_CHECKING:
    from dcluster.study.inputs.cells import Cell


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


def gap_cell(cell: "Cell", index: Index | None, seed: int) -> str | None:
    """The key of a fit's gap, or None if a refit takes more than rows: k-means then clusters the references.

    Without coordinates there are no references, and scoring the index gives that reason.
    """
    if index is None or cell.members or cell.method.subset or cell.constraint_set is not None:
        return None
    if (
        cell.role == GIVEN
        or cell.metric != cell.input.metric_in(cell.view)
        or not cell.metric.has_coordinates
    ):
        return None
    return digest(measure(index), cell.key, seed)


def gap_units(
    ledger: Ledger, cells: Sequence["Cell"], index: Index, seed: int, timeout: float
) -> Iterator[Unit]:
    settled, labelings = ledger.settled_cells("cell_values"), ledger.labelings()
    for _, dataset_cells in groupby(cells, key=lambda cell: cell.input.name):
        groups: dict[str, dict[str, Cell]] = defaultdict(dict)
        for cell in dataset_cells:
            if cell.key in labelings and (name := gap_cell(cell, index, seed)) and name not in settled:
                settled.add(name)
                groups[cell.group][name] = cell
        stored = ledger.journal.labelings(
            {labelings[c.key] for group in groups.values() for c in group.values()}
        )
        for group in groups.values():
            first = next(iter(group.values()))
            labels = [stored[labelings[fit.key]] for fit in group.values()]
            own_seed = derive_seed("gap", seed, first.input.space(first.view))
            nbytes = sum(each.nbytes for each in labels)
            yield Gap.of(
                group, first.input, timeout, N_REFERENCES, nbytes=nbytes, labels=labels, seed=own_seed
            )
