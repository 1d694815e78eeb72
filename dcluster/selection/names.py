"""What a caller calls the rows: their positions, or the labels of a DataFrame's index."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dcluster.algorithms.validation import check_flag
from dcluster.data import ConstraintSet, as_constraints
from dcluster.errors import InputError
from dcluster.warn import warn


@dataclass(frozen=True, eq=False)
class RowNames:
    """Rows go by the labels of `index` if `by_index` is True, and by position if it is False.

    If it is None, what comes in is taken as positions where it can be, and positions go out.
    """

    n_rows: int
    index: pd.Index | None = None
    by_index: bool | None = None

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
        """Each row's name, unless that is its position."""
        return self.index.to_numpy(object) if self.by_index and self.index is not None else None

    def of(self, positions: np.ndarray) -> np.ndarray:
        """The names of rows, in the shape of `positions`."""
        return self.index.to_numpy()[positions] if self.by_index and self.index is not None else positions

    def constraints(self, must_link: Any, cannot_link: Any) -> ConstraintSet:
        """Check two collections of pairs, either of which may be None. Both name rows in the same way."""
        if self.index is None or self.by_index is False or _is_positions(self.index):
            return as_constraints(must_link, cannot_link, self.n_rows)
        must, cannot = _ends(must_link, "must_link"), _ends(cannot_link, "cannot_link")
        pairs = self.positions([*must, *cannot]).reshape(-1, 2)
        return as_constraints(pairs[: len(must) // 2], pairs[len(must) // 2 :], self.n_rows)

    def positions(self, names: list[Any], *, were_offered: bool = False) -> np.ndarray:
        """The positions of rows. Names that we offered ourselves are not in doubt."""
        strays = [name for name in names if not _is_position(name, self.n_rows)]
        if self.index is None or self.by_index is False:
            if strays:
                raise InputError(f"There is no row {_shown(strays[0])}: the rows are 0 to {self.n_rows - 1}.")
            return np.array(names, dtype=np.int64)
        if self.by_index or strays:
            return self._look_up(self.index, names)
        positions = np.array(names, dtype=np.int64)
        if not were_offered and _is_ambiguous(self.index, positions):
            warn(
                "The rows are given as whole numbers, which could be positions or labels of X's index. They "
                "were taken as positions. Pass by_index=True for labels, or by_index=False to confirm."
            )
        return positions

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
    return (
        isinstance(name, Real) and not isinstance(name, bool) and 0 <= float(name) < n_rows and name % 1 == 0
    )


def _is_positions(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _is_ambiguous(index: pd.Index, positions: np.ndarray) -> bool:
    """Whether all are labels too, and some then mean other rows."""
    are_labels = index.dtype.kind in "iuf" and np.isin(positions, index).all()
    return bool(are_labels and (index[positions] != positions).any())


def _shown(name: Any) -> str:
    return repr(name.item() if isinstance(name, np.generic) else name)
