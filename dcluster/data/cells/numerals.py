"""Numbers as people write them: with a decimal comma, a mark between thousands, or a typographic minus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.tables.columns import NUMBER, as_numbers, is_present, is_text, matches, present_text
from dcluster.data.tables.layout import UNKNOWN, Unsettled, setting
from dcluster.data.tables.table import Table

_MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_UNUSUAL = rf"[\d{_MINUS}][,{_GAPS}]\d|{_MINUS}|^\s*[-+]?,\d|\.\d{{3}}\.\d{{3}}"
_MOST_CHOICES = 30  # in a question that takes several answers
_TELLING_CELLS = 5  # As many with three decimals, and none with fewer, cast doubt on the other columns' mark.
_FIRST_ROWS = 1_000


def pattern(mark: str) -> str:
    """A regular expression for a number with this decimal mark."""
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER[mark]}{_GAPS}]\d{{3}})+"
    fraction = r"\.\d*" if mark == "." else r",\d+"
    plain = rf"(\d+({fraction})?|[{mark}]\d+)([eE][-+]?\d+)?"
    return rf"^[-+{_MINUS}]?({plain}|{grouped}({fraction})?)$"


NUMERAL = f"{pattern('.')}|{pattern(',')}"
"""A number with either decimal mark."""


@dataclass(frozen=True)
class _Column:
    """Text that is mostly numbers, and which of its cells are numbers under each decimal mark."""

    name: str
    text: pa.ChunkedArray
    fits: dict[str, np.ndarray]

    def needing(self, mark: str) -> np.ndarray:
        return self.fits[mark] & ~self.fits[_OTHER[mark]]

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves."""
        return {
            mark for mark in _OTHER if self.needing(mark).any() and (mark == "." or not self.may_be_lists)
        }

    @cached_property
    def may_be_lists(self) -> bool:
        """Whether each cell with a comma may be two choices from one short list, as 1,2 and 3,1 are."""
        cells = self.text.filter(matches(self.text, ",")).unique()
        if not len(cells) or not matches(cells, r"^(0|[1-9]\d?),[1-9]\d?$").all():
            return False
        first, second = np.array([cell.split(",") for cell in cells.to_pylist()], int).T
        are_halves = (second == 5).all()
        return bool(
            0 < first.max() <= second.max() <= _MOST_CHOICES and (first != second).all() and not are_halves
        )

    def may_have_thousands(self, mark: str, fewest: int = 1) -> bool:
        """Whether whole numbers stand beside 1.450, which keeps its zero, or tower above 1.547.

        It takes `fewest` different cells with the `mark`.
        """
        cells = self.text.unique()
        wholes = cells.filter(matches(cells, r"^[-+]?[1-9]\d{0,2}$"))
        marked = cells.filter(matches(cells, rf"^[-+]?\d+[{mark}]\d{{3}}$"))
        if not len(wholes) or len(marked) < fewest:
            return False
        whole, fraction = (
            pc.max(pc.abs(pc.replace_substring(each, ",", ".").cast(pa.float64()))).as_py()
            for each in (wholes, marked)
        )
        return bool(matches(marked, "0$").any() or whole > 2 * fraction)

    def cell(self, table: Table, among: np.ndarray) -> str:
        return table.cell(self.name, self.text, among)


def respell(table: Table, names: Sequence[str], decimal: str | None) -> Table:
    """The table with the numbers in the named columns written plainly, as in -1234.5.

    1,234 and 1.234 can be read in two ways. `decimal` decides, or else the column, the other columns, or the
    table's usual layout, in that order. The table's own layout records the mark.
    """
    texts = {name: column for name in names if is_text((column := table.column(name)).type)}
    is_plain = decimal != "," and not any(matches(column, _UNUSUAL).any() for column in texts.values())
    if is_plain and decimal:
        return _with_mark(table, decimal)
    pointed = {name for name, column in texts.items() if is_plain and _proves_point(column)}  # to save time
    mark_pattern = r"\." if is_plain else rf"\.|{_UNUSUAL}"
    marked = [name for name in texts if name not in pointed and matches(texts[name], mark_pattern).any()]
    columns = [found for name in marked if (found := _mostly_numbers(name, texts[name]))]
    # A sheet's typed numbers come with a point, which says nothing of how people typed its text.
    proven = {mark for column in columns for mark in column.marks} | ({"."} if pointed else set())
    proven -= {"."} if _is_sheet(table) else set()
    cells, notes = dict(zip(table.names, table.data.columns, strict=True)), []
    numerals = {}
    for column in columns:
        mark = _decimal_mark(table, column, decimal, proven)
        changed = column.fits[mark] & matches(column.text, f"[,{_OTHER[mark]}{_GAPS}{_MINUS}]")
        if changed.any():
            plain, numerals[column.name] = column.text, _replacements(column.text.filter(changed), mark)
            for old, new in numerals[column.name].items():
                plain = pc.replace_substring(plain, old, new)
            cells[column.name] = pc.if_else(changed, plain, column.text)
            row = int(np.argmax(changed))
            notes.append((mark, f"{column.text[row].as_py()!r} in {column.name!r} as {plain[row].as_py()}"))
    examples = dict(reversed(notes))
    said = (f"read numbers with a decimal {_NAMES[mark]}, such as {each}" for mark, each in examples.items())
    table = _with_mark(table, decimal or ("," if "," in examples else "." if "." in proven else None))
    if not notes:
        return table
    return replace(table, data=pa.table(cells), notes=(*table.notes, *said)).written(numerals=numerals)


