"""What every reader returns: named columns, not yet interpreted, that can say where a row came from."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dcluster.data.tables.layout import UNKNOWN, Layout
from dcluster.data.tables.limits import check_shape
from dcluster.errors import InputError


@dataclass(frozen=True)
class Writing:
    """How a file differs from the table that was read from it. SQL has to go by the file.

    Attributes:
        is_padded: Whether spaces were dropped: before the cells of a text file, or around those of a sheet.
        is_decomposed: Whether its accents are characters of their own, as in Unicode's form NFD.
        headings: The names that it writes with other spaces or with line breaks, as it writes them.
        numerals: For each column whose numbers were respelled, the characters that were replaced, in order.
    """

    is_padded: bool = False
    is_decomposed: bool = False
    headings: Mapping[str, str] = field(default_factory=dict)
    numerals: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


AS_READ = Writing()


@dataclass(frozen=True)
class Table:
    """The columns of a file. Text is untyped until it is looked at; a dictionary column is nominal."""

    source: str
    data: pa.Table
    locate: Callable[[int], str]
    """The place of a row for a message, such as 'iris.csv, line 12'."""
    notes: tuple[str, ...] = ()
    """What the reader had to decide."""
    target: str | None = None
    """The column of classes, if the source itself names one."""
    ignored: Mapping[str, str] = field(default_factory=dict)
    """Columns that the source shows to be no features, each with the reason, such as 'is a date'."""
    row_names: str | None = None
    """The column that holds R's row names or pandas' index, if the file has one. It is among `ignored`."""
    may_start_with_units: bool = False
    """Whether the first row may hold units that are not known by name."""
    layout: Layout | None = None
    """How a text file or a sheet was read, whether that was set or found. None if its columns have types."""
    writing: Writing = AS_READ
    usual: Layout = UNKNOWN
    """The layout of a like file, which settles what this one leaves open."""
    empty_row: tuple[int, str] | None = None
    """The first skipped empty row that may be a row of missing values: the rows above it, and its place."""
    keys: tuple[str, ...] = ()
    """The columns by which the source is partitioned. They are among `ignored`."""

    def __post_init__(self) -> None:
        check_shape(self.source, *self.data.shape)
        for name, count in Counter(self.names).items():
            if count > 1:
                raise InputError(f"{self.source} has {count} columns named {name!r}. Rename one.")

    def __len__(self) -> int:
        return self.data.num_rows

    @property
    def names(self) -> list[str]:
        return self.data.column_names

    def column(self, name: str) -> pa.ChunkedArray:
        return self.data.column(name)

    def cell(self, name: str, text: pa.ChunkedArray, among: np.ndarray) -> str:
        """For a message, the first cell `among` the `text` of a column: its place, value and column."""
        row = int(np.argmax(among))
        return f"{self.locate(row)}: {text[row].as_py()!r} in column {name!r}"

    def written(self, **changes: Any) -> "Table":
        """With those fields of its `writing`."""
        return replace(self, writing=replace(self.writing, **changes))

    def keep(self, mask: np.ndarray, *notes: str) -> "Table":
        """The rows where `mask` is true, which still know their place in the source."""
        rows = np.flatnonzero(mask)
        return replace(
            self,
            data=self.data.take(rows),
            locate=lambda row: self.locate(int(rows[row])),
            notes=(*self.notes, *notes),
        )


def by_row(source: str) -> Callable[[int], str]:
    """Places in a source that has no lines."""
    return lambda row: f"{source}, row {row}"


def join(tables: Sequence[Table], source: str) -> Table:
    """The rows of `tables`, one after another."""
    for table in tables[1:]:
        if table.data.schema != tables[0].data.schema:
            raise InputError(f"{table.source} does not have the same columns as {tables[0].source}.")
    starts = np.cumsum([0, *map(len, tables)])

    def locate(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[part].locate(row - int(starts[part]))

    notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
    data = pa.concat_tables(table.data for table in tables)
    empty_rows = (
        (int(start) + table.empty_row[0], table.empty_row[1])
        for start, table in zip(starts, tables, strict=False)
        if table.empty_row
    )
    return replace(
        tables[0],
        source=source,
        data=data,
        locate=locate,
        notes=notes,
        writing=replace(tables[0].writing, is_padded=any(table.writing.is_padded for table in tables)),
        empty_row=next(empty_rows, None),
    )
