"""Fits on a subset of a large dataset. A worker gets just the subset, and the rows are labelled in chunks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dcluster.aliases import TableRows
from dcluster.data.large.chunks import map_chunks, take_rows
from dcluster.data.tables.sampling import sample_rows
from dcluster.grid.units import Unit
from dcluster.measures.external import canonical
from dcluster.parallel import one_native_thread, spans
from dcluster.preprocess import fit_view
from dcluster.preprocess.scaling.scalers import Scaler
from dcluster.selection.model.candidates import NewRows, SavedCandidates
from dcluster.selection.pool.fits import Outcome, compact
from dcluster.selection.pool.placing import placer
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.stages.fits import FitGroup, outcome_rows

_FITTED = "fitted on a subset"  # stands among the tables of `TableRows`, and never reaches the journal
_MOST_LABELS = 2**28  # of one pass


@dataclass(frozen=True, kw_only=True)
class _OnSubset(FitGroup):
    """A fit whose input is just its subset, already scaled."""

    def rows_of(self, cell: str, outcome: Outcome, y: np.ndarray | None) -> TableRows:
        return {_FITTED: [{"data": self.data, "cell": cell, "outcome": outcome}]}


@dataclass(frozen=True, eq=False)
class _Subset:
    """The `size` rows of a large dataset that some fits see, and the scaler of their view."""

    source: Input
    scaler: Scaler
    size: int

    @cached_property
    def rows(self) -> np.ndarray:
        X = self.source.dataset.X
        return take_rows(X, sample_rows(len(X), self.size))


class SubsetFits:
    """Runs fits of a large dataset on their subsets, and then labels all rows with them."""

    def __init__(self) -> None:
        self._scalers: dict[tuple[str, str], Scaler] = {}
        self._subsets: dict[str, _Subset] = {}
        self._fitted: dict[str, dict[str, Outcome]] = defaultdict(dict)

    def reduced(self, unit: Unit, source: Input | None) -> Unit:
        """The unit, changed to need only its subset if it is a fit of a large dataset."""
        if not (isinstance(unit, FitGroup) and source and source.is_large and (size := unit.recipe.subset)):
            return unit
        X, view = source.dataset.X, unit.recipe.view
        if (source.name, view) not in self._scalers:
            self._scalers[source.name, view] = fit_view(X, view)
        name = f"{source.name}/{view}/{size}"
        self._subsets.setdefault(name, _Subset(source, self._scalers[source.name, view], size))
        changes: dict[str, Any] = {
            "data": name,
            "memory": unit.memory - source.memory * max(0, 1 - size / len(X)),
            "recipe": replace(unit.recipe, view="raw", subset=None, is_ordered=False),
        }
        return _OnSubset(**vars(unit) | changes)

    def input(self, name: str) -> Arrays | None:
        """The subset of that name, if there is one."""
        subset = self._subsets.get(name)
        return Arrays(subset.scaler.transform(subset.rows), None) if subset else None

    def without_fitted(self, rows: TableRows) -> TableRows:
        """A unit's rows for the journal. Fits on a subset are held back until `labelled` is called."""
        for each in rows.get(_FITTED, ()):
            self._fitted[each["data"]][each["cell"]] = each["outcome"]
        return {table: own for table, own in rows.items() if table != _FITTED}

    def labelled(self) -> Iterator[TableRows]:
        """The journal's rows of the fits that were held back. A later stage adds their external scores."""
        while self._fitted:
            name, outcomes = self._fitted.popitem()
            subset, cells = self._subsets[name], sorted(outcomes)
            for span in spans(len(cells), max(1, _MOST_LABELS // len(subset.source.dataset.X))):
                some = cells[slice(*span)]
                for cell, labels in zip(
                    some, _labels(subset, [outcomes[cell] for cell in some]), strict=True
                ):
                    yield outcome_rows(cell, replace(outcomes[cell], labels=labels))


def _labels(subset: _Subset, outcomes: Sequence[Outcome]) -> Iterator[np.ndarray]:
    """Each fit's labels of all rows, from one pass over the chunks."""
    placers = {
        i: placer("view", subset.size, np.asarray(each.labels), each.rule) for i, each in enumerate(outcomes)
    }
    fits = SavedCandidates(
        {"view": subset.scaler}, subset.rows, {subset.size: np.arange(len(subset.rows))}, placers
    )
    chunks = [*map_chunks(_of_chunk, fits, subset.source.dataset.X, label="Labelling")]
    return (canonical(np.concatenate(parts)) for parts in zip(*chunks, strict=True))


@one_native_thread()
def _of_chunk(fits: SavedCandidates, _: int, X: np.ndarray) -> list[np.ndarray]:
    rows = NewRows(fits, X)
    return [compact(each.place(rows)) for each in fits.placers.values()]
