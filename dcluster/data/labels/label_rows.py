"""Which row of the data each line of a file of labels is about."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.labels.ids import (
    DataRows,
    Texts,
    as_ids,
    can_hold_ids,
    counts_lines,
    find_ids,
    is_row_header,
    is_row_names,
    loose,
    named_rows,
    row_numbers,
    unpadded,
)
from dcluster.data.tables.columns import folded, is_id_name, matches
from dcluster.data.tables.layout import setting
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

BESIDE_CLUSTER = ("cluster_name", "certainty")  # in what select and assign write


class Match(NamedTuple):
    """The columns that name the rows, and the data's row for each line; None if they are taken in order."""

    columns: Sequence[str]
    rows: np.ndarray | None
    note: str | None


def match_rows(table: Table, data: DataRows) -> Match:
    """By id, by the columns that the data has too, by row number, or else in order. Each row has a line."""
    suspects = id_columns(table, data)
    named = [name for name in suspects if is_named_id(table, name, data)]
    if data.match_by == "order":
        found = Match([], None, None)
    elif data.match_by == "number":
        found = _by_number(table, [*dict.fromkeys([*named, *suspects])], data)
    else:
        found = _by_id(table, suspects, data) or _by_shared(table, data) or _by_number(table, named, data)
    is_demanded = found.rows is None and data.match_by in ("id", "number")
    if is_demanded and not any(counts_lines(as_ids(table.column(name))) for name in named):
        raise InputError(f"{table.source} has no column with the {data.match_by} of each row.")
    if len(table) != data.n_rows:
        lacking = f" It lacks {_first_lacking(found.rows, data)}." if found.rows is not None else ""
        raise InputError(
            f"{table.source} has {len(table):,} rows of labels, but the data has {data.n_rows:,}.{lacking}"
        )
    return found._replace(columns=[*found.columns, *named])


def id_columns(table: Table, data: DataRows) -> list[str]:
    """The columns that may name the rows, the likeliest first. A lone one must be the id column."""
    own = {folded(name) for name, _ in data.columns()}

    def may_name_rows(name: str) -> bool:
        if not can_hold_ids(table.column(name).type):
            return False
        if name in table.ignored or folded(name) == folded(data.id_column or ""):
            return True
        text = as_ids(table.column(name))
        could_be_clusters = ((numbers := row_numbers(text)) >= 0).all() and (numbers <= len(table)).all()
        share = 0.9 if could_be_clusters and folded(name) not in own else 0.5
        return len(text.unique()) > share * len(table)

    names = [name for name in table.names if len(table.names) > 1 or name == data.id_column]
    found = filter(may_name_rows, names if len(table) else [])
    return sorted(
        found, key=lambda n: (folded(n) not in own, is_row_names(n), n != table.row_names, not is_id_name(n))
    )


def is_named_id(table: Table, name: str, data: DataRows) -> bool:
    """Whether a column's name, or its lack of one, says that it holds ids."""
    is_own = any(_stem(name) == _stem(column) for column, _ in data.columns())
    return is_own or is_id_name(name) or name in table.ignored or is_row_names(name)


class _Suspect:
    """A column of the file that may hold ids."""

    def __init__(self, table: Table, name: str, data: DataRows) -> None:
        self.name, self.text, self._table, self._data = name, as_ids(table.column(name)), table, data
        self.counts_lines, self._is_named = counts_lines(self.text), is_named_id(table, name, data)
        self._is_unnamed, self._may_be_numbers = is_row_names(name), _is_own_numbering(table, name)

    def partners(self) -> list[tuple[str, Any]]:
        """The data's columns whose ids it may hold, its namesake first."""
        is_numbers = (row_numbers(self.text) >= 0).all()
        may_be_clusters = is_numbers and (self.counts_lines or len(self.text.unique()) < len(self.text))
        only_id = may_be_clusters and not self._is_named
        found = [each for each in self._data.columns() if each[1] is self._data.ids or not only_id]
        if is_row_header(self.name) and is_numbers:
            found = [each for each in found if _is_same(self.name, each[0])]
        return sorted(found, key=lambda each: self._is_unnamed or not _is_same(self.name, each[0]))

    def is_meant_for(self, column: str, ids: Any) -> bool:
        """Whether it stands for ids that it does not wholly match. A namesake is refused at once."""
        is_id = ids is self._data.ids
        is_namesake = _is_same(self.name, column) and not (self._is_unnamed or self._may_be_numbers)
        is_known = (find_ids(ids, self.text, loose) >= 0) & (is_namesake or not self.counts_lines)
        if is_namesake and (is_id or is_known.mean() > 0.5):
            _each_once(self._table, self.text, ids)
            return False
        is_likely = is_namesake or (is_id and self._is_named) or (is_known & matches(self.text, r"\pL")).any()
        return bool(is_known.mean() > (0 if is_likely else 0.5))

    def match(self, column: str, ids: Any, rows: np.ndarray) -> Match:
        """By those ids, which it holds. If it could as well be row numbers, it is refused."""
        data, numbers = self._data, row_numbers(self.text)
        numbers = numbers - (0 not in numbers)
        is_named_id = ids is data.ids and not data.is_id_found
        if self._is_unnamed:
            is_plainly_ids = is_row_names(column) and not self.counts_lines
        else:
            is_plainly_ids = _stem(self.name) == _stem(column) and (is_named_id or not self._may_be_numbers)
        are_numbers = self.counts_lines or np.array_equal(np.sort(numbers), np.arange(data.n_rows))
        if are_numbers and (numbers != rows).any() and not (is_plainly_ids or data.match_by == "id"):
            raise InputError(
                f"{self._table.source}: {_described(self.name)} may be row numbers, or the data's "
                f"{_described(column)}, which are in another order. Give {setting('match_by', 'number')} or "
                "--match-by id."
            )
        return Match([self.name], rows, f"matched the rows to the data by {self.name!r}")


