"""The expected ARI as an index: the fits of a dataset and view, rated by the network that `select` uses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from dcluster.aliases import TableRows
from dcluster.distances.metric import Metric
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import derive_seed, digest
from dcluster.measures.indices.partition import Undefined
from dcluster.measures.indices.registry import EXPECTED_ARI
from dcluster.measures.indices.scoring import degeneracy
from dcluster.parallel import spans
from dcluster.selection.pool import rating
from dcluster.selection.pool.candidates import GIVEN
from dcluster.selection.pool.rating.coarse import coarse_fits
from dcluster.selection.pool.rating.network import MAX_ROWS
from dcluster.study.inputs.cells import Cell
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.stages.index_cells import StoredFit
from dcluster.study.stages.scores import BATCH_LABELINGS, measure, named_value


@dataclass(frozen=True, kw_only=True)
class RateLabelings(Unit):
    """Rates labelings by how the reference labelings pair the rows. No rated labeling affects another.

    Attributes:
        labels: The reference labelings, and then one labeling for each cell.
        algorithms: The algorithm that made each reference labeling.
    """

    cells: list[str]
    labels: np.ndarray
    algorithms: list[str]
    view: str
    metric: Metric
    seed: int

    def step(self, prepared: Arrays, index: int) -> TableRows:
        X, labels = self.metric.coordinates(prepared.view(self.view)), self.labels.astype(np.int32)
        is_reference = np.arange(len(labels)) < len(self.algorithms)
        algorithms = self.algorithms + [""] * len(self.cells)
        values = rating.expected_ari(X, labels, algorithms, seed=self.seed, reference_labelings=is_reference)
        if np.isnan(values[is_reference]).all():  # every labeling was then a reference, even the truth
            values[:], otherwise = np.nan, EXPECTED_ARI.undefined
        else:
            otherwise = f"it has too few clusters in a sample of {MAX_ROWS:,} rows"
        rows = [
            {"cell": cell} | named_value(EXPECTED_ARI.name, value, degeneracy(own) or otherwise)
            for cell, value, own in zip(self.cells, values[~is_reference], labels[~is_reference], strict=True)
        ]
        return {"cell_values": rows}

    def failed(self, index: int, failure: Failure) -> TableRows:
        row = failure.row | {"name": EXPECTED_ARI.name}
        return {"cell_values": [row | {"cell": cell} for cell in self.cells]}


class ExpectedAriStage:
    """Rates every fit. The reference labelings are the fits that used no true labels and no constraints."""

    index = EXPECTED_ARI

    def __init__(
        self,
        ledger: Ledger,
        inputs: Mapping[str, Input],
        cells: Iterable[Cell],
        fits: Iterable[StoredFit],
        seed: int,
    ) -> None:
        self._ledger, self._inputs, self._seed = ledger, inputs, seed
        free = {cell.fit_id: cell for cell in cells if _is_reference(cell)}
        self._references: dict[tuple[str, str], dict[str, tuple[Cell, str]]] = defaultdict(dict)
        for fit in fits:
            if cell := free.get(fit.fit_id):
                self._references[fit.dataset, fit.view][cell.key] = cell, fit.labeling
        self._pools = {
            (dataset, view): digest(
                measure(self.index),
                rating.VERSION,
                inputs[dataset].space(view),
                sorted((cell.method.algorithm.name, labeling) for cell, labeling in own.values()),
                seed,
            )
            for (dataset, view), own in self._references.items()
        }

    def cell(self, fit: StoredFit) -> str:
        if not (metric := self._inputs[fit.dataset].metric_in(fit.view)).has_coordinates:
            raise Undefined(f"it needs Euclidean coordinates, and the metric is {metric.name}")
        if (fit.dataset, fit.view) not in self._pools:
            raise Undefined(self.index.undefined)
        return digest(self._pools[fit.dataset, fit.view], fit.labeling)

    def units(self, missing: dict[str, StoredFit]) -> Iterator[Unit]:
        by_view = groupby(missing.items(), key=lambda item: (item[1].dataset, item[1].view))
        for (dataset, view), own in by_view:
            wanted, source = {name: fit.labeling for name, fit in own}, self._inputs[dataset]
            cells, labelings = zip(*self._references[dataset, view].values(), strict=True)
            stored = self._ledger.journal.labelings({*labelings, *wanted.values()})
            references = np.array([stored[name] for name in labelings])
            used = np.flatnonzero(coarse_fits(cells, references))
            for span in spans(len(wanted), BATCH_LABELINGS):
                batch = list(wanted)[slice(*span)]
                labels = np.vstack([references[used], *(stored[wanted[name]] for name in batch)])
                yield RateLabelings(
                    data=dataset,
                    seconds=1.0 + 0.005 * len(labels),
                    memory=source.memory,
                    nbytes=labels.nbytes,
                    cells=batch,
                    labels=labels,
                    algorithms=[cells[at].method.algorithm.name for at in used],
                    view=view,
                    metric=source.metric_in(view),
                    seed=derive_seed(self._seed),
                )


def _is_reference(cell: Cell) -> bool:
    """Whether a fit may be a reference labeling. A given one may not: nobody knows how it was made."""
    is_given = any(each.role == GIVEN for each in (cell, *cell.members))
    return cell.label_free and cell.constraint_set is None and not is_given
