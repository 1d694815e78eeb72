"""A table's columns as a matrix, for the rows that it was fitted on and for any others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dcluster.data.arrays import as_rows, is_sparse
from dcluster.data.columns import match_column
from dcluster.data.frames import as_column, as_frame, frame_table
from dcluster.data.notes import Note
from dcluster.data.table import Table
from dcluster.errors import InputError, suggest
from dcluster.preprocess.columns import Column, Numeric
from dcluster.preprocess.vectors import SparseVector, Vector, gap_rows

_MEDIAN_VALUES = 2**22  # A matrix with more has its medians taken from a sample.
_MEDIAN_ROWS = 5000
_MOST_NAMED = 10


@dataclass(frozen=True)
class Encoder:
    """Fills and encodes each column as it did for the fitted rows.

    Attributes:
        columns: The transformer of each column that makes features.
        inputs: The names of those columns and of the ones that were left out, in the fitted order.
        is_named: Whether the fitted columns had names. If not, any table's columns are taken in order.
    """

    columns: tuple[Column, ...]
    inputs: tuple[str, ...]
    is_named: bool = True

    @classmethod
    def of_matrix(cls, X: np.ndarray, names: Sequence[str], *, is_named: bool) -> "Encoder":
        """For numbers that were taken as they were."""
        if X.size > _MEDIAN_VALUES and len(X) > _MEDIAN_ROWS:
            X = X[np.sort(np.random.default_rng(0).choice(len(X), _MEDIAN_ROWS, replace=False))]
        medians = np.median(X, axis=0).tolist()
        return cls(tuple(map(Numeric, names, medians)), tuple(names), is_named)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.feature_names)

    @property
    def is_plain(self) -> bool:
        """Whether all fitted columns were numbers, and all make features."""
        return len(self.columns) == len(self.inputs) and all(isinstance(c, Numeric) for c in self.columns)

    def transform(self, X: Any) -> tuple[np.ndarray, list[Note]]:
        """The features of a table, a DataFrame or an array, and notes on its gaps and unseen categories."""
        table = X if isinstance(X, Table) else self._as_table(X)
        if table is None:
            return self._transform_matrix(X)
        if self.is_spread(table.names):
            entries = [Numeric(name, np.nan).transform(table, name)[0] for name in table.names]
            return self._transform_matrix(np.hstack(entries))
        features, start, notes = np.empty((len(table), len(self.feature_names))), 0, []
        for column, name in zip(self.columns, self.find(table.names, table.source), strict=True):
            values, said = column.transform(table, name)
            features[:, start : start + values.shape[1]] = values
            start += values.shape[1]
            notes += said
        return features, notes

    def is_spread(self, names: Sequence[str]) -> bool:
        """Whether these are columns without names of their own, one for each entry of its only vector."""
        vector = self._vector
        if vector is None or len(names) != vector.length:
            return False
        return all(name in (str(i), f"column{i + 1}") for i, name in enumerate(names))

    def find(self, names: Sequence[str], source: str) -> list[str]:
        """Which of `names` stands for each of `columns`. Their order is free, and the others are ignored."""
        wanted = [column.name for column in self.columns]
        if not self.is_named:
            if len(names) != len(wanted):
                raise InputError(f"{source} has {len(names):,} columns, but the model takes {len(wanted):,}.")
            return wanted if set(names) == set(wanted) else list(names)
        exact, fitted = set(names), set(self.inputs)
        spare = [name for name in names if name not in fitted]
        found = [name if name in exact else match_column(name, spare) for name in wanted]
        if missing := [name for name, match in zip(wanted, found, strict=True) if match is None]:
            listed = ", ".join(map(repr, missing[:_MOST_NAMED])) + ", ..." * (len(missing) > _MOST_NAMED)
            hint = f" {suggest(missing[0], spare)}" if spare and len(missing) == 1 else ""
            raise InputError(
                f"{source} lacks the column{'s' * (len(missing) > 1)} {listed}, which the model needs.{hint}"
            )
        return [name for name in found if name is not None]

    @property
    def _vector(self) -> Vector | SparseVector | None:
        """The only column, if it is one of vectors."""
        first = self.columns[0]
        return first if len(self.columns) == 1 and isinstance(first, Vector | SparseVector) else None

    def _transform_matrix(self, X: Any) -> tuple[np.ndarray, list[Note]]:
        rows = X if is_sparse(X) and self._vector else as_rows(X)
        width = self._vector.length if self._vector else len(self.columns)
        if rows.shape[1:] != (width,):
            raise _wrong_shape(np.shape(X), width)
        if self._vector:
            return self._vector.transform_matrix(rows)
        notes = []
        for position in gap_rows(rows.T):
            if isinstance(column := self.columns[position], Numeric):
                rows[:, position : position + 1], said = column.fill(rows[:, position])
                notes += said
        return rows, notes

    def _as_table(self, X: Any) -> Table | None:
        """None if X is a matrix of numbers that needs no table."""
        frame = as_frame(X)
        if frame is None and len(self.columns) == 1 and (cells := self._as_column(X)) is not None:
            frame = cells.to_frame(self.columns[0].name)
        if frame is None and (self.is_plain or (self._vector and _is_numbers(X))):
            return None
        if frame is None:
            frame = self._in_order(X)
        if self.is_spread(list(map(str, frame.columns))):
            return frame_table(frame)
        # Only those that are needed, so that nothing in another column can stand in the way.
        names = list(map(str, frame.columns))
        needed = set(self.find(names, "X"))
        return frame_table(frame.loc[:, [name in needed for name in names]])

    def _as_column(self, X: Any) -> pd.Series | None:
        """X as the cells of the only column. A gap shows a sequence to be one of cells, and no matrix."""
        is_flat = isinstance(X, list | tuple | pd.Series) and self.columns[0].kind == "vector"
        if is_flat and any(cell is None for cell in X):
            return pd.Series(list(X), dtype=object)
        return None if self.is_plain else as_column(X)

    def _in_order(self, X: Any) -> pd.DataFrame:
        """Rows without names hold all of the fitted columns in order, or just those that make features."""
        if is_sparse(X):
            raise InputError("X is a sparse matrix, but the model was fitted on a table. Pass a DataFrame.")
        rows = np.asarray(X, object)
        for names in (self.inputs, [column.name for column in self.columns]):
            if rows.shape[1:] == (len(names),):
                return pd.DataFrame(rows, columns=list(names), copy=False).infer_objects()
        raise _wrong_shape(rows.shape, len(self.inputs))


def _is_numbers(X: Any) -> bool:
    """Whether X is a matrix of numbers, and not rows of cells among which is a vector."""
    if is_sparse(X):
        return True
    cells = X if isinstance(X, np.ndarray) else np.asarray(X, object)
    return cells.ndim <= 2 and (cells.dtype != object or not any(map(np.ndim, cells[:1].flat)))


def _wrong_shape(shape: tuple[int, ...], width: int) -> InputError:
    hint = " Give one row as a table too: [row], or frame.iloc[[i]]." if len(shape) == 1 else ""
    return InputError(f"X has the shape {shape}, but the model takes rows of {width:,} values.{hint}")
