"""A caller's DataFrame as a table with typed columns."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.tables.columns import is_number
from dcluster.data.tables.table import Table, by_row
from dcluster.errors import InputError


def as_frame(X: Any) -> pd.DataFrame | None:
    """`X` as a DataFrame if it is a table of pandas, Polars or Arrow, and else None."""
    X = _as_pandas(X)
    return X if isinstance(X, pd.DataFrame) else None


def as_column(X: Any) -> pd.Series | None:
    """`X` as a Series if it is a flat sequence of texts or of vectors, and else None.

    Nested lists are a matrix, and so is an array of objects whose texts are all numbers.
    """
    X = _as_pandas(X)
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
    """The frame's columns under their names as text. Categories keep any order that they have."""
    columns = [_arrow_column(name, values) for name, values in frame.items()]
    return Table("X", pa.table(columns, names=list(map(str, frame.columns))), by_row("X"))


def _as_pandas(X: Any) -> Any:
    if hasattr(X, "collect_schema"):  # Polars' frames, of which Arrow cannot take the widest integers
        wide = [name for name, kind in X.collect_schema().items() if str(kind).endswith("Int128")]
        X = X.lazy().cast(dict.fromkeys(wide, float)).collect()
    if isinstance(X, pa.Table):  # In Arrow, a dictionary is a way to store numbers too.
        fields = [
            each for each in X.schema if pa.types.is_dictionary(each.type) and is_number(each.type.value_type)
        ]
        for each in fields:
            X = X.set_column(
                X.schema.get_field_index(each.name), each.name, X[each.name].cast(each.type.value_type)
            )
    return X.to_pandas() if hasattr(X, "to_pandas") else X


def _arrow_column(name: object, values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, kinds = values.cat.codes.to_numpy(), values.cat.categories
        if not (values.cat.ordered and kinds.dtype.kind in "iuf"):
            names = pa.array(list(map(str, kinds)), pa.string())
            return pa.DictionaryArray.from_arrays(
                pa.array(codes, mask=codes < 0), names, ordered=values.cat.ordered
            )
        values = values.astype(np.float64)
    if values.dtype.kind in "iu" and not isinstance(values.dtype, pd.SparseDtype):
        return pa.array(
            values.astype(values.dtype.newbyteorder("=")) if isinstance(values.dtype, np.dtype) else values
        )
    if values.dtype.kind in "biuf":
        numbers = pa.array(values.to_numpy(dtype=np.float64, na_value=np.nan), from_pandas=True)
        return numbers.cast(pa.bool_()) if values.dtype.kind == "b" else numbers
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values, from_pandas=True)
    with suppress(pa.ArrowException, TypeError, ValueError):  # Arrow joins no arrays of different types.
        vectors = values.map(lambda cell: np.asarray(cell, np.float64), na_action="ignore")
        return pa.array(vectors, pa.large_list(pa.float64()), from_pandas=True)
    raise InputError(f"Column {name!r} of X holds neither numbers alone nor text alone, nor flat vectors.")
