"""The rows of a large table on which its encoder is fitted."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.large.table import Chunk, LargeTable, rows_among
from dcluster.data.tables.columns import as_numbers, has_cells, is_number
from dcluster.data.tables.limits import MAX_CATEGORIES
from dcluster.data.tables.sampling import sample_rows
from dcluster.data.tables.table import Table

MOST_ROWS, MOST_VALUES, FEWEST_ROWS = 100_000, 2**21, 2000  # of the random ones

_MOST_DISTINCT = MAX_CATEGORIES + 30  # which leaves room for ways of writing a gap


class _Seen(NamedTuple):
    """The first rows of a column's distinct values, and its least and greatest number, each with its row."""

    first_rows: dict[object, int]
    least: tuple[float, int] = (np.inf, -1)
    negated_greatest: tuple[float, int] = (np.inf, -1)

    def followed_by(self, later: "_Seen") -> "_Seen":
        first_rows = dict(self.first_rows)
        for value, row in later.first_rows.items():
            if len(first_rows) < _MOST_DISTINCT:
                first_rows.setdefault(value, row)
        return _Seen(first_rows, min(self.least, later.least), min(self[2], later[2]))

    @property
    def rows(self) -> set[int]:
        return {*self.first_rows.values(), self.least[1], self.negated_greatest[1]} - {-1}


def telling_rows(table: LargeTable, features: Sequence[str], nominal: Sequence[str]) -> Table:
    """Random rows, and for each of the `features` a row of each category, or its extremes.

    So a rare category, or a column that is nearly constant, is treated as if all rows had been seen.
    """
    drawn = sample_rows(len(table), int(np.clip(MOST_VALUES // table.width, FEWEST_ROWS, MOST_ROWS)))
    found = table.each(partial(_survey, table.columns, features, nominal, drawn), "Reading")
    tables, seen = [each for some, _ in found for each in some], found[0][1]
    for _, later in found[1:]:
        seen = [*map(_Seen.followed_by, seen, later)]
    more = np.setdiff1d(np.array([row for each in seen for row in each.rows], np.int64), drawn)
    tables += [table.take(more, table.columns).data] if len(more) else []
    return table.joined(tables, np.concatenate([drawn, more]))


def _survey(
    columns: list[str], features: Sequence[str], nominal: Sequence[str], drawn: np.ndarray, chunk: Chunk
) -> tuple[list[pa.Table], list[_Seen]]:
    tables, seen = [], [_Seen({}) for _ in features]
    for first, table in chunk.tables(columns):
        tables.append(rows_among(table, first, drawn))
        for i, name in enumerate(features):
            if len(seen[i].first_rows) < _MOST_DISTINCT:
                seen[i] = seen[i].followed_by(_look(table.column(name), first, is_nominal=name in nominal))
    return [pa.concat_tables(tables, promote_options="permissive").combine_chunks()], seen


def _look(column: pa.ChunkedArray, first: int, *, is_nominal: bool) -> _Seen:
    if is_number(column.type) and not is_nominal and (numbers := as_numbers(column)) is not None:
        least, greatest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        if np.isnan(least):
            return _Seen({})
        low, high = (first + int(np.argmax(numbers == each)) for each in (least, greatest))
        return _Seen({}, (least, low), (-greatest, high))
    cells = column.cast(pa.large_string()) if has_cells(column.type) else column.is_valid()
    distinct = pc.unique(cells)[:_MOST_DISTINCT]
    rows = pc.index_in(distinct, cells.combine_chunks()).to_numpy() + np.int64(first)
    return _Seen(dict(zip(distinct.to_pylist(), rows.tolist(), strict=True)))
