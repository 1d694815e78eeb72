"""A table that no process holds: tasks read it a piece at a time, from Parquet or a Dask DataFrame."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.files.locations import redact
from dcluster.data.formats.parquet import as_table
from dcluster.data.large.chunks import attempt, chunk_rows, raise_first
from dcluster.data.large.pieces import FramePiece, Piece, list_pieces, within_reach
from dcluster.data.tables.columns import as_text
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.parallel import compute, share, spans

MOST_CHECKED_IDS = 2**24


@dataclass(frozen=True)
class Chunk:
    """The rows `start` to `stop` of a table, all of which are in the piece that begins at row `offset`."""

    source: str
    offset: int
    start: int
    stop: int
    piece: Any = None

    def __len__(self) -> int:
        return self.stop - self.start

    def tables(self, columns: Sequence[str]) -> Iterator[tuple[int, Table]]:
        """A few rows at a time, each time with the number of the first."""
        row = self.offset
        for batch in self.piece.batches(columns):
            first = max(row, self.start)
            wanted, row = batch[first - row : self.stop - row], row + len(batch)
            if len(wanted):
                yield first, Table(self.source, pa.table(wanted), partial(_place, self.source, first))
            if row >= self.stop:
                return

    def column(self, name: str) -> pa.ChunkedArray:
        return pa.concat_tables(
            (table.data for _, table in self.tables([name])), promote_options="permissive"
        )[name]

    def take(self, rows: np.ndarray, columns: Sequence[str]) -> list[pa.Table]:
        """Those of the ascending `rows` that it has."""
        return [rows_among(table, first, rows) for first, table in self.tables(columns)]


@dataclass(frozen=True, eq=False)
class LargeTable:
    """Its first rows, and its chunks.

    Attributes:
        columns: Those that tasks can read.
        width: The values in a row, with each entry of a vector as one.
        pieces: For each chunk, its piece, or the task or future that gives it.
    """

    head: Table
    columns: list[str]
    width: int
    chunks: list[Chunk]
    pieces: list[Any]

    @classmethod
    def of_parquet(cls, location: str, unwanted: Callable[[list[str]], Collection[str | None]]) -> Self:
        """Workers that cannot see the files are sent all columns but the `unwanted`."""
        source, pieces = redact(location), list_pieces(location)
        if not pieces:
            raise InputError(f"{source} has no rows.")
        first = pieces[0]
        rows = pa.table(next(first.batches(first.columns.schema.names)))
        head = as_table(rows, source, first.index, first.columns.keys)
        skipped = unwanted(head.names)
        columns = [name for name in head.names if name not in skipped] or head.names[:1]
        return cls._of(head, columns, first.width, within_reach(pieces, columns), [*map(len, pieces)])

    @classmethod
    def of_frame(cls, frame: Any, sizes: Sequence[int], columns: Sequence[str] | None = None) -> Self:
        """A Dask DataFrame whose partitions have those `sizes`, and are not all empty."""
        from dask import delayed

        pieces = [delayed(FramePiece)(each) for each, n in zip(frame.to_delayed(), sizes, strict=True) if n]
        columns = [*(map(str, frame.columns) if columns is None else columns)]
        [data] = raise_first(compute([delayed(attempt)(_first_batch, pieces[0], columns)]))
        head = Table("X", pa.table(data), partial(_place, "X", 0))
        width = max(len(columns), data.nbytes // (8 * len(data)))
        return cls._of(head, columns, width, pieces, [*filter(None, sizes)]).narrowed(width)

    @classmethod
    def _of(cls, head: Table, columns: list[str], width: int, pieces: list[Any], sizes: list[int]) -> Self:
        ends = np.cumsum([0, *sizes]).tolist()
        return cls(head, columns, width, [Chunk(head.source, a, a, b) for a, b in pairwise(ends)], pieces)

    @property
    def source(self) -> str:
        return self.head.source

    def __len__(self) -> int:
        return self.chunks[-1].stop

    def narrowed(self, n_features: int) -> Self:
        """With any chunk cut up whose rows would be too large as `n_features` numbers."""
        most = 3 * chunk_rows(n_features)
        cut = [
            (replace(chunk, start=chunk.start + start, stop=chunk.start + stop), piece)
            for chunk, piece in zip(self.chunks, self.pieces, strict=True)
            for start, stop in spans(len(chunk), -(-len(chunk) // -(-len(chunk) // most)))
        ]
        return replace(self, chunks=[chunk for chunk, _ in cut], pieces=[piece for _, piece in cut])

    def each(self, function: Callable[[Chunk], Any], label: str) -> list:
        """`function` of every chunk. Of the tasks that meet bad input, the first one's error is raised."""
        return raise_first(compute(self.tasks(partial(attempt, function)), label=label))

    def tasks(self, function: Callable[[Chunk], Any]) -> list:
        """`function` of every chunk, delayed."""
        from dask.delayed import Delayed

        name, graph = self._graph(function, ())
        return [Delayed((name, i), graph, layer=name) for i in range(len(self.chunks))]

    def array(self, function: Callable[[Chunk], np.ndarray], dtype: Any, *width: int) -> Any:
        """The Dask array whose blocks are `function` of the chunks."""
        import dask.array

        name, graph = self._graph(function, (0,) * len(width))
        return dask.array.Array(graph, name, (tuple(map(len, self.chunks)), *zip(width)), dtype=dtype)

    def take(self, rows: np.ndarray, columns: Sequence[str]) -> Table:
        """The `rows`, which ascend. They still know their place, and only their chunks are read."""
        needed = np.unique(np.searchsorted([chunk.stop for chunk in self.chunks], rows, side="right"))
        some = replace(self, chunks=[self.chunks[i] for i in needed], pieces=[self.pieces[i] for i in needed])
        found = some.each(partial(Chunk.take, rows=rows, columns=columns), "Sampling rows")
        return self.joined([table for tables in found for table in tables], rows)

    def names_each_row(self, name: str) -> bool:
        """Whether a column has a different value in each row. False for a table that is too long to check."""
        if len(self) > MOST_CHECKED_IDS:
            return False
        hashes = np.concatenate(self.each(partial(_id_hashes, name), "Checking ids"))
        hashes.sort()
        return bool(hashes[0] and np.diff(hashes).all())

    def joined(self, tables: Sequence[pa.Table], rows: np.ndarray) -> Table:
        """Tables that hold those `rows` between them, in any one order, as one in the order of the rows."""
        try:
            data = pa.concat_tables(tables, promote_options="permissive").take(np.argsort(rows))
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(f"The parts of {self.source} differ in a column's type: {error}") from None
        ordered = np.sort(rows)
        return Table(self.source, data, lambda row: _place(self.source, 0, ordered[row]))

    def _graph(self, function: Callable[[Chunk], Any], index: tuple[int, ...]) -> tuple[str, Any]:
        """The tasks share one name, so that Dask queues them, and reads no further ahead than it computes."""
        from dask.delayed import Delayed
        from dask.highlevelgraph import HighLevelGraph
        from dask.task_spec import Task, TaskRef

        name, shared = f"read-rows-{uuid4().hex}", share(function)
        earlier = {each.key: each for each in (shared, *self.pieces) if isinstance(each, Delayed)}

        def argument(value: Any) -> Any:
            return TaskRef(value.key) if isinstance(value, Delayed) else value

        tasks = [
            Task((name, i, *index), _apply, argument(shared), chunk, argument(piece))
            for i, (chunk, piece) in enumerate(zip(self.chunks, self.pieces, strict=True))
        ]
        return name, HighLevelGraph.from_collections(
            name, {each.key: each for each in tasks}, [*earlier.values()]
        )


def partition_sizes(frame: Any) -> list[int]:
    """The rows in each partition of a Dask DataFrame."""
    from dask import delayed

    return compute([delayed(len)(each) for each in frame.to_delayed()], label="Counting rows")


def chunk_ids(name: str, chunk: Chunk) -> np.ndarray:
    return as_text(chunk.column(name)).fill_null("").to_numpy(zero_copy_only=False)


def rows_among(table: Table, first: int, rows: np.ndarray) -> pa.Table:
    """Those of the ascending `rows` that are in a table which begins at row `first`."""
    start, stop = rows.searchsorted([first, first + len(table)])
    return table.data.take(rows[start:stop] - first)


def _id_hashes(name: str, chunk: Chunk) -> np.ndarray:
    """0 for a missing id."""
    ids = chunk_ids(name, chunk)
    return pd.util.hash_array(ids, categorize=False) * (ids != "")


def _apply(function: Callable[[Chunk], Any], chunk: Chunk, piece: Piece | FramePiece) -> Any:
    return function(replace(chunk, piece=piece))


def _first_batch(piece: FramePiece, columns: list[str]) -> pa.RecordBatch:
    return next(piece.batches(columns))


def _place(source: str, first: int, row: int) -> str:
    return f"{source}, row {first + row}"
