"""A caller's DataFrame as a table with typed columns."""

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
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        raise InputError(f"Column {name!r} of X holds neither numbers alone nor text alone.") from None
