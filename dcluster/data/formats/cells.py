"""What a cell looks like, for working out a layout before any column has a type."""

import re
from collections.abc import Sequence

from dcluster.data.cells.numerals import NUMERAL
from dcluster.data.tables.columns import MISSING, NUMBER

LOOK_AHEAD = 60
"""The number of rows from which the layout is worked out."""

CellRows = Sequence[Sequence[str]]

_IS_NUMBER = re.compile(f"{NUMBER}|{NUMERAL}").match


def is_numeral(cell: str) -> bool:
    return bool(_IS_NUMBER(cell))


def is_whole(cell: str) -> bool:
    return cell.lstrip("+-").isdecimal()


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_numeral(cell)


def is_phrase(cell: str) -> bool:
    """Whether a cell is a question or has at least three words."""
    return len(cell.split()) > 2 or (len(cell) > 1 and cell.endswith("?"))


def is_numeric(column: Sequence[str]) -> bool:
    return sum(map(is_numeral, column)) > sum(map(is_word, column))


def is_categorical(column: Sequence[str]) -> bool:
    """Whether a column's values occur twice each, on average."""
    return 0 < 2 * len(set(column)) <= len(column) + 1 and len(column) > 1


def shape(cell: str) -> str:
    """What P1 and P22 have in common."""
    return re.sub(r"\d+", "0", cell)
