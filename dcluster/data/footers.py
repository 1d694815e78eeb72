"""Rows below the data that are no points: totals, means and remarks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dcluster.data.columns import NUMBER, as_numbers, as_text, is_text, matches
from dcluster.data.table import Table

_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|mittelwert)"
    r"( ?\(.*\))?\W*"
)
_REMARK = r": |^[*#(©]|\w{4}\.$"
_MOST_FOOTERS = 5
_FEWEST_ADDENDS = 4  # With fewer rows, one may be the sum of the others by chance.
_TELLING_DIGITS = 5  # Sums that agree in as many digits do not do so by chance.


def without_footers(table: Table, features: Sequence[str]) -> Table:
    """The table without its last rows, if they sum up the others or hold only a remark."""
    names = table.names
    if not all(is_text(table.column(name).type) for name in names):
        return table  # Typed columns were written by a program.
    first, end = max(len(table) - _MOST_FOOTERS, 2), len(table)
    while end > first and _is_remark(table, end - 1):
        end -= 1
    labelled = end
    while labelled > first and _is_labelled(table, labelled - 1):
        labelled -= 1
    doubt = None
    if labelled < end:
        columns = [numbers for numbers in _numbers(table, features, labelled) if numbers[-1]]
        n_means = sum(_agrees(numbers, numbers[:-1].mean(), 0.01) for numbers in columns)
        # The label is evidence too, so rounding is allowed for. Many a point is near one of the means.
        if any(_agrees(c, c[:-1].sum(), 0.01) for c in columns) or 2 * n_means >= len(columns) > 0:
            end = labelled
        else:
            doubt = labelled, "it is named like a total, but is none"
    elif end > _FEWEST_ADDENDS and len(columns := _sums(_numbers(table, features, end - 1))) > 1:
        digits = sum(len(f"{abs(c[-1]):.5e}"[:7].replace(".", "").rstrip("0")) for c in columns)
        if digits >= _TELLING_DIGITS or all(abs(c[-1]) > 2 * np.abs(c[:-1]).max() for c in columns):
            end -= 1
        else:
            doubt = end - 1, "it equals the sums of the rows above, but may do so by chance"
    notes = [f"kept {table.locate(doubt[0])} as a point: {doubt[1]}"] if doubt else []
    if end < len(table):
        notes.append(f"skipped the totals or remarks below the data, from {table.locate(end)}")
    return replace(table, data=table.data[:end], notes=(*table.notes, *notes))


def _cells(table: Table, row: int) -> list[str]:
    return [(column[row].as_py() or "").strip() for column in table.data.columns]


def _is_remark(table: Table, row: int) -> bool:
    """Whether a row is just some words, which are unlike the first cells of the rows of data."""
    text, *others = _cells(table, row)
    if len(others) < 2 or any(others) or " " not in text:
        return False
    above = as_text(table.data.column(0)[: max(row - _MOST_FOOTERS, 2)])
    is_marked = re.search(_REMARK, text) and not matches(above, _REMARK).any()
    is_longer = not matches(above, rf"(\S+\s+){{{min(len(text.split()) - 2, 50)}}}\S").any()
    return bool(is_marked or is_longer or as_numbers(above) is not None)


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
