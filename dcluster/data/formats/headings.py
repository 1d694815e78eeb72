"""The top of a text file or a sheet: which rows are titles, and whether one names the columns."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.columns import MISSING, NUMBER, as_text, matches
from dcluster.data.layout import Layout, Unsettled, setting
from dcluster.data.numerals import NUMERAL
from dcluster.data.table import Table
from dcluster.errors import InputError

LOOK_AHEAD = 60
"""The number of rows from which the layout is worked out."""

Rows = Sequence[Sequence[str]]

_IS_NUMBER = re.compile(f"{NUMBER}|{NUMERAL}").match
_UNITS = (
    "[kmcdnuµμhMG]?(m|g|l|s|t|v|w|wh|j|n|a|hz|pa|bar|mol|cal|b|ohm)[23]?|c|f|k|h|d|y|hr|min|sec|yr|deg|degc|rad|"
    "in|ft|mi|ha|lb|oz|gal|mph|mpg|hp|rpm|bpm|psi|mmhg|db|ppm|ppb|pct|px|pc|pt|eur|usd|gbp|chf|jpy|cny|inr|"
    "second|minute|hour|day|week|month|year|jahre|tage|degree|celsius|kelvin|fahrenheit|percent|inch|inche|feet|"
    "mile|pound|dollar|euro|(kilo|centi|milli)?(gram|met(er|re)|lit(er|re))|count|number|point|score|unit|piece|"
    "[km]?(sv|bq|gy|eq|iu|u|ev|ah|va|nm|lx|lm)|ntu|cfu|psu|atm|torr|knot|kn|lux|acre|ton|tonne|yd|fps|bp|byte"
)
_NO_VALUE = r"n[/.]|[(\[]?(n[/.][ad]|[<>≤≥]|(null|none|nan?|missing|unknown|blank|empty|not)\b)"
_IS_UNIT = re.compile(
    rf"(?i)(?!{_NO_VALUE})((in )?({_UNITS})s?\.?([/ *·].+)?|[(\[].+[)\]]|.*[%‰°²³^$€£¥].*|1/.+)"
).fullmatch


def is_numeral(cell: str) -> bool:
    return bool(_IS_NUMBER(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_numeral(cell)


def count_titles(rows: Rows, source: str) -> int:
    """How many of the first rows stand above the table. Their cells are stripped, and none is empty."""
    filled = [sum(map(bool, row)) for row in rows]
    # An unnamed first column leaves the header one cell short.
    full = [count + (not row[0] and all(row[1:])) for row, count in zip(rows, filled, strict=True)]
    width = max(filled)
    top = next(i for i, count in enumerate(full) if count >= width)
    below = rows[top + 1 :]
    if top and below and not any(map(is_numeral, rows[top])):
        names = [(cell, [row[i] for row in below if i < len(row)]) for i, cell in enumerate(rows[top])]
        if any(is_word(cell) and _is_numeric(column) for cell, column in names):
            return top
        if max(filled[:top]) <= 2 and not any(cell in column for cell, column in names if cell):
            if _may_name_columns(rows[top - 1], below):
                raise Unsettled(
                    f"{source}: the columns may be named by the row of {rows[top - 1][0]!r}, or by the next.",
                    "Name every column, or give the lines above the names as --skip-rows.",
                )
            return top
    lone = (count == 1 and is_word("".join(row)) for row, count in zip(rows, filled, strict=True))
    top = next(i for i, is_title in enumerate(lone) if not is_title) if width > 2 else 0
    return top - bool(top and _belongs_above(rows[top - 1], rows[top]))


def _may_name_columns(row: Sequence[str], below: Rows) -> bool:
    """Whether a short row has plain words above all columns but those that are mostly empty."""
    is_busy = [2 * sum(map(bool, column)) > len(below) for column in zip_longest(*below)]
    is_named = [bool(cell) and not re.search(r"[\d:]", cell) for cell in row]
    return sum(is_named) > 1 and len(row) == len(is_busy) and is_named == is_busy


def _belongs_above(lone: Sequence[str], row: Sequence[str]) -> bool:
    """Whether a lone word above a row of data is a name like that row's, or follows unnamed row names."""
    is_name = bool(lone[0]) and _shape(lone[0]) == _shape(row[0])
    return len(lone) == len(row) and any(map(is_numeral, row)) and (is_name or bool(lone[-1]))


