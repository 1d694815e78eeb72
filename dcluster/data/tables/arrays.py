"""Checks for the arrays that callers pass from Python."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dcluster.data.tables.frames import as_frame
from dcluster.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Past this, the sum of squared differences overflows float64.
LARGEST_VALUE = 1e150


def is_lazy(array: object) -> bool:
    """Whether `array` is a Dask collection."""
    return hasattr(array, "__dask_graph__")


def is_sparse(array: object) -> bool:
    """Whether `array` is a sparse matrix or array of SciPy's."""
    return hasattr(array, "tocsr")


def check_matrix(X: Any) -> None:
    """Refuse a dense, sparse or Dask array unless it has rows and columns, and can hold real numbers."""
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must have rows and columns, but its shape is {X.shape}.")
    if X.dtype.kind not in "biufO":
        raise InputError(f"X must hold real numbers, not values of type {X.dtype}.")


def as_matrix(X: Any, *, first_row: int = 0) -> np.ndarray:
    """`X` as a finite float64 matrix in C order. Nothing is imputed or encoded, and nothing copied in vain.

    Takes arrays, nested lists, and pandas or Arrow tables. A flat sequence is one feature.
    """
    frame = as_frame(X.to_frame() if isinstance(X, pd.Series) else X)
    matrix = as_array(X) if frame is None else _from_frame(frame)
    check_matrix(matrix)
    if not (matrix.min() >= -LARGEST_VALUE and matrix.max() <= LARGEST_VALUE):
        row, column = np.argwhere(~(np.abs(matrix) <= LARGEST_VALUE))[0]
        name = column if frame is None else repr(frame.columns[column])
        raise InputError(
            f"X has {matrix[row, column]} in row {first_row + row}, column {name}. "
            f"Values must be present, finite and within ±{LARGEST_VALUE:g}."
        )
    return np.ascontiguousarray(matrix)


def as_rows(X: Any) -> np.ndarray:
    """A copy of an array as a float64 matrix in C order, which may have gaps as NaN."""
    rows = _own(as_array(X), X)
    if rows.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {rows.shape}.")
    if max(np.fmax.reduce(rows, None, initial=0), -np.fmin.reduce(rows, None, initial=0)) > LARGEST_VALUE:
        row, column = np.argwhere(np.abs(rows) > LARGEST_VALUE)[0]
        raise InputError(
            f"X, row {row}: column '{column}' has {rows[row, column]}. "
            f"Values must be finite and within ±{LARGEST_VALUE:g}."
        )
    return rows


def copy_matrix(X: Any) -> np.ndarray:
    """`as_matrix`, in memory that the caller's later changes do not reach."""
    return _own(as_matrix(X), X)


def as_sparse(X: Any) -> "csr_array":
    """A copy of a sparse or dense matrix as finite float64 rows, which store no zeros and no cell twice."""
    from scipy.sparse import csr_array

    X = X if is_sparse(X) else as_array(X)
    check_matrix(X)
    rows = csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if (faulty := ~(np.abs(rows.data) <= LARGEST_VALUE)).any():
        at = np.argmax(faulty)
        raise InputError(
            f"X has {rows.data[at]} in row {np.searchsorted(rows.indptr, at, side='right') - 1}, "
            f"column {rows.indices[at]}. Values must be present, finite and within ±{LARGEST_VALUE:g}."
        )
    return rows


def _own(converted: np.ndarray, X: Any) -> np.ndarray:
    is_new = isinstance(X, np.ndarray) and not np.may_share_memory(converted, X)
    return np.array(converted, order="C", copy=None if is_new else True)


def _from_frame(frame: pd.DataFrame) -> np.ndarray:
    frame = frame.infer_objects()
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf":
            raise InputError(f"Column {name!r} of X is not numeric ({dtype}). Drop or encode it first.")
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def as_array(X: Any) -> np.ndarray:
    """An array or nested lists as float64, with NaN where masked. A flat sequence is one column."""
    if hasattr(X, "toarray"):
        raise InputError("X is a sparse matrix. Pass X.toarray(), if it fits in memory.")
    try:
        array = np.asarray(X)
        if array.dtype.kind in "biufO":
            array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table of numbers with rows of equal length: {error}") from None
    if array.dtype != np.float64:
        raise InputError(f"X must hold real numbers, not values of type {array.dtype}.")
    array = np.where(X.mask, np.nan, array) if np.ma.is_masked(X) else array
    return array[:, None] if array.ndim == 1 else array
