"""What a caller calls the rows: their positions, or the labels of a DataFrame's index."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dcluster.algorithms.common.validation import check_flag
from dcluster.data import NOISE, ConstraintSet, as_constraints, as_labels
from dcluster.data.labels.labels import is_reordered
from dcluster.errors import InputError
from dcluster.selection.answers.answers import Groups, groups_of
from dcluster.selection.large.sample import Sample


@dataclass(frozen=True, eq=False)
class RowNames:
    """Converts between the caller's names for rows and their positions.

    Names are labels of `index` if `by_index` is True, and positions if it is False. If it is None, input is
    read as whichever it can be and refused if it could be both, and output is positions.
    With `sampled` rows, the positions that are converted to names count within the sample.
    """

    n_rows: int
    index: pd.Index | None = None
    by_index: bool | None = None
    sampled: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.by_index is not None:
            check_flag("by_index", self.by_index)
        if self.by_index and self.index is None:
            raise InputError("by_index=True needs X to be a pandas DataFrame.")
        if self.by_index and self.index is not None and not self.index.is_unique:
            repeated = self.index[self.index.duplicated()].tolist()[0]
            raise InputError(f"by_index=True needs a label for each row, but X's index repeats {repeated!r}.")

    @property
    def ids(self) -> np.ndarray | None:
        """The name of each fitted row, or None if the names are just the positions."""
        if not self.by_index or self.index is None:
            return self.sampled
        return (self.index if self.sampled is None else self.index[self.sampled]).to_numpy(object)

    def within(self, sample: Sample | None) -> "RowNames":
        return replace(self, sampled=sample.rows if sample else None)

    def of(self, positions: np.ndarray) -> np.ndarray:
        """The names of rows, in the shape of `positions`."""
        positions = positions if self.sampled is None else self.sampled[positions]
        return self.index.to_numpy()[positions] if self.by_index and self.index is not None else positions

    def listed(self, positions: np.ndarray) -> list[Any]:
        """The names of rows, as a list of Python values."""
        names = self.of(positions)
        return [*names] if names.dtype.kind in "mM" else names.tolist()

    def constraints(self, must_link: Any, cannot_link: Any) -> ConstraintSet:
        """Check two collections of pairs, either of which may be None. Both name rows in the same way."""
        if self._labels is None:
            return as_constraints(must_link, cannot_link, self.n_rows)
        must, cannot = _ends(must_link, "must_link"), _ends(cannot_link, "cannot_link")
        pairs = self.positions([*must, *cannot]).reshape(-1, 2)
        return as_constraints(pairs[: len(must) // 2], pairs[len(must) // 2 :], self.n_rows)

    def classes(self, labels: Any) -> np.ndarray:
        """Each row's class as a code, or -1. With `by_index`, a Series is aligned and may lack rows."""
        y = as_labels(labels)
        if self.by_index and isinstance(labels, pd.Series):
            if not labels.index.is_unique:
                raise InputError("The index of `labels` names a row twice.")
            aligned = np.full(self.n_rows, NOISE, dtype=y.dtype)
            aligned[self.positions([*labels.index])] = y
            return aligned
        if len(y) != self.n_rows:
            raise InputError(f"There are {len(y):,} labels for {self.n_rows:,} rows.")
        if self.by_index is None and is_reordered(labels, self.index):
            raise InputError(
                "The labels have X's index in another order. Pass by_index=True to align them, or "
                "by_index=False to take them in the order given."
            )
        return y

    def groups(self, labels: Any) -> Groups:
        """The rows of each of `classes`, under the label that it was given as."""
        codes, first = np.unique(as_labels(labels), return_index=True)
        return groups_of(self.classes(labels), np.asarray(labels, object)[first[codes != NOISE]].tolist())

    def positions(self, names: list[Any], *, were_offered: bool = False) -> np.ndarray:
        """The positions of named rows. Names that a session offered are never refused as ambiguous."""
        strays = [name for name in names if not _is_position(name, self.n_rows)]
        if (labels := self._labels) is None:
            if strays:
                raise InputError(self._no_row(strays[0]))
            return np.array(names, dtype=np.int64)
        if self.by_index or strays:
            return self._look_up(labels, names)
        positions = np.array(names, dtype=np.int64)
        if not were_offered and _is_ambiguous(labels, positions):
            raise InputError(
                "The rows are given as whole numbers, which could be positions or labels of X's index. Pass "
                "by_index=True for labels, or by_index=False for positions."
            )
        return positions

    def answered(self, names: list[Any], *, were_offered: bool) -> np.ndarray:
        """As `positions`, but stricter: a number must mean the same row in all of a session's answers."""
        strays = [name for name in names if not _is_position(name, self.n_rows)]
        if strays and not self.by_index and _has_positions(self._labels):
            raise InputError(f"{self._no_row(strays[0])} For labels of X's index, pass by_index=True.")
        return self.positions(names, were_offered=were_offered)

    @property
    def _labels(self) -> pd.Index | None:
        """The index, or None if rows cannot be named by it."""
        is_unused = self.index is None or self.by_index is False or _is_positions(self.index)
        return None if is_unused else self.index

    def _no_row(self, name: Any) -> str:
        return f"There is no row {_shown(name)}: the rows are 0 to {self.n_rows - 1}."

    def _look_up(self, index: pd.Index, names: list[Any]) -> np.ndarray:
        if not index.is_unique:
            raise InputError(f"X's index repeats labels, so give rows by position, 0 to {self.n_rows - 1}.")
        try:
            found = index.get_indexer(pd.Index(names)) if names else np.empty(0, dtype=np.int64)
        except (TypeError, ValueError, pd.errors.InvalidIndexError):
            found = np.full(len(names), -1)
        if (found < 0).any():
            unknown = [name for name, at in zip(names, found, strict=True) if at < 0]
            worst = next((name for name in unknown if not _is_position(name, self.n_rows)), unknown[0])
            either = (
                ""
                if self.by_index
                else f" Give all rows by label, or all by position, 0 to {len(index) - 1}."
            )
            raise InputError(f"X's index has no label {_shown(worst)}.{either}")
        return found


def _ends(pairs: Any, name: str) -> list[Any]:
    try:
        listed = (
            [] if pairs is None else pairs.to_numpy(object) if isinstance(pairs, pd.DataFrame) else [*pairs]
        )
        if not any(isinstance(pair, str) for pair in listed):
            return [end for a, b in listed for end in (a, b)]
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be pairs of rows, such as [(0, 5), (2, 3)].")


def _is_position(name: Any, n_rows: int) -> bool:
    if not isinstance(name, Real) or isinstance(name, bool | np.timedelta64):
        return False
    return 0 <= float(name) < n_rows and name % 1 == 0


def _is_positions(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _has_positions(index: pd.Index | None) -> bool:
    return index is not None and index.dtype.kind in "iuf" and bool(index.isin(range(len(index))).any())


def _is_ambiguous(index: pd.Index, positions: np.ndarray) -> bool:
    """Whether the positions are all labels of the index too, and would then mean other rows."""
    are_labels = index.dtype.kind in "iuf" and np.isin(positions, index).all()
    return bool(are_labels and (index[positions] != positions).any())


def _shown(name: Any) -> str:
    return repr(name.item() if isinstance(name, np.generic) else name)
