"""What callers pass to `knn`, `cbo`, `rvalue` and `score`, as a matrix and its metric."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from dcluster.data import as_matrix
from dcluster.data.cells.missing import UNDECLARED
from dcluster.data.large.chunks import Chunks
from dcluster.data.tables import arrays
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.frames import as_column, as_frame
from dcluster.data.tables.notes import Note
from dcluster.distances.metric import Metric
from dcluster.distances.rows import Matrix, as_rows
from dcluster.distances.spaces import Space
from dcluster.preprocess import Dataset, as_dataset, read_dataset
from dcluster.preprocess.columns.fitting import fit_matrix
from dcluster.preprocess.datasets.metrics import check_metric, resolve_metric, warn_if_distances
from dcluster.warn import warn


def as_space(X: Any, metric: str = "euclidean") -> Matrix | Space:
    """Anything that `read_given` takes, as Euclidean rows or as a space. One that is either stays."""
    if not isinstance(X, Space | Chunks):
        matrix, resolved = read_given(X, metric)
        X = resolved.space(matrix)
    return X if isinstance(X, Space) else as_rows(X)


def read_given(X: Any, metric: str) -> tuple[Any, Metric]:
    """An array, table, dataset, path, sparse matrix or Dask collection as a matrix of its kind.

    A table of numbers keeps all its columns. Any other is encoded as for `select`, with a warning.
    """
    check_metric(metric)
    if isinstance(X, str | os.PathLike):
        X = read_rows(X)
    elif is_lazy(X) and hasattr(X, "columns") and _needs_encoding(X):
        X = _encoded(X)
    elif not is_lazy(X) and (frame := as_frame(X)) is not None:
        X = _from_frame(frame.infer_objects(), fill=metric != "precomputed")
    elif as_column(X) is not None:
        X = _encoded(X)
    if isinstance(X, Dataset):
        return X.X, Metric.of(metric, X)
    if not (is_lazy(X) or issparse(X)):
        X = as_matrix(X)
        if metric != "precomputed":
            warn_if_distances(X)
    return X, Metric(resolve_metric(metric, (), is_sparse=issparse(X)))


def read_rows(path: str | os.PathLike, *, target: str | None = None) -> Dataset:
    """The dataset at a path, with a warning if any column was left out or changed."""
    dataset = read_dataset(path, target=target)
    if dataset.treatment:
        warn(f"{dataset.source}: {'; '.join(dataset.treatment)}.")
    return dataset


def _needs_encoding(frame: Any) -> bool:
    """Whether a Dask DataFrame has categories or gaps."""
    return any(dtype.kind not in "biuf" for dtype in frame.dtypes) or bool(frame.isna().any().compute().any())


def _from_frame(frame: pd.DataFrame, *, fill: bool) -> Dataset | pd.DataFrame:
    if any(dtype.kind not in "biuf" for dtype in frame.dtypes):
        return _encoded(frame)
    if not fill or frame.empty:
        return frame
    rows = arrays.as_rows(frame.to_numpy(np.float64, na_value=np.nan))
    encoded = fit_matrix(rows, [*map(str, frame.columns)], UNDECLARED, is_named=True)
    _tell(encoded.notes)
    return pd.DataFrame(encoded.X, columns=frame.columns)


def _encoded(table: Any) -> Dataset:
    dataset = as_dataset(table)
    _tell(dataset.notes)
    return dataset


def _tell(notes: Sequence[Note]) -> None:
    if notes:
        warn(f"X: {'; '.join(note.text for note in notes)}.")
