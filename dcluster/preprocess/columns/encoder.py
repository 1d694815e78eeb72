"""A table's columns as a matrix, for the rows that it was fitted on and for any others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.cells.missing import UNDECLARED, Missing, blanked, numbers_among
from dcluster.data.tables.arrays import as_rows, is_sparse
from dcluster.data.tables.columns import match_column
from dcluster.data.tables.frames import as_column, as_frame, frame_table
from dcluster.data.tables.notes import Action, Note
from dcluster.data.tables.table import Table
from dcluster.errors import InputError, suggest
from dcluster.preprocess.columns.blocks import Block, Blocks, located
from dcluster.preprocess.columns.columns import Column, Nominal, Numeric
from dcluster.preprocess.columns.donors import Donors
from dcluster.preprocess.columns.vectors import SparseVector, Vector, gap_rows

_MOST_NAMED = 10


@dataclass(frozen=True)
class Encoder:
    """Encodes each column and fills its gaps, as it did for the fitted rows.

    Attributes:
        columns: The transformer of each column that makes features.
        inputs: The names of those columns and of the ones that were left out, in the fitted order.
        is_named: Whether the fitted columns had names. If not, any table's columns are taken in order.
        donors: The rows whose values fill gaps. Without any, a gap gets its feature's median or mean.
        missing: What the user said of the values that stand for gaps.
        dropped: The columns that the user left out. They are not taken for ids, and not shown unasked.
    """

    columns: tuple[Column, ...]
    inputs: tuple[str, ...]
    is_named: bool = True
    donors: Donors | None = None
    missing: Missing = UNDECLARED
    dropped: tuple[str, ...] = ()

    @cached_property
    def blocks(self) -> Blocks:
        return tuple(Block(each.name, each.kind, len(each.feature_names)) for each in self.columns)

    @cached_property
    def usual(self) -> np.ndarray:
        """The median or the mean of each feature."""
        return np.concatenate([column.usual for column in self.columns])

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.feature_names)

    @property
    def is_plain(self) -> bool:
        """Whether all fitted columns were numbers, and all make features."""
        return len(self.columns) == len(self.inputs) and all(isinstance(c, Numeric) for c in self.columns)

    def transform(self, X: Any) -> tuple[np.ndarray, list[Note]]:
        """The features of a table, a DataFrame or an array, and notes on its gaps and unseen categories."""
        features, notes = self.encode(X)
        return self.fill(features), notes

    def encode(self, X: Any) -> tuple[np.ndarray, list[Note]]:
        """As `transform`, but with NaN for the gaps."""
        table = X if isinstance(X, Table) else self._as_table(X)
        if table is None:
            features, notes = self._encode_matrix(X)
        elif self.is_spread(table.names):
            entries = [Numeric(name, np.nan).transform(table, name)[0] for name in table.names]
            features, notes = self._encode_matrix(np.hstack(entries))
        else:
            features, notes = self._encode_table(table)
        return features, notes + self.gap_notes(features)

    def fill(self, features: np.ndarray) -> np.ndarray:
        """Encoded rows with their gaps filled. They are copied if they have any."""
        if not len(rows := gap_rows(features)):
            return features
        filled = np.where(np.isnan(features), self.donors.typical if self.donors else self.usual, features)
        if self.donors and len(rows := rows[~self.is_blank(features[rows])]):
            filled[rows] = self.donors.lend(features[rows], self.donors.nearest(features[rows])[:, 0])
        return filled

    def is_blank(self, features: np.ndarray) -> np.ndarray:
        """Which encoded rows have nothing to go by, since each of their columns is a gap."""
        rows = np.arange(len(features))
        for column, (_, span) in zip(self.columns, located(self.blocks), strict=True):
            if not len(values := features[rows, span]):
                break
            rows = rows[
                column.says_nothing(values) if isinstance(column, Nominal) else np.isnan(values).all(axis=1)
            ]
        return np.bincount(rows, minlength=len(features)) > 0

    def gap_notes(self, features: np.ndarray) -> list[Note]:
        """A note on each column in which encoded rows have gaps."""
        is_gap, notes = np.isnan(features[gap_rows(features)]), []
        for column, (_, span) in zip(self.columns, located(self.blocks), strict=True) if len(is_gap) else ():
            if count := int(is_gap[:, span].any(axis=1).sum()):
                usual = "with its average" if column.kind == "vector" else "with its median"
                how = "from other rows" if self.donors else usual
                text = f"filled {count:,} {column.gaps_are} of {column.name!r} {how}"
                notes.append(Note(text, Action.FILLED, column.name, count))
        return notes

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

    def _encode_table(self, table: Table) -> tuple[np.ndarray, list[Note]]:
        features, notes = np.empty((len(table), len(self.usual))), []
        names = self.find(table.names, table.source)
        for column, name, (_, span) in zip(self.columns, names, located(self.blocks), strict=True):
            missing = self.missing.within(column.name)
            values, said = column.transform(with_gaps(table, name, missing), name)
            if isinstance(column, Numeric):
                values, said = column.without_codes(values, missing.real)
            features[:, span] = values
            notes += said
        return features, notes

    def _encode_matrix(self, X: Any) -> tuple[np.ndarray, list[Note]]:
        rows = X if is_sparse(X) and self._vector else as_rows(X)
        width = self._vector.length if self._vector else len(self.columns)
        if rows.shape[1:] != (width,):
            raise _wrong_shape(np.shape(X), width)
        if self._vector:
            return self._vector.transform_matrix(rows), []
        notes, ends = [], (np.fmin.reduce(rows, initial=np.inf), np.fmax.reduce(rows, initial=-np.inf))
        for column, numbers, low, high in zip(self.columns, rows.T, *ends, strict=True):
            if isinstance(column, Numeric) and (
                self.missing.values or low < column.low or high > column.high
            ):
                missing = self.missing.within(column.name)
                numbers[np.isin(numbers, numbers_among(missing.values))] = np.nan
                numbers[:], said = column.without_codes(numbers, missing.real)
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


def with_gaps(table: Table, name: str, missing: Missing) -> Table:
    """A table that has the column `name`, with null for the values that were declared to be gaps."""
    if not missing.values:
        return table
    return replace(table, data=pa.table({name: blanked(table.column(name), missing.values)}))


def _is_numbers(X: Any) -> bool:
    """Whether X is a matrix of numbers, and not rows of cells among which is a vector."""
    if is_sparse(X):
        return True
    cells = X if isinstance(X, np.ndarray) else np.asarray(X, object)
    return cells.ndim <= 2 and (cells.dtype != object or not any(map(np.ndim, cells[:1].flat)))


def _wrong_shape(shape: tuple[int, ...], width: int) -> InputError:
    hint = " Give one row as a table too: [row], or frame.iloc[[i]]." if len(shape) == 1 else ""
    return InputError(f"X has the shape {shape}, but the model takes rows of {width:,} values.{hint}")
