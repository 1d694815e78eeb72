"""Where the journal keeps each fit's value of an index that has a stage of its own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from dcluster.grid.units import Unit
from dcluster.measures.indices import Index
from dcluster.measures.indices.partition import Undefined
from dcluster.study.inputs.ledger import Ledger


class StoredFit(NamedTuple):
    """A fit that has labels and a view."""

    fit_id: str
    dataset: str
    view: str
    labeling: str


class IndexStage(Protocol):
    """The work for one index, which starts once every fit has been attempted."""

    @property
    def index(self) -> Index: ...

    def cell(self, fit: StoredFit) -> str:
        """The key under which the fit's value is stored. Raises `Undefined` if the fit can have no value."""

    def units(self, missing: dict[str, StoredFit]) -> Iterator[Unit]:
        """The units that compute the `missing` values. Each key comes with one fit that has it."""


def labelled_fits(ledger: Ledger) -> list[StoredFit]:
    query = f"select {', '.join(StoredFit._fields)} from journal.labelled where view is not null"
    return [StoredFit(**row) for row in ledger.rows(f"{query} order by dataset, view, fit_id")]


def index_cell_rows(stage: IndexStage, fits: Iterable[StoredFit]) -> Iterator[dict[str, Any]]:
    """The rows of the journal's table `index_cells`."""
    for fit in fits:
        row = {"fit_id": fit.fit_id, "name": stage.index.name, "cell": None, "reason": None}
        try:
            yield row | {"cell": stage.cell(fit)}
        except Undefined as why:
            yield row | {"reason": str(why)}


def missing_units(ledger: Ledger, stage: IndexStage, fits: Sequence[StoredFit]) -> Iterator[Unit]:
    """The units for the values that the journal lacks."""
    settled, missing = ledger.settled_cells("cell_values"), dict[str, StoredFit]()
    for fit, row in zip(fits, index_cell_rows(stage, fits), strict=True):
        if row["cell"] and row["cell"] not in settled:
            missing.setdefault(row["cell"], fit)
    return stage.units(missing)
