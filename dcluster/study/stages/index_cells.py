"""Where the journal keeps each fit's value of an index that has a stage of its own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from dcluster.grid.units import Unit
from dcluster.measures.indices import Index
from dcluster.measures.indices.undefined import Undefined
from dcluster.study.inputs.ledger import Ledger


class Labelled(NamedTuple):
    """A fit that has labels and a view."""

    fit_id: str
    dataset: str
    view: str
    labeling: str


class IndexStage(Protocol):
    """The work for one index, once all fits have had their turn."""

    @property
    def index(self) -> Index: ...

    def cell(self, fit: Labelled) -> str:
        """What identifies the fit's value by its content. Raises `Undefined` if it can have none."""

    def units(self, missing: dict[str, Labelled]) -> Iterator[Unit]:
        """The work for those cells, each of which comes with one of its fits."""


def labelled_fits(ledger: Ledger) -> list[Labelled]:
    query = f"select {', '.join(Labelled._fields)} from journal.labelled where view is not null"
    return [Labelled(**row) for row in ledger.rows(f"{query} order by dataset, view, fit_id")]


def index_cell_rows(stage: IndexStage, fits: Iterable[Labelled]) -> Iterator[dict[str, Any]]:
    """The journal's `index_cells`."""
    for fit in fits:
        row = {"fit_id": fit.fit_id, "name": stage.index.name, "cell": None, "reason": None}
        try:
            yield row | {"cell": stage.cell(fit)}
        except Undefined as why:
            yield row | {"reason": str(why)}


def missing_units(ledger: Ledger, stage: IndexStage, fits: Sequence[Labelled]) -> Iterator[Unit]:
    """The units for the values that the journal lacks."""
    settled, missing = ledger.settled_cells("cell_values"), dict[str, Labelled]()
    for fit, row in zip(fits, index_cell_rows(stage, fits), strict=True):
        if row["cell"] and row["cell"] not in settled:
            missing.setdefault(row["cell"], fit)
    return stage.units(missing)