def as_table(
    cells: pa.Table,
    source: str,
    locate: Callable[[int], str],
    layout: Layout,
    titles: int,
    n_rows: int | None,
    notes: Sequence[str],
) -> Table:
    """The table in columns of text, whose first row may be a header. `n_rows`, if known, helps to tell."""
    notes = [*[f"skipped {titles} title row{'s' * (titles > 1)} above the table"] * (titles > 0), *notes]
    if not layout.columns:
        used = [i for i, c in enumerate(cells.columns) if c[0].as_py().strip() or matches(c, r"\S").any()]
        cells = cells.select(used)
    head = [[cell.strip() for cell in column.to_pylist()] for column in cells[:LOOK_AHEAD].columns]
    first = [" ".join(column[0].split()) for column in head]
    if layout.columns and len(layout.columns) != len(first):
        raise InputError(f"{source} has {len(first)} columns, but `columns` names {len(layout.columns)}.")

    if layout.header is not None:
        has_header = layout.header
    elif layout.columns:
        has_header = first == list(layout.columns)
    else:
        has_header = _is_header(cells, head, locate, n_rows)
        if not has_header:
            notes.append("read the first line as data, and named the columns column1, column2, ...")
        elif any(map(is_numeral, first)):
            notes.append("read the first line, which has numbers, as column names")
    start = int(has_header)
    may_be_units = layout.units is None and has_header and len(cells) - 1 != n_rows and _lacks_values(head)
    if (layout.units and len(cells) > start) or (may_be_units and _are_units(head)):
        notes.append(f"skipped {locate(start)}, which holds units")
        start, may_be_units = start + 1, False

    names = list(layout.columns) or [(has_header and n) or f"column{i + 1}" for i, n in enumerate(first)]
    unnamed = r"Unnamed: 0(\.\d+)?"
    ignored = {
        names[i]: "is unnamed and labels the rows"
        for i, name in enumerate(first)
        if has_header and len(first) > 1 and (re.fullmatch(unnamed, name) or not any(first[: i + 1]))
    }
    data = cells[start:].rename_columns(names)
    row_names = [*ignored][-1] if ignored else None  # Each time that pandas saves, it adds one in front.
    table = Table(
        source, data, lambda row: locate(row + start), tuple(notes), None, ignored, row_names, may_be_units
    )
    return table if len(table) == n_rows or len(names) == 1 else _without_empty_rows(table)


def _is_numeric(column: Sequence[str]) -> bool:
    return sum(map(is_numeral, column)) > sum(map(is_word, column))


def _is_header(cells: pa.Table, head: Rows, locate: Callable[[int], str], n_rows: int | None) -> bool:
    first = [column[0] for column in head]
    words = [i for i, cell in enumerate(first) if is_word(cell)]
    if any(_is_numeric(head[i][1:]) for i in words):
        return True
    numbers = [cell for cell in first if is_numeral(cell)]
    new = [i for i in words if pc.index(as_text(cells.column(i)[1:]), first[i]).as_py() < 0]
    unlike = [i for i in new if _shape(first[i]) not in map(_shape, head[i][1:])]  # unlike P1 above P2
    if not numbers and (new if all(first) else unlike):
        return True
    if n_rows is not None:
        return len(cells) != n_rows
    numbered = first[first[0] == "" :]  # pandas names columns 0, 1, ... after an unnamed index
    if numbered == [str(i) for i in range(len(numbered))]:
        return True
    if not unlike:
        return False
    if _is_scale(numbers) or any(0 < 2 * len(set(head[i][1:])) < len(head[i]) for i in unlike):
        return True
    raise Unsettled(
        f"{locate(0)} has both {first[unlike[0]]!r} and {numbers[0]!r}, so it may be column names or data.",
        f"Give {setting('header', True)} or --no-header.",
    )


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _is_scale(numbers: Sequence[str]) -> bool:
    """Whether whole numbers rise in equal steps, as years and wavelengths do."""
    if len(numbers) < 3 or not all(number.isdecimal() for number in numbers):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(numbers)}
    return len(steps) == 1 and steps.pop() > 0


def _lacks_values(head: Rows) -> bool:
    """Whether the row below the header has no number, nor any word of the rows below it."""
    return len(head[0]) > 3 and not any(is_numeral(c[1]) or (c[1] and c[1] in c[2:]) for c in head)


def _are_units(head: Rows) -> bool:
    """Whether that row plainly has units above the columns of numbers.

    Units that are not known by name differ from each other, as words for a missing value do not, and their
    row lacks the name or class that the other rows have.
    """
    words = [column[1] for column in head if is_word(column[1]) and _is_numeric(column[2:])]
    said = [word for word in words if word.strip("-")]
    names = [column[1] for column in head if all(map(is_word, column[2:]))]
    is_blank = not any(column[1].strip("-") for column in head)
    is_nameless = bool(names) and not any(name.strip("-") for name in names) and len({*said}) > 1
    are_known = 2 * sum(bool(_IS_UNIT(word)) for word in said) >= len(said) > 0
    return len(words) > 1 and (is_blank or is_nameless or are_known)


def _without_empty_rows(table: Table) -> Table:
    """Spreadsheets write an empty row as nothing but separators."""
    filled = np.zeros(len(table), dtype=bool)
    for column in table.data.columns:
        filled |= matches(column, r"\S")
        if filled.all():
            return table
    return table.keep(filled, _skipped(int((~filled).sum()), table.locate(int(np.argmin(filled)))))


def gaps(spans: np.ndarray, place: str) -> list[str]:
    """A note on the lines between the rows of a single column, each of which may be a missing value.

    `spans` has the first and last line of each row, and `place` goes before a line's number.
    """
    empty = spans[1:, 0] - spans[:-1, 1] - 1
    return [_skipped(empty.sum(), f"{place} {spans[np.argmax(empty > 0), 1] + 1}")] if empty.any() else []


def _skipped(count: int, first: str) -> str:
    rows = "1 empty row, at" if count == 1 else f"{count:,} empty rows, the first at"
    return f"skipped {rows} {first}; to keep a row of missing values, write NA in it"


def text_columns(cells: pa.Array, width: int) -> pa.Table:
    """Cells that are given row after row as columns, which are named by their positions."""
    return pa.table({str(i): cells[i::width] for i in range(width)})
