"""NumPy's .npy files. Pickled objects are never loaded."""

import io

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from dcluster.data.tables.limits import check_shape
from dcluster.data.tables.table import Table, by_row
from dcluster.errors import InputError

MAGIC = b"\x93NUMPY"


def parse(content: bytes, source: str) -> Table:
    """A matrix, a vector as one column, or a record array with its names."""
    array = np.load(io.BytesIO(content), allow_pickle=False)
    if array.ndim not in (1, 2):
        raise InputError(f"{source} has the shape {array.shape}, but a table has rows and columns.")
    if array.dtype.names:
        columns = {name: array[name] for name in array.dtype.names}
    else:
        matrix = array[:, None] if array.ndim == 1 else array
        check_shape(source, *matrix.shape)
        columns = {f"column{i + 1}": column for i, column in enumerate(matrix.T)}
    data = pa.table({name: _column(values, source) for name, values in columns.items()})
    return Table(source, data, by_row(source))


def _column(values: np.ndarray, source: str) -> pa.Array:
    if values.ndim != 1 or values.dtype.kind not in "biufUSM":
        raise InputError(f"{source} must hold one real number or text in each cell, not {values.dtype}.")
    plain: dict[str, DTypeLike] = {"f": np.float64, "S": str, "M": "datetime64[us]"}
    return pa.array(values.astype(plain.get(values.dtype.kind, values.dtype.newbyteorder("="))))
