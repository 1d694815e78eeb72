"""What the functions here accept, and where the work on it is done."""

import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from dcluster.data import as_matrix
from dcluster.data.large.chunks import Chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.errors import InputError
from dcluster.parallel import active_client, map_cluster, map_threads

T = TypeVar("T")
Matrix = np.ndarray | Chunks

SMALL_VALUES = 2**21  # A matrix of no more values than this is handled as one chunk.

_CLUSTER_PAIRS = 2e9  # about a second of work
_THREAD_PAIRS = 2e5


def as_rows(X: Any) -> Matrix:
    """An array, table or Dask collection as a checked matrix, or as chunks if it is large.

    A large array in memory goes to the workers of the active client, if there is one.
    """
    if isinstance(X, Chunks):
        return X
    if is_lazy(X):
        chunks = Chunks.from_dask(X)
        n, d = chunks.shape
        return chunks if n * d > SMALL_VALUES else chunks[np.arange(n)]
    X = as_matrix(X)
    return Chunks.from_matrix(X) if X.size > SMALL_VALUES and active_client() is not None else X


def check_count(name: str, value: Any, least: int) -> int:
    with suppress(TypeError):
        if not isinstance(value, bool) and operator.index(value) >= least:
            return operator.index(value)
    raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_k(k: Any, n_rows: int, *, name: str = "k") -> int:
    if check_count(name, k, 1) >= n_rows:
        raise InputError(
            f"{name} must be less than the number of rows, but it is {k} and there are {n_rows:,}."
        )
    return int(k)


def map_work(function: Callable[..., T], items: Iterable, *shared: Any, pairs: float, label: str) -> list[T]:
    """Map over blocks that compare `pairs` of rows in all: here, on threads or on the cluster, as pays."""
    if pairs < _THREAD_PAIRS:
        return [function(item, *shared) for item in items]
    return (map_threads if pairs < _CLUSTER_PAIRS else map_cluster)(function, items, *shared, label=label)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that spares compiling a kernel twice, for arrays that can and cannot be written."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
