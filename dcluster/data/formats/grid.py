"""From the cells of a text file or a sheet to a table with named columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dcluster.data.formats.cells import LOOK_AHEAD, CellRows, is_numeral, is_whole
from dcluster.data.formats.headings import are_row_names, is_header
from dcluster.data.formats.subheadings import count_subheadings
from dcluster.data.tables.columns import as_text, is_id_name, is_present, matches
from dcluster.data.tables.layout import Layout, Unsettled, setting
from dcluster.data.tables.table import Table
from dcluster.errors import InputError


@dataclass(frozen=True)
class Grid:
    """Columns of text from the first row of a table down. The cells of a blank line are null."""

    cells: pa.Table
    lines: np.ndarray
    """The number of each row in its file."""
    source: str
    unit: str
    """What a message calls those numbers: line or row."""
    titles: int
    """How many rows were skipped above it."""
    footers: Sequence[int] = ()
    """The numbers of the rows that were skipped below it."""

    def locate(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def take(self, rows: np.ndarray) -> "Grid":
        is_run = len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1  # which needs no copy
        cells = self.cells[rows[0] : rows[-1] + 1] if is_run else self.cells.take(rows)
        return replace(self, cells=cells, lines=self.lines[rows])


def text_columns(cells: pa.Array, width: int) -> pa.Table:
    """Cells that are given row after row as columns, which are named by their positions."""
    return pa.table({str(i): cells[i::width] for i in range(width)})


def as_table(grid: Grid, layout: Layout, usual: Layout, n_rows: int | None) -> Table:
    """The rows of data, under their names. `usual` and `n_rows` settle what `layout` and the cells do not."""
    grid = _trimmed(grid, layout)
    filled = _filled_rows(grid.cells)
    full = grid.take(filled)
    columns = (column.to_pylist() for column in full.cells[:LOOK_AHEAD].columns)
    head = [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]
    first = [*map(_name, head[0])]
    if layout.columns and len(layout.columns) != len(first):
        raise InputError(
            f"{grid.source} has {len(first)} columns, but `columns` names {len(layout.columns)}."
        )

    notes = [f"skipped {grid.titles} title row{'s' * (grid.titles > 1)} above the table"] * (grid.titles > 0)
    counts = (len(filled), len(grid.lines))
    if layout.header is not None:
        has_header = layout.header
    elif layout.columns:
        has_header = first == list(layout.columns)
    else:
        has_header = _has_header(full, head, usual, None if n_rows is None else n_rows in counts)
        if not has_header:
            notes.append("read the first line as data, and named the columns column1, column2, ...")
        elif any(map(is_numeral, first)):
            notes.append("read the first line, which has numbers, as column names")
    extra, is_data = int(bool(layout.units)), None if layout.units is None and has_header else True
    if has_header and (layout.units or len(filled) - 1 != n_rows):
        extra, is_data = count_subheadings(head, layout.units, usual.units)
    start = min(has_header + extra, len(filled))
    if is_data is False:
        raise Unsettled(
            f"{full.locate(start)} may hold data, or say more about the columns.",
            f"To skip it, give {setting('units', True)}. To keep it, give --no-units.",
        )
    notes += [
        f"skipped {full.locate(row)}, which holds units or headings" for row in range(has_header, start)
    ]

    top = filled[start - 1] + 1 if start else 0
    body, kept = grid.take(np.arange(top, len(grid.lines))), filled[start:] - top
    empty_rows, empty_row = layout.empty_rows, None
    if len(empty := np.setdiff1d(np.arange(len(body.lines)), kept, assume_unique=True)):
        if n_rows is not None:
            empty_rows = "keep" if len(body.lines) == n_rows else "skip"
        elif empty_rows is None and not _are_spacers(body.cells, kept, first[0]):
            empty_rows = usual.empty_rows
            empty_row = None if empty_rows else (int(empty[0]), body.locate(empty[0]))
        if empty_rows != "keep":
            notes.append(_skipped(len(empty), body.locate(empty[0])))
            body = body.take(kept)
    if grid.footers:
        place = f"{grid.source}, {grid.unit} {grid.footers[0]}"
        notes.append(f"skipped the totals or remarks below the data, from {place}")

    names = list(layout.columns) or [(has_header and n) or f"column{i + 1}" for i, n in enumerate(first)]
    ignored = {names[i]: "is unnamed and labels the rows" for i in _unnamed(first) if has_header}
    return Table(
        grid.source,
        pa.table(
            [column.fill_null("") if column.null_count else column for column in body.cells.columns], names
        ),
        _locator(grid.source, grid.unit, body.lines),
        tuple(notes),
        ignored=ignored,
        row_names=[*ignored][-1] if ignored else None,  # Each time that pandas saves, it adds one in front.
        may_start_with_units=is_data is None,
        layout=layout.but(header=has_header, units=bool(extra) or layout.units, empty_rows=empty_rows),
        usual=usual,
        empty_row=empty_row,
    )


def headings_of(table: Table, pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """`Writing.headings`, from each cell of the first row as it was read and as it is written."""
    names = {*table.names}
    return {name: written for cell, written in pairs if (name := _name(cell)) in names and written != name}


def _name(heading: str) -> str:
    return " ".join(heading.split())


def _locator(source: str, unit: str, lines: np.ndarray) -> Callable[[int], str]:
    """`Grid.locate` without the cells, which a table may outlive."""
    return lambda row: f"{source}, {unit} {lines[row]}"


def _trimmed(grid: Grid, layout: Layout) -> Grid:
    """The grid without the rows that `skip_footer` names, and without columns that hold nothing."""
    if (count := (layout.skip_footer or 0) - len(grid.footers)) > 0:
        if count >= len(filled := _filled_rows(grid.cells)):
            raise InputError(f"{grid.source} is empty above the skipped rows.")
        footers = (*grid.lines[filled[-count:]], *grid.footers)
        grid = replace(grid.take(np.arange(filled[-count - 1] + 1)), footers=footers)
    columns = enumerate(grid.cells.columns)
    used = [i for i, c in columns if layout.columns or c[0].as_py().strip() or matches(c, r"\S").any()]
    return replace(grid, cells=grid.cells.select(used or [0]))


def _filled_rows(cells: pa.Table) -> np.ndarray:
    """The rows that hold anything. In a single column, an empty cell in quotes counts as something."""
    if cells.num_columns == 1:
        return np.flatnonzero(is_present(cells.column(0)))
    is_filled = np.arange(len(cells)) == 0
    for column in cells.columns:
        is_filled |= matches(column, r"\S")
        if is_filled.all():
            break
    return np.flatnonzero(is_filled)


def _has_header(grid: Grid, head: CellRows, usual: Layout, has_full_count: bool | None) -> bool:
    found = is_header(head, grid.cells, has_full_count)
    if found is None and usual.header is None:
        shown = ", ".join(repr(cell[:40]) for cell in head[0][:4]) + ", ..." * (len(head[0]) > 4)
        raise Unsettled(
            f"{grid.locate(0)} may be column names or data: {shown}.",
            f"Give {setting('header', True)} or --no-header.",
        )
    return bool(usual.header if found is None else found)


def _are_spacers(cells: pa.Table, filled: np.ndarray, first_name: str) -> bool:
    """Whether empty rows are plainly no data: one follows every row, or the other rows all have names."""
    if len(filled) > 3 and (np.diff(filled) == 2).all():
        return True
    names = as_text(cells.column(0).take(filled[:LOOK_AHEAD])).to_pylist()
    if cells.num_columns == 1 or not are_row_names(names):
        return False
    numbers = [int(name) for name in names if is_whole(name)]  # which may be measurements
    return numbers == sorted(numbers) or not first_name or is_id_name(first_name)


def _skipped(count: int, first: str) -> str:
    if count == 1:
        return f"skipped 1 empty row, at {first}"
    return f"skipped {count:,} empty rows, the first at {first}"


def _unnamed(header: Sequence[str]) -> list[int]:
    """The positions of the columns that hold R's row names or pandas' index."""
    named = next((i for i, name in enumerate(header) if name), len(header))
    found = [i for i, name in enumerate(header) if i < named or re.fullmatch(r"Unnamed: 0(\.\d+)?", name)]
    return found if len(header) > 1 else []
