"""Fits on a sample of a large dataset. A worker gets just the sample, and the rows are labelled in chunks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dcluster.algorithms.common.rules import Rule
from dcluster.aliases import TableRows
from dcluster.data.large.chunks import map_chunks, take_rows
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import NearestRows
from dcluster.grid.units import Unit
from dcluster.measures.external import canonical
from dcluster.parallel import one_native_thread, spans
from dcluster.preprocess import fit_view
from dcluster.preprocess.scaling.scalers import Scaler
from dcluster.selection.pool.fits import Outcome, compact
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.stages.fits import FitGroup, outcome_rows

_FITTED = "fitted on a sample"  # stands among the tables of `TableRows`, and never reaches the journal
_MOST_LABELS = 2**28  # of one pass


@dataclass(frozen=True, kw_only=True)
class _OnSample(FitGroup):
    """Its input is the sample, already in the view."""

    def rows_of(self, cell: str, outcome: Outcome, y: np.ndarray | None) -> TableRows:
        return {_FITTED: [{"data": self.data, "cell": cell, "outcome": outcome}]}


@dataclass(frozen=True, eq=False)
class _Placing:
    """Rows get the label of each fit's rule, or else that of their nearest row in the `sample`."""

    scaler: Scaler
    sample: np.ndarray
    fits: list[Rule | np.ndarray]

    @one_native_thread()
    def of_chunk(self, _: int, X: np.ndarray) -> list[np.ndarray]:
        rows, needs_search = self.scaler.transform(X), any(isinstance(fit, np.ndarray) for fit in self.fits)
        nearest = NearestRows(self.sample).nearest(rows) if needs_search else None
        return [
            fit[nearest] if isinstance(fit, np.ndarray) else compact(fit.predict(rows)) for fit in self.fits
        ]


@dataclass(frozen=True, eq=False)
class _Sample:
    source: Input
    scaler: Scaler
    size: int

    @cached_property
    def rows(self) -> np.ndarray:
        X = self.source.dataset.X
        return self.scaler.transform(take_rows(X, sample_rows(len(X), self.size)))


class SampledFits:
    """Turns such units into ones that need only their sample, takes their results, and labels all rows."""

    def __init__(self) -> None:
        self._scalers: dict[tuple[str, str], Scaler] = {}
        self._samples: dict[str, _Sample] = {}
        self._fitted: dict[str, dict[str, Outcome]] = defaultdict(dict)

    def reduced(self, unit: Unit, source: Input | None) -> Unit:
        """Any other unit stays as it is."""
        if not (isinstance(unit, FitGroup) and source and source.is_large and (size := unit.recipe.sample)):
            return unit
        X, view = source.dataset.X, unit.recipe.view
        if (source.name, view) not in self._scalers:
            self._scalers[source.name, view] = fit_view(X, view)
        name = f"{source.name}/{view}/{size}"
        self._samples.setdefault(name, _Sample(source, self._scalers[source.name, view], size))
        changes: dict[str, Any] = {
            "data": name,
            "memory": unit.memory - source.memory * max(0, 1 - size / len(X)),
            "recipe": replace(unit.recipe, view="raw", sample=None),
        }
        return _OnSample(**vars(unit) | changes)

    def input(self, name: str) -> Arrays | None:
        """The sample of that name, if there is one."""
        return Arrays(self._samples[name].rows, None) if name in self._samples else None

    def without_fitted(self, rows: TableRows) -> TableRows:
        """What is for the journal. The fits are kept until `labelled`."""
        for each in rows.get(_FITTED, ()):
            self._fitted[each["data"]][each["cell"]] = each["outcome"]
        return {table: own for table, own in rows.items() if table != _FITTED}

    def labelled(self) -> Iterator[TableRows]:
        """The rows of the fits that were kept. Their external scores are left to that stage."""
        while self._fitted:
            name, outcomes = self._fitted.popitem()
            sample, cells = self._samples[name], sorted(outcomes)
            for span in spans(len(cells), max(1, _MOST_LABELS // len(sample.source.dataset.X))):
                some = cells[slice(*span)]
                for cell, labels in zip(
                    some, _labels(sample, [outcomes[cell] for cell in some]), strict=True
                ):
                    yield outcome_rows(cell, replace(outcomes[cell], labels=labels))


def _labels(sample: _Sample, outcomes: Sequence[Outcome]) -> Iterator[np.ndarray]:
    fits = [each.rule or np.asarray(each.labels) for each in outcomes]
    placing, X = _Placing(sample.scaler, sample.rows, fits), sample.source.dataset.X
    chunks = [*map_chunks(_Placing.of_chunk, placing, X, label="Labelling")]
    return (canonical(np.concatenate(parts)) for parts in zip(*chunks, strict=True))
