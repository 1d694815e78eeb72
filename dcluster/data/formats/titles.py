"""The rows above a table: titles, export details and the names of groups of columns."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from dcluster.data.formats.cells import CellRows, is_numeral, is_numeric, is_phrase, is_word, shape
from dcluster.data.formats.headings import is_series_above
from dcluster.data.tables.layout import Unsettled, setting


def count_titles(rows: CellRows, lines: Sequence[int], source: str) -> int:
    """How many of the first rows stand above the table. Raises `Unsettled` if one may belong to it.

    The rows' cells are stripped, and none of the rows is empty. `lines` has the number of each.
    """
    filled = [sum(map(bool, row)) for row in rows]
    # An unnamed first column leaves the header one cell short.
    full = [count + (not row[0] and all(row[1:])) for row, count in zip(rows, filled, strict=True)]
    width = max(filled)
    top = next(i for i, count in enumerate(full) if count >= width)
    below = rows[top + 1 :]
    if _has_codes_below(rows[top], below):
        return top + 1
    if top and below and not any(map(is_numeral, rows[top])):
        names = [(cell, [row[i] for row in below if i < len(row)]) for i, cell in enumerate(rows[top])]
        if any(is_word(cell) and is_numeric(column) for cell, column in names):
            return top
        if max(filled[:top]) <= 2 and not any(cell in column for cell, column in names if cell):
            if _may_name_columns(rows[top - 1], below):
                raise Unsettled(
                    f"{source}: the columns may be named by the row of {rows[top - 1][0]!r}, or by the next.",
                    _choice(lines, top),
                )
            return top
    lone = (count == 1 and is_word("".join(row)) for row, count in zip(rows, filled, strict=True))
    top = next(i for i, is_title in enumerate(lone) if not is_title) if width > 2 else 0
    if not top or len(title := rows[top - 1]) != len(rows[top]) or not _is_data(rows[top], rows[top + 1 :]):
        return top
    if title[-1] or (title[0] and shape(title[0]) == shape(rows[top][0])):  # a last name, or P9 above P1
        return top - 1
    if title[0] and is_word(rows[top][0]):
        raise Unsettled(
            f"{source}: {title[0]!r} may be a title, or the name of a row without values.",
            _choice(lines, top),
        )
    return top


def _choice(lines: Sequence[int], top: int) -> str:
    return (
        f"If the table starts with that row, give {setting('skip_rows', lines[top - 1] - 1)}. "
        f"If it starts below, give --skip-rows {lines[top] - 1}."
    )


def _is_data(row: Sequence[str], below: CellRows) -> bool:
    """Whether a row has numbers, and they are no series of years or the like."""
    return any(map(is_numeral, row)) and not (len(row) > 2 and row[0] and is_series_above([row, *below]))


def _has_codes_below(row: Sequence[str], below: CellRows) -> bool:
    """Whether a survey's questions stand above their short names, such as Q1, and those above numbers."""
    if len(below) < 2 or len({len(row), len({*below[0]}), *map(len, below)}) > 1:
        return False
    asked = [(cell, code) for cell, code, *column in zip(row, *below, strict=True) if is_numeric(column)]
    short = [code for cell, code in asked if is_phrase(cell) and re.fullmatch(r"[A-Za-z]+_?\d\w*", code)]
    return all(map(is_word, below[0])) and len(short) > max(1, len(asked) / 2)


def _may_name_columns(row: Sequence[str], below: CellRows) -> bool:
    """Whether a short row has plain words above all columns but those that are mostly empty."""
    is_busy = [2 * sum(map(bool, column)) > len(below) for column in zip_longest(*below)]
    is_named = [bool(cell) and not re.search(r"[\d:]", cell) for cell in row]
    return sum(is_named) > 1 and len(row) == len(is_busy) and is_named == is_busy
