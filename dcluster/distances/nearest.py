"""The nearest of some rows to each of others."""

from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from dcluster.distances.exact import distance_block

_TREE_FEATURES = 6
_BLOCK_PAIRS = 2**20


def nearest_rows(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each query, the position of a nearest one among `rows`."""
    if rows.shape[1] <= _TREE_FEATURES:
        return KDTree(rows).query(queries)[1]
    blocks = np.array_split(queries, 1 + len(queries) * len(rows) // _BLOCK_PAIRS)
    return np.concatenate([distance_block(block, rows, squared=True).argmin(axis=1) for block in blocks])


def follow_nearest(X: np.ndarray, labels: np.ndarray, *, most: int | None = None) -> np.ndarray:
    """The labels, with each noise row in the cluster of the nearest row that has one, of `most` such rows."""
    noise, labels = labels < 0, labels.copy()
    if noise.any():
        known = np.flatnonzero(~noise)
        known = known[sample_rows(len(known), most)] if most else known
        labels[noise] = labels[known][nearest_rows(X[noise], X[known])]
    return labels


@lru_cache(maxsize=8)
def sample_rows(n_rows: int, size: int) -> np.ndarray:
    """At most `size` row numbers in order. They depend on nothing else, and a larger sample holds them."""
    return np.sort(np.random.default_rng(n_rows).permutation(n_rows)[:size])
