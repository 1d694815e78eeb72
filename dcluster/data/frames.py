"""A caller's DataFrame as a table with typed columns."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.table import Table, by_row
from dcluster.errors import InputError


def as_frame(X: Any) -> pd.DataFrame | None:
    """`X` as a DataFrame if it is a table of pandas, Polars or Arrow, and else None."""
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    return X if isinstance(X, pd.DataFrame) else None


def as_column(X: Any) -> pd.Series | None:
    """`X` as a Series if it is a flat sequence of texts or of vectors, and else None.

    Nested lists are a matrix, and so is an array of objects whose texts are all numbers.
    """
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    is_texts = isinstance(X, list | tuple) and any(isinstance(cell, str) for cell in X)
    if not (is_texts or (isinstance(X, np.ndarray | pd.Series) and X.ndim == 1 and X.dtype.kind in "OUT")):
        return None
    cells = X if isinstance(X, pd.Series) else pd.Series(list(X), dtype=object)
    first = next(iter(cells.dropna()), None)
    if isinstance(first, str):
        is_numbers = isinstance(X, np.ndarray) and pd.to_numeric(cells, errors="coerce").notna().all()
        return None if is_numbers else cells.astype(object)
    return cells if isinstance(first, list | tuple | np.ndarray | dict) else None


def frame_table(frame: pd.DataFrame) -> Table:
    """The frame's columns under their names as text. A categorical column is nominal."""
    columns = [_arrow_column(name, values) for name, values in frame.items()]
    return Table("X", pa.table(columns, names=list(map(str, frame.columns))), by_row("X"))


def _arrow_column(name: object, values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, kinds = values.cat.codes.to_numpy(), list(map(str, values.cat.categories))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), pa.array(kinds, pa.string()))
    if values.dtype.kind in "biuf":
        numbers = pa.array(values.to_numpy(dtype=np.float64, na_value=np.nan), from_pandas=True)
        return numbers.cast(pa.bool_()) if values.dtype.kind == "b" else numbers
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values, from_pandas=True)
    with suppress(pa.ArrowException, TypeError, ValueError):  # Arrow joins no arrays of different types.
        vectors = values.map(lambda cell: np.asarray(cell, np.float64), na_action="ignore")
        return pa.array(vectors, pa.large_list(pa.float64()), from_pandas=True)
    raise InputError(f"Column {name!r} of X holds neither numbers alone nor text alone, nor flat vectors.")
