"""Looking up in the journal which work is done, and its labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dcluster.study.inputs.inputs import Input

if TYPE_CHECKING:  # sandboxes import the stages, and need no DuckDB
    from dcluster.store.journal import Journal

BATCH_VALUES = 2**24  # labels in one unit, or in one read


@dataclass(frozen=True)
class Ledger:
    """A journal, and which of its failures to try again."""

    journal: "Journal"
    retry_failed: bool = False
    retry_unlucky: bool = False
    """Redo what crashed, timed out or was skipped, but not what raised an error."""

    def settled(self, table: str) -> str:
        """SQL for the rows of a work table that need no further attempt."""
        final = "status in ('ok', 'failed')" if self.retry_unlucky else "true"
        condition = "status = 'ok'" if self.retry_failed else final
        return f"(from journal.{table} where {condition})"

    def settled_cells(self, table: str) -> set[str]:
        return set(self.journal.query(f"select cell from {self.settled(table)}")["cell"].to_pylist())

    def rows(self, query: str) -> list[dict[str, Any]]:
        return self.journal.query(query).to_pylist()

    def labelings(self) -> dict[str, str]:
        """The hash of the labels of each successful fit, by the fit's key."""
        found = self.journal.query("select cell, labeling from journal.outcomes where status = 'ok'")
        return dict(zip(found["cell"].to_pylist(), found["labeling"].to_pylist(), strict=True))

    def labels(self, wanted: list[tuple[str, Input]]) -> Iterator[np.ndarray]:
        """Yield the labels for each hash. A read opens every stored file, so they are read in batches."""
        totals = np.cumsum([len(source.dataset.X) for _, source in wanted]) // BATCH_VALUES
        for batch in np.unique(totals):
            names = [wanted[i][0] for i in np.flatnonzero(totals == batch)]
            yield from map(self.journal.labelings(set(names)).__getitem__, names)
