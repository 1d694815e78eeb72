"""The pieces of a large table: Parquet rows that a worker can read by itself, or a DataFrame's partitions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import psutil
import pyarrow as pa

from dcluster.data.files.locations import filesystem, reading, redact
from dcluster.data.formats.parquet import count_values, open_parts, pandas_index
from dcluster.data.formats.parquet_parts import Columns, Run
from dcluster.data.large.chunks import chunk_rows
from dcluster.data.tables.frames import frame_table
from dcluster.errors import InputError
from dcluster.parallel import active_client, counted, send, spans

_BATCH_VALUES = 2**17


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of a Parquet file or folder."""

    location: str
    columns: Columns
    width: int  # the values in a row, with each entry of a vector as one
    runs: tuple[Run, ...]
    index: tuple[str, ...]  # the columns that hold pandas' index
    contents: pa.Table | None = None  # for workers that cannot see the location

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    def __sizeof__(self) -> int:
        return 1024 if self.contents is None else self.contents.nbytes

    def values_in(self, columns: Sequence[str]) -> int:
        """At most how many a row has in those columns."""
        has_vectors = any(pa.types.is_nested(self.columns.schema.field(name).type) for name in columns)
        return self.width if has_vectors else len(columns)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The rows a few at a time, so that even a huge row group takes little memory."""
        size = max(256, _BATCH_VALUES // self.values_in(columns))
        if self.contents is not None:
            yield from self.contents.select(columns).to_batches(size)
            return
        with reading(self.location):
            yield from self.columns.read(filesystem(self.location)[0], self.runs, columns, size)


class FramePiece:
    """A partition of a Dask DataFrame."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    def __sizeof__(self) -> int:
        return int(self._frame.memory_usage().sum())

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        frame = self._frame.loc[:, [str(name) in columns for name in self._frame.columns]]
        for start, stop in spans(len(frame), max(256, _BATCH_VALUES // len(columns))):
            yield from frame_table(frame.iloc[start:stop]).data.select(columns).to_batches()


def list_pieces(location: str) -> list[Piece]:
    """The rows at `location`, in order. Only the files' metadata is read."""
    with reading(location):
        parts = open_parts(location)
        pieces: list[list[Run]] = []
        width = max(1, count_values(parts) // max(parts.count_rows(), 1))
        most, rows = chunk_rows(width), 0
        # To start inside a row group is to decode all that comes before, so such cuts are kept few.
        for run in parts.runs(3 * most):
            if not pieces or rows + len(run) > most:
                pieces.append([])
                rows = 0
            pieces[-1].append(run)
            rows += len(run)
    columns = replace(parts.columns, schema=parts.schema.remove_metadata())
    index = tuple(level for level in pandas_index(parts.schema) if isinstance(level, str))
    return [Piece(location, columns, width, tuple(runs), index) for runs in pieces]


def within_reach(pieces: list[Piece], columns: Sequence[str]) -> list[Any]:
    """The pieces as arguments of tasks. If a worker cannot see them, each is read here and sent."""
    client, location = active_client(), pieces[0].location
    if client is None:
        return pieces
    files = [pieces[0].runs[0].part.file, pieces[-1].runs[-1].part.file]
    here = _sizes(location, files)
    blind = [worker for worker, sizes in client.run(_sizes, location, files).items() if sizes != here]
    if not blind:
        return pieces
    needed = 8 * pieces[0].values_in(columns) * sum(map(len, pieces))
    limits = [worker["memory_limit"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()]
    spare = client.run_on_scheduler(_spare_memory)  # the scheduler keeps a copy
    if needed > min(sum(limits) if all(limits) else spare, spare) / 2:
        raise InputError(
            f"The worker at {blind[0]} cannot see {redact(location)}, "
            f"and at {needed / 2**30:.1f} GiB the data is too large to send to the workers. "
            "Put it in a folder or bucket that they can all read."
        )
    sent = []
    for piece in counted(pieces, len(pieces), "Sending rows"):
        contents = pa.Table.from_batches(piece.batches(columns))
        sent.append(send(client, replace(piece, location=redact(location), contents=contents), "piece"))
    return sent


def _spare_memory() -> int:
    return psutil.virtual_memory().available


def _sizes(location: str, files: list[str]) -> list[int] | None:
    try:
        with reading(location):
            return [filesystem(location)[0].size(file) for file in files]
    except InputError:
        return None
