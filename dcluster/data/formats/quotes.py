"""Telling a cell of several lines from rows that two stray quotes have joined."""

import csv

import numpy as np

from dcluster.data.formats.cells import CellRows, is_numeral, is_numeric, is_word
from dcluster.data.formats.lines import Text
from dcluster.data.tables.layout import Unsettled, setting

_MOST_CHECKED = 1_000


def refuse_joined_rows(text: Text, spans: np.ndarray, head: CellRows, width: int) -> None:
    """Raise `Unsettled` if most rows of several lines could be a row to a line.

    `spans` has the first and last line of each row, and `head` the first rows below any header.
    """
    long = spans[spans[:, 1] > spans[:, 0]][:_MOST_CHECKED]
    if not len(long):
        return
    lines = [*text._replace(skipped=0).lines()]
    columns = zip(*(row for row in head if len(row) == width), strict=True)
    numeric = [i for i, column in enumerate(columns) if is_numeric(column)]
    malformed = [(a, b) for a, b in long if _is_malformed(text, lines[a - 1 : b])]
    like_rows = [(a, b) for a, b in long if _are_rows(text, lines[a - 1 : b], width, numeric)]
    if malformed or 2 * len(like_rows) > len(long):
        start, end = (malformed or like_rows)[0]
        raise Unsettled(
            f"{text.source}, lines {start} to {end}: quotes join them into one row, but they may be several.",
            f"If the quotes are part of the text, give {setting('quotes', False)}. "
            "If they enclose one cell, give --quotes.",
        )


def _is_malformed(text: Text, lines: list[str]) -> bool:
    """Whether a closing quote stands within a cell, where no program puts one."""
    try:
        list(text.reader(lines, strict=True))
    except csv.Error:
        return True
    return False


def _are_rows(text: Text, lines: list[str], width: int, numeric: list[int]) -> bool:
    """Whether each line has a row's cells, with numbers in the `numeric` columns."""
    if width == 1:  # Any line is as good as a row, so it depends on whether the file is CSV.
        return text.separator != ","
    rows = [row for row in text._replace(has_quotes=False).reader(lines) if row]
    if any(len(row) != width for row in rows):
        return False
    if not numeric:  # In prose, a space or the line's end follows a comma.
        return not any(f"{text.separator}{after}" in line for line in lines for after in " \n")
    cells = [[row[i].strip('" ') for i in numeric] for row in rows]
    return all(any(map(is_numeral, row)) and not any(map(is_word, row)) for row in cells)
