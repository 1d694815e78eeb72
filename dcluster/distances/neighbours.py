"""The k nearest neighbours of every row."""

from functools import partial
from typing import Any

import numpy as np
import psutil

from dcluster.data.chunks import Chunks
from dcluster.distances.exact import distance_block
from dcluster.distances.lists import Lists, make_keys, rows_of, tags_of
from dcluster.distances.rows import Rows, as_rows, check_k
from dcluster.distances.search import search_within
from dcluster.errors import InputError
from dcluster.parallel import map_threads, spans

_LABEL = "Finding neighbours"


def knn(X: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest neighbours of every row, exactly: (N, k) NumPy arrays of distances and of row numbers.

    Distances are Euclidean and ascending, and ties go to the lower row. A row is not its own neighbour, but
    its duplicates are. `X` is an array, a data frame, a Dask array, or the path of a file or Parquet folder.
    """
    rows = as_rows(X)
    n = rows.shape[0]
    k = check_k(k, n)
    _check_memory(n, k)
    if not isinstance(rows, Chunks):
        distances, indices = _in_memory(rows, np.arange(n), k)
        return distances, indices

    from dcluster.distances.cells import reduce_in_cells  # imports Dask

    groups = reduce_in_cells(rows, k, _unchanged, None)
    whole = Lists.blank(n, k)
    while groups:
        keys, lists = groups.pop()
        whole.put(rows_of(keys), Lists(lists.distances, rows_of(lists.keys)))
    return whole.distances, whole.keys


def count_other_class(X: Rows, classes: Any, k: int) -> np.ndarray:
    """How many rows have 0, 1, ..., k of their k nearest neighbours in another class.

    `classes` is a NumPy or Dask array of int32. For chunked rows, no neighbour list leaves the workers.
    """
    k = check_k(k, X.shape[0])
    if isinstance(X, Chunks):
        from dcluster.distances.cells import reduce_in_cells

        return np.sum(reduce_in_cells(X, k, _other_class, X.align(classes)), axis=0)
    _check_memory(len(X), k)
    keys = make_keys(0, len(X), np.asarray(classes))
    return _other_class(keys, _in_memory(X, keys, k))


def _check_memory(n: int, k: int) -> None:
    needed, present = 32 * n * k, psutil.virtual_memory().total
    if needed > present:
        raise InputError(
            f"{k:,} neighbours for each of {n:,} rows need {needed / 2**30:,.0f} GiB of memory, and this "
            f"machine has {present / 2**30:,.0f} GiB. Choose a smaller k."
        )


def _in_memory(X: np.ndarray, keys: np.ndarray, k: int) -> Lists:
    if k * k > max(4096, 16 * len(X)):  # Inserting into lists this long costs more than meeting every row.
        blocks = map_threads(partial(_by_sorting, X, k), spans(len(X), 2**21 // len(X) + 1), label=_LABEL)
        distances, indices = map(np.concatenate, zip(*blocks, strict=True))
        return Lists(distances, keys[indices])
    return search_within(X, keys, k, label=_LABEL)[1]


def _by_sorting(X: np.ndarray, k: int, block: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    distances = distance_block(X[slice(*block)], X)
    np.fill_diagonal(distances[:, block[0] :], np.inf)
    indices = np.empty((len(distances), k), np.int64)
    for row, nearest in zip(distances, indices, strict=True):
        near = np.flatnonzero(row <= np.partition(row, k - 1)[k - 1])
        nearest[:] = near[np.argsort(row[near], kind="stable")[:k]]
    return np.take_along_axis(distances, indices, axis=1), indices


def _unchanged(keys: np.ndarray, lists: Lists) -> tuple[np.ndarray, Lists]:
    return keys, lists


def _other_class(keys: np.ndarray, lists: Lists) -> np.ndarray:
    others = np.count_nonzero(tags_of(lists.keys) != tags_of(keys)[:, None], axis=1)
    return np.bincount(others, minlength=lists.keys.shape[1] + 1)
