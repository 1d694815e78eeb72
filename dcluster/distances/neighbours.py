"""The k nearest neighbours of every row."""

from functools import partial
from typing import Any

import numpy as np
import psutil

from dcluster.aliases import Location, MetricName, TableLike
from dcluster.data.large.chunks import Chunks
from dcluster.distances.given import as_space
from dcluster.distances.lists import Lists, make_keys, rows_of, tags_of
from dcluster.distances.rows import Matrix, as_rows, check_k
from dcluster.distances.search import search_within
from dcluster.distances.spaces import ALL, Cosine, Points, Space, between, chord_to_cosine
from dcluster.errors import InputError
from dcluster.parallel import map_threads, spans

_LABEL = "Finding neighbours"


def knn(
    X: TableLike | Location, k: int, *, metric: MetricName = "euclidean"
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest neighbours of every row, exactly.

    Ties go to the lower row. A row is not its own neighbour, but its duplicates are.

    Parameters
    ----------
    X : array-like, DataFrame, sparse matrix, Dask collection or path
        The rows. A path names a file or a Parquet folder. Categories and gaps in a table are encoded and
        filled, with a warning.
    k : int
        How many neighbours. It must be less than the number of rows.
    metric : str, default="euclidean"
        "euclidean", "cosine" (1 - cos), "manhattan", "gower", "precomputed" if `X` is the matrix of
        distances, or "auto": cosine for vectors and sparse rows, Gower's for a table with categories, and
        else Euclidean.

    Returns
    -------
    distances : ndarray of shape (n_samples, k)
        Each row's distances to its neighbours, ascending.
    neighbours : ndarray of shape (n_samples, k)
        Their row numbers.

    Examples
    --------
    >>> import dcluster
    >>> distances, neighbours = dcluster.knn([[0, 0], [3, 4], [3, 0]], 1)
    >>> distances.tolist(), neighbours.tolist()
    ([[3.0], [4.0], [3.0]], [[2], [2], [0]])
    """
    return find_neighbours(as_space(X, metric), k)


def find_neighbours(X: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    """`knn`, for a `Space` or for Euclidean rows that are known to be features."""
    if isinstance(X, Cosine):
        chords, indices = find_neighbours(X.X, k)
        return chord_to_cosine(chords), indices
    rows = X if isinstance(X, Space) else as_rows(X)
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


def count_other_class(X: Matrix | Space, classes: Any, k: int) -> np.ndarray:
    """How many rows have 0, 1, ..., k of their k nearest neighbours in another class.

    `classes` is a NumPy or Dask array of int32. For chunked rows, no neighbour list leaves the workers.
    """
    k, X = check_k(k, X.shape[0]), as_rows(X.X) if isinstance(X, Cosine) else X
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


def _in_memory(X: Points, keys: np.ndarray, k: int) -> Lists:
    # Inserting into long lists costs more than meeting every row.
    if isinstance(X, Space) or k * k > max(4096, 16 * len(X)):
        blocks = map_threads(partial(_by_sorting, X, k), spans(len(X), 2**21 // len(X) + 1), label=_LABEL)
        distances, indices = map(np.concatenate, zip(*blocks, strict=True))
        return Lists(distances, keys[indices])
    return search_within(X, keys, k, label=_LABEL)[1]


def _by_sorting(X: Points, k: int, block: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    distances = between(X, slice(*block), ALL)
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
