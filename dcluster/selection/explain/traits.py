"""A table's columns in their own units, and how each cluster differs from the other rows in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import rankdata

from dcluster.data.tables.columns import has_cells
from dcluster.preprocess.columns.amounts import Amount, Date, Ordinal
from dcluster.preprocess.columns.blocks import located
from dcluster.preprocess.columns.columns import Nominal
from dcluster.selection.explain.records import Records
from dcluster.selection.explain.sql import Cells

MISSING = "(missing)"


class Trait(NamedTuple):
    """A column's median, or the share of one of its categories, in one cluster and in all rows.

    `effect` runs from -1 to 1. For numbers it is the chance that a row of the cluster is above another row,
    less the chance that it is below. For a category it is its share in the cluster less that elsewhere.
    """

    column: str
    category: str | None
    value: float
    overall: float
    effect: float
    text: str
    overall_text: str
    unit: str | None = None

    @property
    def label(self) -> str:
        return self.column if self.category is None else f"{self.column}: {self.category}"

    @property
    def entry(self) -> tuple[str, object]:
        """The trait's heading and value in a table with a row for each cluster."""
        if self.category is not None:
            return f"% {self.column}={self.category}", 100 * self.value
        heading = f"median {self.column}"
        if self.unit == "date":
            return heading, pd.to_datetime(self.value, unit="D")
        if self.unit in ("duration", "time"):
            return heading, pd.to_timedelta(self.value, unit="s")
        return heading, self.value


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of numbers, or of dates as days, or of durations or times as seconds. NaN is missing."""

    name: str
    values: np.ndarray
    weights: np.ndarray
    cells: Cells
    unit: str | None = None
    day_first: bool | None = None

    @property
    def has_sql(self) -> bool:
        """Whether SQL can compare the column. It cannot for intervals, periods, or times written as text."""
        kind = self.cells.values.type
        return self.unit is None or pa.types.is_temporal(kind) or (self.unit == "date" and has_cells(kind))

    def sql(self) -> str:
        if self.unit == "date":
            return self.cells.as_date(self.day_first)
        return self.cells.column if self.unit else self.cells.as_number()

    def written(self, value: float) -> str:
        if np.isnan(value):
            return MISSING
        if self.unit == "date":
            return str(np.datetime64(int(value // 1), "D"))
        if self.unit in ("duration", "time"):
            return str(pd.Timedelta(seconds=round(value))).removeprefix("0 days ")
        if 1000 <= abs(value) < 1e12:
            return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
        return f"{value:z.4g}"

    def traits(self, is_member: np.ndarray) -> Iterator[Trait]:
        inside = is_member[self.order]
        median, effect = float(np.median(self.values[self.order[inside]])) if inside.any() else np.nan, 0.0
        if inside.any() and not inside.all():
            others = self.weights[self.order] * ~inside
            effect = 2 * (self._ranks[inside].mean() - self._ranks @ others / others.sum())
        texts = self.written(median), self.written(self._median)
        yield Trait(self.name, None, median, self._median, effect, *texts, self.unit)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows that have a value, from the lowest."""
        return np.argsort(self.values, kind="stable")[: np.count_nonzero(~np.isnan(self.values))]

    @cached_property
    def _ranks(self) -> np.ndarray:
        return rankdata(self.values[self.order]) / len(self.order)

    @cached_property
    def _median(self) -> float:
        totals = self.weights[self.order].cumsum()
        middle = [np.count_nonzero(totals < totals[-1] / 2), np.count_nonzero(totals <= totals[-1] / 2)]
        return float(self.values[self.order[middle]].mean())


@dataclass(frozen=True, eq=False)
class Categories:
    """A nominal or ordinal column. Its last category is None if any value is missing."""

    name: str
    codes: np.ndarray
    weights: np.ndarray
    cells: Cells
    categories: tuple[str | None, ...]

    def traits(self, is_member: np.ndarray) -> Iterator[Trait]:
        inside, everywhere = (
            np.bincount(self.codes, w, len(self.categories)) for w in (self.weights * is_member, self.weights)
        )
        shares, overall = inside / inside.sum(), everywhere / everywhere.sum()
        effects = shares - (everywhere - inside) / max((everywhere - inside).sum(), 1e-9)
        for category, share, usual, effect in zip(self.categories, shares, overall, effects, strict=True):
            name = MISSING if category is None else category
            yield Trait(self.name, name, share, usual, effect, f"{share:.0%}", f"{usual:.0%}")


def columns_of(records: Records, rows: np.ndarray, weights: np.ndarray) -> Iterator[Numbers | Categories]:
    """Yield each column that was clustered on, cut down to `rows`, which stand for `weights` rows each.

    Vectors and text are left out, and a column of 0 and 1 counts as categories.
    """
    dataset, is_blank = records.dataset, np.isin(rows, records.views.blank)
    fitted = dataset.encoder.columns if dataset.encoder else [None] * len(dataset.blocks)
    for (block, span), column in zip(located(dataset.blocks), fitted, strict=True):
        if block.kind == "vector" or not records.is_readable(block.name):
            continue
        X, is_gap = dataset.X[rows, span], np.isin(rows, dataset.filled.get(block.name, ()))
        name, table = block.name, dataset.table
        values = (
            pa.chunked_array([pa.array(X[:, 0], mask=is_gap)]) if table is None else table[name].take(rows)
        )
        if isinstance(column, Nominal):
            last = len(column.categories) - 1
            codes = column.codes(X).clip(max=last)
            is_gap = is_blank | ((column.categories[-1] is None) & (codes == last))
        cells = Cells(name, values, is_gap, dataset.is_text_file, dataset.writing)
        if isinstance(column, Nominal):
            yield Categories(name, np.where(is_gap, last, codes), weights, cells, column.categories)
        elif isinstance(column, Date | Amount):
            unit, day_first = ("date", column.day_first) if isinstance(column, Date) else (column.unit, None)
            yield Numbers(name, np.where(is_gap, np.nan, X[:, 0]), weights, cells, unit, day_first)
        elif isinstance(column, Ordinal) or np.isin(X[~is_gap], (0, 1)).all():
            levels = column.levels if isinstance(column, Ordinal) else ("0", "1")
            codes = np.where(is_gap, len(levels), X[:, 0]).astype(np.intp)
            yield Categories(name, codes, weights, cells, (*levels, None)[: len(levels) + is_gap.any()])
        else:
            yield Numbers(name, np.where(is_gap, np.nan, X[:, 0]), weights, cells)
