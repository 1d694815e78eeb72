"""Rows as a person reads them: the cells of the table that they came from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.algorithms.centroids.lloyd import kmeans
from dcluster.data.cells.amounts import shown_text
from dcluster.data.tables.columns import as_text, find_column
from dcluster.errors import InputError
from dcluster.preprocess import Dataset
from dcluster.preprocess.columns.blocks import located
from dcluster.selection.large.sample import Sample
from dcluster.selection.views.columns import DiscreteColumns
from dcluster.selection.views.views import Views

ON_SCREEN = 12  # columns

_SUBSET_ROWS, _ROUGH_CLUSTERS = 1000, 8
_PROSE = 30  # a column whose cells have more characters than this on average is prose


class Records:
    """The columns of a dataset that can be shown to a person: all but the target and embedding vectors.

    A dropped column is shown only if it is asked for.

    Args:
        show: The columns to show, in place of text and those that matter most.
        sample: The sample that these rows are, if they were drawn from a larger dataset.

    Attributes:
        numbers: Each row's number in the user's data.
        weights: How many of the user's rows each stands for.
    """

    def __init__(
        self, dataset: Dataset, views: Views, show: Sequence[str] = (), sample: Sample | None = None
    ) -> None:
        self.dataset, self.views = dataset, views
        self.numbers = sample.rows if sample else np.arange(len(dataset.X))
        self.weights = sample.weights if sample else np.ones(len(dataset.X))
        geometry, table = views.geometry, dataset.table
        is_spread = geometry.metric == "precomputed" or len(geometry.blocks) < len(dataset.blocks)
        dropped = dataset.encoder.dropped if dataset.encoder else ()
        hidden = {dataset.id_column, *dropped, *(dataset.feature_names if is_spread else ())}
        numbers = [block.name for block in dataset.blocks if block.kind == "numeric"]
        self._columns = numbers if table is None else table.column_names
        self._readable = dict.fromkeys(name for name in self._columns if name not in hidden)
        self._asked_for = [*dict.fromkeys(map(self._find, show))]

    def is_readable(self, name: str) -> bool:
        return name in self._readable

    def judgeable(self) -> np.ndarray | None:
        """The rows with at most half of their values missing. None means all: every row is so, or few are."""
        dataset, n_rows = self.dataset, len(self.dataset.X)
        firsts = (dataset.feature_names[span.start] for _, span in located(dataset.blocks))
        gaps = [np.empty(0, np.intp), *(dataset.filled[name] for name in firsts if name in dataset.filled)]
        n_gaps = np.bincount(np.concatenate(gaps), minlength=n_rows)
        rows = np.flatnonzero(2 * n_gaps <= len(dataset.blocks))
        return rows if n_rows / 2 < len(rows) < n_rows else None

    @property
    def names(self) -> np.ndarray:
        """What the rows are called: their ids, or else their numbers."""
        return self.numbers if self.dataset.ids is None else self.dataset.ids

    def ids(self, rows: np.ndarray) -> list[str]:
        """The `names` of some rows, as text."""
        return [*map(str, self.names[rows])]

    def shown(self, most: int = ON_SCREEN) -> list[str]:
        """The columns to show: those asked for, or else prose and then the most informative ones."""
        if self._asked_for:
            return self._asked_for
        others = [name for name in self._readable if name not in self.texts]
        if len(others) > (room := max(most - len(self.texts), 0)):
            kept = sorted(others, key=lambda name: -self._importance.get(name, 0.0))[:room]
            others = [name for name in others if name in kept]
        return [*self.texts[:most], *others]

    def telling(self, first: Sequence[str], most: int = ON_SCREEN) -> list[str]:
        """As `shown`, but with the `first` ones ahead, and only those that were clustered on, if any were."""
        if self._asked_for:
            return [*dict.fromkeys([*self._asked_for, *first])]
        features = {block.name for block in self.dataset.blocks}
        others = [name for name in self._varying if name not in self.texts]
        others = [name for name in others if name in features] or others
        if len(others) > (room := max(most - len(self.texts), 0)):
            others.sort(key=lambda name: -self._importance.get(name, 0.0))
        return [*self.texts[:most], *[*dict.fromkeys([*first, *others])][:room]]

    def in_order(self, columns: Sequence[str]) -> list[str]:
        """Some columns, in the order in which they were asked for, or else in the table's."""
        return sorted(columns, key=[*self._asked_for, *self._columns].index)

    @cached_property
    def texts(self) -> list[str]:
        """The columns of prose: those that were embedded, then any others."""
        embedded = [block.name for block in self.dataset.blocks if block.kind == "vector"]
        features = {block.name for block in self.dataset.blocks}
        others = [name for name in self._readable if name not in features and self._is_prose(name)]
        return [*(name for name in embedded if name in self._readable), *others]

    def cells(self, rows: np.ndarray, columns: Sequence[str]) -> dict[str, list[str]]:
        """The rows' cells as text, by column. A missing value is ""."""
        return {name: self.text(name, rows).fill_null("").to_pylist() for name in columns}

    def text(self, name: str, rows: np.ndarray | None = None) -> pa.ChunkedArray:
        """A column as text: all of it, or some rows."""
        if (table := self.dataset.table) is None:
            values, gaps = self.dataset.X[:, self._columns.index(name)], self.dataset.filled.get(name, ())
            rows = np.arange(len(values)) if rows is None else rows
            return as_text(pa.chunked_array([pa.array(values[rows], mask=np.isin(rows, gaps))]))
        return shown_text(table.column(name) if rows is None else table.column(name).take(rows))

    def differences(self, pair: np.ndarray, columns: Sequence[str]) -> list[str]:
        """The columns in which two rows differ, prose aside. Numbers must be over 25 percentiles apart."""
        X, found = self.dataset.X, []
        blocks = located(self.dataset.blocks)
        numbers = {block.name: span.start for block, span in blocks if block.kind == "numeric"}
        for name, (a, b) in self.cells(pair, [name for name in columns if name not in self.texts]).items():
            is_far = True
            if name in numbers:
                low, high = np.sort(X[pair, numbers[name]])
                column = X[self.views.row_subset(_SUBSET_ROWS), numbers[name]]
                is_between, is_tied = (column > low) & (column < high), np.isin(column, [low, high])
                is_far = is_between.mean() + is_tied.mean() / 2 > 0.25
            found += [name] * bool(a != b and is_far)
        return found

    def search(self, words: str) -> tuple[np.ndarray, list[str]]:
        """The rows that have those words in their id or any readable column, in any case; and the columns.

        Of a wide table, only the most informative columns of numbers are searched.
        """
        numbers = {block.name for block in self.dataset.blocks if block.kind == "numeric"}
        names = [*dict.fromkeys([*self.shown(), *(name for name in self._readable if name not in numbers)])]
        columns = [pa.array(pd.Index(self.names).astype(str), pa.string()), *map(self.text, names)]
        found = [pc.match_substring(each, words, ignore_case=True).fill_null(False) for each in columns]
        hits = np.array([each.to_numpy(zero_copy_only=False) for each in found])
        return np.flatnonzero(hits.any(axis=0)), [
            name for name, own in zip(names, hits[1:], strict=True) if own.any()
        ][:2]

    @cached_property
    def _varying(self) -> list[str]:
        """The readable columns that have more than one value, on a subset of the rows."""
        rows = np.arange(len(self.dataset.X))[self.views.row_subset(10 * _SUBSET_ROWS)]
        return [name for name in self._readable if len(self.text(name, rows).unique()) > 1]

    def _find(self, name: str) -> str:
        if not self._columns:
            raise InputError(f"There is no column {name!r} to show: the data has only vectors.")
        return find_column(name, self._columns, "The columns to show (no target, and no vectors)")

    def _is_prose(self, name: str) -> bool:
        lengths = pc.utf8_length(self.text(name, np.arange(min(len(self.dataset.X), _SUBSET_ROWS))))
        return (pc.mean(lengths).as_py() or 0) > _PROSE

    @cached_property
    def _importance(self) -> dict[str, float]:
        """Each column's weight, times the share of its entropy that a quick k-means explains.

        The first two columns that are no features probably name the rows, so they rank highest.
        """
        views, rows = self.views, self.views.row_subset(_SUBSET_ROWS)
        X = views.main[rows]
        count = min(_ROUGH_CLUSTERS, len(np.unique(X, axis=0)))
        labels = kmeans(X.astype(np.float64), count, 1, 0)[0]
        columns = DiscreteColumns.of(views.X[rows], views.geometry.blocks)
        found = dict(zip(columns.names, columns.explained(labels) * columns.weights, strict=True))
        unused = [name for name in self._readable if name not in found]
        return found | dict.fromkeys(unused[:2], np.inf)