def _replacements(cells: pa.ChunkedArray, mark: str) -> dict[str, str]:
    """What makes plain numbers of those cells, if it is replaced in order."""
    wanted = dict.fromkeys(_OTHER[mark] + _GAPS, "") | {mark: ".", _MINUS: "-"}
    return {old: new for old, new in wanted.items() if old != new and matches(cells, f"[{old}]").any()}


def _with_mark(table: Table, mark: str | None) -> Table:
    return replace(table, layout=table.layout.but(decimal=mark)) if table.layout and mark else table


def _is_sheet(table: Table) -> bool:
    return bool(table.layout and table.layout.sheet)


def _proves_point(column: pa.ChunkedArray) -> bool:
    """Whether the first rows are plain numbers, one of which can have only a decimal point."""
    top = column[:_FIRST_ROWS]
    return bool(matches(top, r"^-?0\.|\.(\d\d?|\d{4,})$").any()) and as_numbers(top) is not None


def _mostly_numbers(name: str, column: pa.ChunkedArray) -> _Column | None:
    text = present_text(column)
    fits = {mark: matches(text, pattern(mark)) for mark in _OTHER}
    return _Column(name, text, fits) if 2 * (fits["."] | fits[","]).sum() >= is_present(text).sum() else None


def _decimal_mark(table: Table, column: _Column, given: str | None, proven: set[str]) -> str:
    """The decimal mark of a column. Raises `Unsettled` if a cell does not fit it, or nothing decides."""
    commas, points = column.needing(","), column.needing(".")
    if not (given or commas.any() or points.any()):
        return _mark_of_file(table, column, proven)
    if _is_sheet(table):  # Typed numbers go with either mark.
        points = points & ~matches(column.text, NUMBER)
        if not (given or commas.any() or points.any()):
            return _mark_of_file(table, column, proven) if matches(column.text, ",").any() else "."
    mark = given or ("," if commas.sum() > points.sum() else ".")
    if not commas.any() and 2 * points.sum() > matches(column.text, "[.,]").sum():
        return "."  # A file with decimal commas may have columns that a program wrote.
    if (odd := points if mark == "," else commas).any():
        raise Unsettled(
            f"{column.cell(table, odd)} does not fit the decimal {_NAMES[mark]} "
            f"{'that was asked for' if given else 'of the other rows'}.",
            f"Correct it, or if the column holds categories give {setting('nominal', column.name)}.",
        )
    is_alone = "," not in proven or ("." in proven and (table.layout or UNKNOWN).separator != ";")
    if mark == "," and is_alone and "," not in (given, table.usual.decimal):
        raise Unsettled(
            f"{column.cell(table, commas)} may be a number with a decimal comma, or a list.",
            f"For a number, give {setting('decimal', ',')}. For a list, give --nominal {column.name!r}.",
        )
    return mark


def _mark_of_file(table: Table, column: _Column, proven: set[str]) -> str:
    """The decimal mark of a column in which no cell proves one."""
    if len(proven) == 1 and not column.may_have_thousands(next(iter(proven)), _TELLING_CELLS):
        return next(iter(proven))
    separator, usual = (table.layout or UNKNOWN).separator, table.usual
    is_alike = separator == usual.separator or (separator != "," and None in (separator, usual.separator))
    if usual.decimal and is_alike:
        return usual.decimal
    # Programs write three decimals after a point. Spreadsheets that use semicolons write thousands there.
    is_doubted = separator == ";" or _is_sheet(table) or (usual.decimal == "," and separator != ",")
    marks = "[.,]" if proven or is_doubted or column.may_have_thousands(".") else ","
    if (unclear := column.fits["."] & column.fits[","] & matches(column.text, marks)).any():
        raise Unsettled(
            f"{column.cell(table, unclear)} may have decimals or thousands.",
            f"Name the decimal mark: {setting('decimal', ',')} or --decimal '.'.",
        )
    return "."
