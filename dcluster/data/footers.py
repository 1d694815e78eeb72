"""Rows below the data that are no points: totals, means and remarks."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dcluster.data.columns import NUMBER, as_numbers, as_text, is_text, present_text
from dcluster.data.table import Table

_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|mittelwert)\W*"
)
_MOST_FOOTERS = 5
_FEWEST_ADDENDS = 4  # With fewer rows, one may be the sum of the others by chance.


def without_footers(table: Table, features: Sequence[str]) -> Table:
    """The table without its last rows, if they sum up the others or hold only a remark."""
    names = table.names
    if not all(is_text(table.column(name).type) for name in names):
        return table  # Typed columns were written by a program.
    first = max(len(table) - _MOST_FOOTERS, 2)
    tail = [present_text(table.column(name)[first:]).to_pylist() for name in names]
    rows = dict(enumerate(zip(*tail, strict=True), start=first))

    end = len(table)
    while end - 1 in rows and _is_remark(rows[end - 1]):
        end -= 1
    labelled = end
    while labelled - 1 in rows and _is_labelled(table, rows[labelled - 1], first):
        labelled -= 1
    notes = []
    if labelled < end:
        if any(_sums_up(table, name, labelled, or_mean=True) for name in features):
            end = labelled
        else:
            notes.append(f"kept {table.locate(labelled)} as a point: it is named like a total, but is none")
    elif end > _FEWEST_ADDENDS:
        cells = dict(zip(names, rows.get(end - 1, ()), strict=False))
        filled = [name for name in features if re.match(NUMBER, cells.get(name) or "")]
        if len(filled) > 1 and all(_sums_up(table, name, end - 1, or_mean=False) for name in filled):
            end -= 1
    if end < len(table):
        notes.append(f"skipped the totals or remarks below the data, from {table.locate(end)}")
    return replace(table, data=table.data[:end], notes=(*table.notes, *notes))


def _is_remark(cells: Sequence[str | None]) -> bool:
    return len(cells) > 2 and not any(cells[1:]) and " " in (cells[0] or "")


def _is_labelled(table: Table, cells: Sequence[str | None], above: int) -> bool:
    """Whether a cell says 'Total' or the like, and that is no value of its column in the first rows."""
    return any(
        cell and _SUMMARY.fullmatch(cell) and cell not in as_text(column[:above]).to_pylist()
        for cell, column in zip(cells, table.data.columns, strict=True)
    )


def _sums_up(table: Table, name: str, row: int, *, or_mean: bool) -> bool:
    numbers = as_numbers(table.column(name)[: row + 1])
    if numbers is None or not np.isfinite(numbers[-1]) or not np.abs(numbers[:-1]).any():
        return False
    above = numbers[:-1][np.isfinite(numbers[:-1])]
    if len(above) == 0:
        return False
    if or_mean:  # The label is evidence too, so rounding is allowed for.
        return bool(np.isclose(numbers[-1], [above.sum(), above.mean()], rtol=0.01, atol=0).any())
    return bool(np.count_nonzero(above) > 1 and np.isclose(numbers[-1], above.sum(), rtol=1e-6, atol=0))
