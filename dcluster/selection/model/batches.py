"""Applying a model to rows in batches: one for data in memory, and one for each chunk of large data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dcluster.data.large.chunks import Chunks, attempt, raise_first
from dcluster.data.large.table import Chunk, LargeTable, chunk_ids, partition_sizes
from dcluster.data.tables.notes import Note, abridged, added_up
from dcluster.errors import InputError
from dcluster.parallel import in_turn, share
from dcluster.preprocess import Encoder
from dcluster.preprocess.datasets.chunked import encode_chunk
from dcluster.selection.model.gaps import GapLabeller
from dcluster.selection.model.labeller import MANY_FAR, Labeller


class Batch(NamedTuple):
    """The output for some consecutive rows, with notes on filled gaps and a count of far rows."""

    n_rows: int
    values: Any
    notes: list[Note]
    n_far: float
    ids: np.ndarray | None = None


class Remarks:
    """Collects the notes and warnings of several batches."""

    def __init__(self) -> None:
        self.n_rows, self._n_far, self._notes = 0, 0.0, list[Note]()

    def add(self, batch: Batch) -> None:
        self._notes = added_up([*self._notes, *batch.notes]) if self.n_rows else batch.notes
        self.n_rows, self._n_far = self.n_rows + batch.n_rows, self._n_far + batch.n_far

    @property
    def treatment(self) -> list[str]:
        return [*abridged(self._notes)]

    @property
    def warning(self) -> str | None:
        if (share := self._n_far / self.n_rows) <= MANY_FAR:
            return None
        return (
            f"{share:.0%} of the rows lie far from all clusters, so their labels mean little. "
            "Check the columns' units. If the data has changed, choose again."
        )


@dataclass(frozen=True)
class Work:
    """Encodes rows, and calls a `method` of the labeller on them."""

    encoder: Encoder
    labeller: Labeller
    method: Callable[[GapLabeller, np.ndarray], Any]

    def of_rows(self, X: Any) -> Batch:
        """The batch for rows in memory, of any type that the encoder takes."""
        return self._of_matrix(*self.encoder.encode(X))

    def of_collection(self, X: Any) -> Iterator[Batch]:
        """The batches of a Dask array or DataFrame."""
        from dask import delayed

        if not hasattr(X, "columns"):
            chunks, work = Chunks.from_dask(X), share(self)
            blocks = zip(chunks.blocks, chunks.starts.tolist(), strict=False)
            return _checked([delayed(attempt)(Work._of_block, work, *each) for each in blocks])
        if not any(sizes := partition_sizes(X)):
            raise InputError("X has no rows.")
        names = self.needed([*map(str, X.columns)], "X")
        return self.of_table(LargeTable.of_frame(X, sizes, names), names, None)

    def of_table(self, table: LargeTable, names: Sequence[str], id_column: str | None) -> Iterator[Batch]:
        """The batches of a large table. `names` are its `needed` columns."""
        work = partial(attempt, self._of_chunk, names, id_column)
        return _checked(table.narrowed(len(self.encoder.feature_names)).tasks(work))

    def needed(self, names: list[str], source: str) -> list[str]:
        """The columns of a table that the model needs."""
        return names if self.encoder.is_spread(names) else self.encoder.find(names, source)

    def _of_chunk(self, names: Sequence[str], id_column: str | None, chunk: Chunk) -> Batch:
        batch = self._of_matrix(*encode_chunk(self.encoder, names, chunk))
        return batch._replace(ids=chunk_ids(id_column, chunk)) if id_column else batch

    def _of_block(self, block: np.ndarray, start: int) -> Batch:
        try:
            return self.of_rows(block)
        except InputError as error:
            raise InputError(f"In the chunk that starts at row {start}: {error}") from None

    def _of_matrix(self, matrix: np.ndarray, notes: list[Note]) -> Batch:
        if not len(matrix):
            raise InputError("X has no rows.")
        n_far = len(matrix) * (self.labeller.far_share(matrix, self.encoder.fill) or 0)
        return Batch(len(matrix), self.method(GapLabeller(self.encoder, self.labeller), matrix), notes, n_far)


def _checked(tasks: list[Any]) -> Iterator[Batch]:
    return (raise_first([batch])[0] for batch in in_turn(tasks, len(tasks), "Labelling"))
