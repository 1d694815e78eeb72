"""Rows below the data that are no points: totals, means and remarks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dcluster.data.tables.columns import NUMBER, as_numbers, as_text, is_text, matches
from dcluster.data.tables.layout import Unsettled, setting
from dcluster.data.tables.table import Table

_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|mittelwert)"
    r"( ?\(.*\))?\W*"
)
_REMARK = r": |^[*#(©]|\w{4}\.$"
MOST_FOOTERS = 5
_FEWEST_ADDENDS = 4  # With fewer rows, one may be the sum of the others by chance.
_TELLING_DIGITS = 5  # Sums that agree in as many digits do not do so by chance.


def without_footers(table: Table, features: Sequence[str]) -> Table:
    """The table without its last rows, if they sum up the others or hold only a remark.

    Raises `Unsettled` if such a row may be a point, or if an empty row above the table's end may be one.
    """
    layout, end = table.layout, len(table)
    is_typed = not all(is_text(column.type) for column in table.data.columns)  # A program wrote those.
    if not is_typed and (layout is None or layout.skip_footer is None):
        end, doubt = _end(table, features)
        if doubt and layout:
            row, reason = doubt
            if table.usual.skip_footer is None:
                raise Unsettled(
                    f"{table.locate(row)} {reason}.",
                    f"To skip it, give {setting('skip_footer', len(table) - row)}. "
                    f"If it is a point, give --skip-footer {len(table) - end}.",
                )
            end = row if table.usual.skip_footer >= len(table) - row else end
    if table.empty_row and table.empty_row[0] < end:
        raise Unsettled(
            f"{table.empty_row[1]} is empty, and may be a row of missing values or no row at all.",
            f"Give {setting('empty_rows', 'skip')}, or --empty-rows keep to count it among the rows.",
        )
    if end == len(table):
        return table
    return replace(
        table,
        data=table.data[:end],
        notes=(*table.notes, f"skipped the totals or remarks below the data, from {table.locate(end)}"),
        layout=layout and layout.but(skip_footer=len(table) - end),
    )


def _end(table: Table, features: Sequence[str]) -> tuple[int, tuple[int, str] | None]:
    """The number of rows above what is plainly a footer, and any row at which one may start, with why."""
    end = len(table)
    while end and not any(_cells(table, end - 1)):  # Empty rows that are kept must not hide a total.
        end -= 1
    if end < len(table):
        above, doubt = _end(replace(table, data=table.data[:end]), features)
        return above if above < end else len(table), doubt
    first = max(end - MOST_FOOTERS, 2)
    while end > first and _is_remark(table, end - 1):
        end -= 1
    noted = end
    while noted > first and _is_remark(table, noted - 1) is not False:
        noted -= 1
    labelled = noted
    while labelled > first and _is_labelled(table, labelled - 1):
        labelled -= 1
    if labelled < noted:
        columns = [numbers for numbers in _numbers(table, features, labelled) if numbers[-1]]
        n_means = sum(_agrees(numbers, numbers[:-1].mean(), 0.01) for numbers in columns)
        # The label is evidence too, so rounding is allowed for. Many a point is near one of the means.
        if any(_agrees(c, c[:-1].sum(), 0.01) for c in columns) or 2 * n_means >= len(columns) > 0:
            return labelled, None
        return end, (labelled, "is named like a total, but does not sum up the rows above")
    if noted > _FEWEST_ADDENDS and len(columns := _sums(_numbers(table, features, noted - 1))) > 1:
        digits = sum(len(f"{abs(c[-1]):.5e}"[:7].replace(".", "").rstrip("0")) for c in columns)
        if digits >= _TELLING_DIGITS or all(abs(c[-1]) > 2 * np.abs(c[:-1]).max() for c in columns):
            return noted - 1, None
        if digits:  # Centred columns sum to zero.
            return end, (noted - 1, "equals the sums of the rows above, but may do so by chance")
    return end, (noted, "may be a remark, or the name of a row without values") if noted < end else None


def _cells(table: Table, row: int) -> list[str]:
    return [(column[row].as_py() or "").strip() for column in table.data.columns]


def _is_remark(table: Table, row: int) -> bool | None:
    """Whether a row is just some words, unlike the first cells above. None if that is doubtful."""
    text, *others = _cells(table, row)
    if not others or any(others) or " " not in text:
        return False
    above = as_text(table.data.column(0)[: max(row - MOST_FOOTERS, 2)])
    is_marked = re.search(_REMARK, text) and not matches(above, _REMARK).any()
    is_longer = not matches(above, rf"(\S+\s+){{{min(len(text.split()) - 2, 50)}}}\S").any()
    if len(others) == 1 and as_numbers(above) is None:  # One gap is little evidence.
        return None if is_marked else False
    return True if is_marked or as_numbers(above) is not None else None if is_longer else False


def _is_labelled(table: Table, row: int) -> bool:
    """Whether a cell says 'Total' or the like, and no cell above it says the same."""
    return any(
        _SUMMARY.fullmatch(cell) and cell not in as_text(column[:row]).to_pylist()
        for cell, column in zip(_cells(table, row), table.data.columns, strict=True)
    )


def _numbers(table: Table, features: Sequence[str], row: int) -> Iterator[np.ndarray]:
    """The numbers down to `row`, of each column that has one there and one above."""
    cells = dict(zip(table.names, _cells(table, row), strict=True))
    for name in (name for name in features if re.match(NUMBER, cells[name])):
        numbers = as_numbers(table.column(name)[: row + 1])
        if numbers is not None and np.isfinite(numbers[-1]) and np.isfinite(numbers[:-1]).any():
            yield numbers[np.isfinite(numbers)]


def _agrees(numbers: np.ndarray, value: float, tolerance: float) -> bool:
    return bool(np.isclose(numbers[-1], value, rtol=tolerance, atol=0))


def _sums(columns: Iterator[np.ndarray]) -> list[np.ndarray]:
    """The columns if each ends in its sum, and else none."""
    found = []
    for numbers in columns:
        if np.count_nonzero(numbers[:-1]) < 2 or not _agrees(numbers, numbers[:-1].sum(), 1e-6):
            return []
        found.append(numbers)
    return found
