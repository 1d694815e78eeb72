"""Awkward data, and the slow and obvious way to measure it."""

import dask.array as da
import numpy as np
from scipy.spatial.distance import cdist

from dcluster.data.large import chunks
from dcluster.distances import cells, radius, rows
from dcluster.distances.radius import points_and_radii
from dcluster.distances.rows import as_rows

KINDS = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "sorted": lambda rng, n, d: np.sort(rng.normal(size=(n, d)), axis=0),
    "grid": lambda rng, n, d: rng.integers(0, 4, (n, d)),
    "decimals": lambda rng, n, d: rng.integers(0, 9, (n, d)) / 10,
    "duplicates": lambda rng, n, d: rng.normal(size=(6, d))[np.minimum(rng.geometric(0.6, n), 6) - 1],
    "constant": lambda rng, n, d: np.ones((n, d)),
    "float32": lambda rng, n, d: rng.normal(size=(n, d)).astype(np.float32),
    "uint8": lambda rng, n, d: rng.integers(0, 256, (n, d), dtype=np.uint8),
    "offset": lambda rng, n, d: rng.normal(size=(n, d)) + 1e8,
    "far_blobs": lambda rng, n, d: rng.normal(size=(n, d)) + 1e8 * rng.integers(0, 3, (n, 1)),
    "blobs": lambda rng, n, d: rng.normal(size=(n, d)) + 30 * rng.integers(0, 4, (n, 1)),
    "wide_range": lambda rng, n, d: rng.normal(size=(n, d)) * 10.0 ** rng.integers(-40, 40, (n, 1)),
    "underflow": lambda rng, n, d: rng.normal(size=(n, d)) * 1e-162,
    "adjacent_floats": lambda rng, n, d: 1 + rng.integers(0, 3, (n, d)) * 2.0**-52,
}


def all_distances(X):
    """SciPy's distances, with each row infinitely far from itself."""
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    return distances


def brute_knn(X, k):
    distances = all_distances(X)
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, indices, axis=1), indices


def chunked(X, rng, n_chunks=5):
    """X in random chunks of rows, of which some may be empty, and of columns."""
    cuts = np.sort([0, *rng.integers(0, len(X), n_chunks - 1), len(X)])
    return da.from_array(X, chunks=(tuple(np.diff(cuts)), *(max(1, d - 1) for d in X.shape[1:])))


def shrink_chunks(monkeypatch):
    """Make a few hundred rows go the way that millions do."""
    monkeypatch.setattr(rows, "SMALL_VALUES", 0)
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 600)
    monkeypatch.setattr(cells, "CELL_BYTES", 40_000)
    monkeypatch.setattr(radius, "DIRECT_ROWS", 0)


def kth_radius(X, rows, k):
    return points_and_radii(as_rows(X), rows, k)[1]
