"""A column of dates as a feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dcluster.data.dates import read_days
from dcluster.data.layout import setting
from dcluster.data.notes import Action, Note, left_out
from dcluster.data.table import Table
from dcluster.preprocess.blocks import BlockKind
from dcluster.preprocess.columns import Fitted


@dataclass(frozen=True)
class Date:
    """A column of dates or timestamps, as days since 1970. A gap gets the median of the fitted rows.

    Attributes:
        day_first: Whether 01/02/2020 is in February; None if the fitted rows had no date of that form.
    """

    kind: ClassVar[BlockKind] = "numeric"
    name: str
    median: float
    day_first: bool | None

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        """The column `name` of any table as (rows, 1), and a note if it had gaps."""
        return self.fill(read_days(table, name, self.day_first)[0])

    def fill(self, days: np.ndarray) -> tuple[np.ndarray, list[Note]]:
        missing, median = np.isnan(days), np.datetime64(int(self.median // 1), "D")
        text = f"filled {missing.sum():,} missing values of {self.name!r} with its median, {median}"
        notes = [Note(text, Action.FILLED, self.name, missing.sum())] if missing.any() else []
        return np.where(missing, self.median, days)[:, None], notes


def dates_left_out(name: str) -> Note:
    return left_out(name, f"holds dates; to use them, give {setting('numeric', name)}")


def fit_dates(table: Table, name: str) -> Fitted:
    """The transformer of a column that `holds_dates`."""
    days, day_first = read_days(table, name)
    column = Date(name, float(np.nanmedian(days)), day_first)
    values, notes = column.fill(days)
    order = {None: "", True: ", day first,", False: ", month first,"}[day_first]
    said = Note(f"encoded the dates of {name!r}{order} as days since 1970", Action.ENCODED)
    return Fitted(column, values, [said, *notes], filled=np.flatnonzero(np.isnan(days)))
