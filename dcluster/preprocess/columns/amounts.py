"""Columns that are no numbers but make one feature: dates, durations, times, and ordered categories."""

from dataclasses import dataclass

import numpy as np

from dcluster.data.cells.amounts import Unit, read_amounts
from dcluster.data.cells.dates import read_days
from dcluster.data.cells.missing import declaring
from dcluster.data.tables.columns import is_present, present_text
from dcluster.data.tables.layout import setting
from dcluster.data.tables.notes import Action, Note, left_out
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.preprocess.columns.columns import Fitted, Scalar, category_codes, readable

_ENCODINGS = {
    "duration": "durations as seconds",
    "time": "times as seconds",
    "interval": "intervals as midpoints",
}


@dataclass(frozen=True)
class Date(Scalar):
    """A column of dates, timestamps or periods, as days since 1970.

    Attributes:
        day_first: Whether 01/02/2020 is in February; None if the fitted rows had no date of that form.
    """

    day_first: bool | None

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        return read_days(table, name, self.day_first)[0][:, None], []


@dataclass(frozen=True)
class Amount(Scalar):
    """A column of durations or times of day as seconds, or of intervals as their midpoints."""

    unit: Unit

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        return read_amounts(table, name, self.unit)[:, None], []


@dataclass(frozen=True)
class Ordinal(Scalar):
    """A column of ordered categories, as their positions among the `levels`."""

    levels: tuple[str, ...]

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        column = readable(table, name, "nominal")
        codes = category_codes(column, self.levels)
        if (is_new := (codes < 0) & is_present(text := present_text(column))).any():
            row = int(np.argmax(is_new))
            raise InputError(
                f"{table.locate(row)}: {text[row].as_py()!r} is none of the ordered categories of {name!r}. "
                f"Correct it, or give {declaring(text[row].as_py())}."
            )
        return np.where(codes < 0, np.nan, codes)[:, None], []


def dates_left_out(name: str) -> Note:
    return left_out(name, f"holds dates; to use them, give {setting('numeric', name)}")


def fit_dates(table: Table, name: str) -> Fitted:
    """The transformer of a column that `holds_dates`."""
    days, day_first = read_days(table, name)
    order = {None: "", True: ", day first,", False: ", month first,"}[day_first]
    said = Note(f"encoded the dates of {name!r}{order} as days since 1970", Action.ENCODED)
    return Fitted(Date(name, float(np.nanmedian(days)), day_first), days[:, None], [said])


def fit_amounts(table: Table, name: str, unit: Unit) -> Fitted:
    amounts = read_amounts(table, name, unit)
    said = Note(f"encoded {name!r} with its {_ENCODINGS[unit]}", Action.ENCODED)
    return Fitted(Amount(name, float(np.nanmedian(amounts)), unit), amounts[:, None], [said])


def fit_ordinal(table: Table, name: str, order: list[str]) -> Fitted:
    ranks = Ordinal(name, np.nan, (*order,)).transform(table, name)[0]
    said = Note(f"encoded ordered {name!r} as ranks, from {order[0]!r} to {order[-1]!r}", Action.ENCODED)
    return Fitted(Ordinal(name, float(np.nanmedian(ranks).round()), (*order,)), ranks, [said])
