"""Excel workbooks. A sheet is read as the text file that it would be saved as, but with every digit."""

import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from dcluster.data.formats.cells import LOOK_AHEAD
from dcluster.data.formats.grid import Grid, as_table, headings_of, text_columns
from dcluster.data.formats.titles import count_titles
from dcluster.data.tables.columns import match_column
from dcluster.data.tables.layout import UNKNOWN, Layout, Unsettled, setting
from dcluster.data.tables.limits import check_bytes, check_shape
from dcluster.data.tables.table import Table
from dcluster.errors import InputError, suggest

_STRICT = b"http://purl.oclc.org/ooxml/"
_USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"


def parse(
    content: bytes, source: str, layout: Layout, *, usual: Layout = UNKNOWN, n_rows: int | None = None
) -> Table:
    """The table on the sheet that `layout` names, or on the only one in use."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise InputError(
            f"{source} is an Excel workbook. Install the openpyxl package, which is dcluster's extra "
            "'excel', or save the sheet as CSV."
        ) from None
    content, has_merged_cells = _prepared(content, source)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        # Only the mode that holds the whole workbook in memory knows merged cells.
        with closing(
            load_workbook(io.BytesIO(content), read_only=not has_merged_cells, data_only=True)
        ) as book:
            sheet, notes = _sheet(book, layout.sheet, usual.sheet, source)
            rows, padded, width = {}, {}, 0
            for number, row, with_spaces in _rows(sheet):
                if number > (layout.skip_rows or 0):
                    if with_spaces:
                        padded[number] = with_spaces
                    rows[number], width = row, max(width, len(row))
                    check_shape(source, len(rows), width)
    if not rows:
        raise InputError(f"{source} is empty.")
    rows = {number: cells + [""] * (width - len(cells)) for number, cells in rows.items()}
    is_column = sum(map(any, zip(*rows.values(), strict=True))) == 1
    ranges = [each for each in sheet.merged_cells.ranges if each.min_col <= width] if has_merged_cells else []
    _fill(rows, ranges, across=False, add_rows=is_column)
    numbers = sorted(rows)
    head = [rows[number] for number in numbers[:LOOK_AHEAD]]
    titles = count_titles(head, numbers, source) if layout.skip_rows is None else 0
    top = numbers[titles]
    _fill(rows, [each for each in ranges if each.min_row > top], across=True)
    merged = {number for each in ranges for number in range(each.min_row, each.max_row + 1)}
    numbers = [number for number in range(top, numbers[-1] + 1) if number in rows or number not in merged]
    check_shape(source, len(numbers), width)
    empty: list[Any] = [None] * width
    cells = pa.array([cell for number in numbers for cell in rows.get(number, empty)], pa.string())
    found = layout.but(
        sheet=sheet.title,
        skip_rows=top - 1 if titles else layout.skip_rows,
        separator=None,
        quotes=None,
        encoding=None,
    )
    grid = Grid(text_columns(cells, width), np.array(numbers), source, "row", titles)
    table = as_table(grid, found, usual, n_rows)
    is_padded = max(padded, default=0) >= top + bool(table.layout and table.layout.header)
    headings = headings_of(table, ((cell, cell) for cell in [*rows[top], *padded.get(top, ())]))
    return replace(table, notes=(*notes, *table.notes)).written(is_padded=is_padded, headings=headings)


def _prepared(content: bytes, source: str) -> tuple[bytes, bool]:
    """The workbook with the namespaces that openpyxl knows, not the Strict ones, and if it merges cells."""
    usual, has_merged_cells = io.BytesIO(), False
    with zipfile.ZipFile(io.BytesIO(content)) as given, zipfile.ZipFile(usual, "w") as copy:
        check_bytes(source, sum(member.file_size for member in given.infolist()))
        is_strict = _STRICT in given.read("xl/workbook.xml")
        for name in given.namelist():
            part = given.read(name)
            has_merged_cells |= b"mergeCell " in part
            if is_strict:
                copy.writestr(name, re.sub(re.escape(_STRICT) + rb"(\w+)/", _USUAL, part))
    return usual.getvalue() if is_strict else content, has_merged_cells


def _fill(rows: dict[int, list[str]], ranges: list[Any], *, across: bool, add_rows: bool = False) -> None:
    """Copy the value of each merged range down, or across. A remark that fills a row stays one cell."""
    for each in ranges:
        first, start = rows.get(each.min_row, []), each.min_col - 1
        for number in range(each.min_row, each.max_row + 1) if first else ():
            cells = rows.setdefault(number, [""] * len(first)) if add_rows else rows.get(number, [])
            if cells and (not across or sum(map(bool, cells)) > 1):
                stop = min(each.max_col, len(cells)) if across else start + 1
                cells[start:stop] = [first[start]] * (stop - start)


def _sheet(book: Any, wanted: str | None, usual: str | None, source: str) -> tuple[Any, list[str]]:
    """The sheet to read, and a note if it is the `usual` one among several."""
    names = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        if (name := match_column(wanted, names)) is None:
            raise InputError(f"{source} has no sheet {wanted!r}. {suggest(wanted, names)}")
        return book[name], []
    used = [name for name in names if book[name].sheet_state == "visible" and any(_rows(book[name]))]
    if len(used) > 1:
        if usual and (name := match_column(usual, used)):
            return book[name], [f"read the sheet {name!r}, as for the data"]
        raise Unsettled(
            f"{source} has the sheets {', '.join(map(repr, used))}.",
            f"Choose one, as with {setting('sheet', used[0])}.",
        )
    return book[(used or names)[0]], []


def _rows(sheet: Any) -> Iterator[tuple[int, list[str], list[str]]]:
    """The rows that hold anything, each with its number and its cells that had spaces around them."""
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # Some programs record them wrongly, which would cut the table short.
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells, [c.value for c in row if type(c.value) is str and c.value != c.value.strip()]


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    text = unicodedata.normalize("NFC", str(cell.value).strip())
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))  # an id that is shown as 007
    if type(cell.value) is float and re.fullmatch(r"-?\d+\.\d{3}", text):
        return f"{text}0"  # so that 1.234 cannot pass for thousands
    return text
