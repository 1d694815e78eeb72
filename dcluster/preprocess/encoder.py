"""A table's columns as a matrix, for the rows that it was fitted on and for any others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcluster.data.arrays import as_array
from dcluster.data.columns import match_column
from dcluster.data.frames import as_frame, frame_table
from dcluster.data.limits import check_shape
from dcluster.data.notes import Note, left_out
from dcluster.data.roles import Roles
from dcluster.data.table import Table
from dcluster.errors import InputError, suggest
from dcluster.preprocess.columns import Column, Numeric, fit_column
from dcluster.preprocess.doubts import reason_to_leave_out, suspicion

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
        medians = (float(np.median(column)) for column in X.T)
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
        features, start, notes = np.empty((len(table), len(self.feature_names))), 0, []
        for column, name in zip(self.columns, self.find(table.names, table.source), strict=True):
            values, said = column.transform(table, name)
            features[:, start : start + values.shape[1]] = values
            start += values.shape[1]
            notes += said
        return features, notes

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

    def _as_table(self, X: Any) -> Table:
        frame = as_frame(X)
        if frame is None:
            frame = self._in_order(X)
        # Only those that are needed, so that nothing in another column can stand in the way.
        names = list(map(str, frame.columns))
        needed = set(self.find(names, "X"))
        return frame_table(frame.loc[:, [name in needed for name in names]])

    def _in_order(self, X: Any) -> pd.DataFrame:
        """Rows without names hold all of the fitted columns in order, or just those that make features."""
        rows = as_array(X) if self.is_plain else np.asarray(X, object)
        for names in (self.inputs, [column.name for column in self.columns]):
            if rows.shape[1:] == (len(names),):
                return pd.DataFrame(rows, columns=list(names), copy=False).infer_objects()
        hint = " Give one row as a table too: [row], or frame.iloc[[i]]." if rows.ndim == 1 else ""
        raise InputError(
            f"X has the shape {np.shape(X)}, but the model takes rows of {len(self.inputs):,} values.{hint}"
        )


class Encoded(NamedTuple):
    """An encoder, its fitted rows, what was done to them, and by feature the rows that got its median."""

    encoder: Encoder
    X: np.ndarray
    notes: list[Note]
    filled: dict[str, np.ndarray]


def fit_encoder(roles: Roles) -> Encoded:
    """The encoder of a table's features, and what it makes of them."""
    table, fitted, notes = roles.table, [], []
    for name in roles.features:
        kind = roles.kinds.get(name)
        reason = None if kind else reason_to_leave_out(table, name, has_target=roles.target is not None)
        found = left_out(name, reason) if reason else fit_column(table, name, kind)
        if isinstance(found, Note):
            notes.append(found)
            continue
        fitted.append(found)
        notes += found.notes
        if not kind and isinstance(found.column, Numeric):
            notes += filter(None, [suspicion(table, name, found.values[:, 0])])
    if not fitted:
        raise no_features_error(table.source, notes)
    check_shape(f"{table.source}, once encoded,", len(table), sum(each.values.shape[1] for each in fitted))

    varies = [bool((each.values != each.values[0]).any()) for each in fitted]
    if any(varies):
        cases = list(zip(fitted, varies, strict=True))
        notes += [left_out(each.column.name, "is constant") for each, kept in cases if not kept]
        fitted = [each for each, kept in cases if kept]
    X = np.ascontiguousarray(np.hstack([each.values for each in fitted], dtype=np.float64))
    filled = {each.column.name: each.filled for each in fitted if each.filled is not None}
    return Encoded(Encoder(tuple(each.column for each in fitted), tuple(roles.features)), X, notes, filled)


def no_features_error(source: str, notes: list[Note]) -> InputError:
    """The refusal of a table without a feature, with why its first columns were left out."""
    reasons = (note.text for note in notes[:5])
    return InputError("; ".join([f"{source} has no column to use as a feature", *reasons]) + ".")