def _by_id(table: Table, names: Sequence[str], data: DataRows) -> Match | None:
    """By the first of those columns that has the data's ids. One that has only some of them is refused."""
    suspects, partial = [_Suspect(table, name, data) for name in names], []
    for suspect in sorted(suspects, key=lambda each: each.name != data.id_column and each.counts_lines):
        for column, ids in suspect.partners():
            rows = find_ids(ids, suspect.text, unpadded)
            if (rows < 0).any() or len(np.unique(rows)) < len(rows):
                partial += [(suspect.text, ids)] * suspect.is_meant_for(column, ids)
            elif not (partial and suspect.counts_lines):  # which it may do by chance
                return suspect.match(column, ids, rows)
    for text, ids in partial:
        _each_once(table, text, ids)
    return None


def _described(name: str) -> str:
    return "row names" if is_row_names(name) else f"values of {name!r}"


def _by_shared(table: Table, data: DataRows) -> Match | None:
    """By the columns that both have, if together they name each row, as the levels of a MultiIndex do."""
    if data.table is None or len(table) != data.n_rows or _is_own_numbering(table, "id"):
        return None
    shared = {}
    for name in (name for name in table.names if name in data.table.column_names and name != "cluster"):
        theirs = _exact(table.data[name])
        if theirs is not None and (ours := _exact(data.table[name])) is not None:
            shared[name] = ours, theirs
    if not 0 < len(shared) < len(table.names):
        return None
    rows = find_ids(*map(_joined, zip(*shared.values(), strict=True)))
    if not np.array_equal(np.sort(rows), np.arange(len(rows))) or (np.diff(rows) == 1).all():
        return None
    return Match([*shared], rows, f"matched the rows to the data by {', '.join(map(repr, shared))}")


def _exact(column: pa.ChunkedArray) -> Texts | None:
    """Its cells as ids, if every program would write them alike, which fractions are not."""
    if not can_hold_ids(column.type) or matches(text := unpadded(as_ids(column)), r"^[-+]?\d*[.,]\d+").any():
        return None
    return text


def _joined(texts: Sequence[Texts]) -> Texts:
    return pc.binary_join_element_wise(*texts, pa.scalar("\0", texts[0].type))


def _by_number(table: Table, names: Sequence[str], data: DataRows) -> Match:
    """By row numbers from 0 or 1. Those of a table that was filtered or joined name no rows of this one.

    Row names in another order are refused: the data may have been shuffled too, and saved without them.
    """
    for name in names:
        numbers = row_numbers(text := as_ids(table.column(name)))
        first = int(0 not in numbers)
        share = np.isin(ids := np.arange(data.n_rows) + first, numbers).sum() / len(numbers)
        is_shuffled = (np.diff(numbers) <= 0).any() and not counts_lines(text)
        if is_shuffled and share > (0.9 if is_row_names(name) else 0.5):
            rows = _each_once(table, text, ids)
            is_index = is_row_names(name) or name in table.ignored
            if (is_index or (first and not is_row_header(name))) and data.match_by != "number":
                raise InputError(
                    f"{table.source}: the {_described(name)} are row numbers, in another order. "
                    f"If they hold for the data as it is now, give {setting('match_by', 'number')}. If the "
                    "data was sorted or shuffled with the labels, give --match-by order."
                )
            return Match(
                [name], rows, f"matched the rows to the data by {name!r}, as row numbers from {first}"
            )
    unused = [name for name in names if not is_row_header(name)]
    note = f"left out {', '.join(map(repr, unused))}, and took the rows in the data's order"
    return Match([], None, note if unused else None)


def _is_same(name: str, other: str) -> bool:
    return folded(name) == folded(other)


def _stem(name: str) -> str:
    """What customer and Customer_ID share."""
    return re.sub(r"(?<=.)[_ .-]id$", "", folded(name))


def _is_own_numbering(table: Table, name: str) -> bool:
    """Whether it is a column `id` from 0 beside `cluster`, which stored results may have for row numbers."""
    is_ours = (
        [name, "cluster"] == table.names[:2] and name == "id" and {*table.names[2:]} <= {*BESIDE_CLUSTER}
    )
    return is_ours and np.array_equal(row_numbers(table.column(name)), np.arange(len(table)))


def _each_once(table: Table, text: Texts, ids: Any) -> np.ndarray:
    """The row that each line names. An unknown or repeated id is refused."""
    rows = named_rows(ids, text, table.locate, unpadded)
    if (repeated := pd.Index(rows).duplicated()).any():
        line = int(np.argmax(repeated))
        raise InputError(f"{table.locate(line)}: the id {text[line].as_py()!r} was used before.")
    return rows


def _first_lacking(rows: np.ndarray, data: DataRows) -> str:
    row = int(np.setdiff1d(np.arange(data.n_rows), rows)[0])
    return f"row {row}" if data.ids is None else f"the id {as_ids(data.ids[row : row + 1])[0].as_py()!r}"
