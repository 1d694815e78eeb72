"""k-means along the directions in which must-linked rows differ least."""

import numpy as np
from scipy.linalg import eigh

from dcluster.algorithms.constrained.models import Linear, one_hot

_STEPS = 10


def learn_directions(Z: np.ndarray, must: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each fit, the generalised eigenvectors of the total covariance against that of must-links.

    The latter is shrunk, the more the fewer they are. `Z` holds the constraints' first rows, then their
    second, then a sample of all rows. The result is (fits, directions, features), the most telling first.
    """
    m, d = len(must), Z.shape[1]
    gaps = (Z[:m] - Z[m : 2 * m])[must].astype(np.float64)
    total = np.atleast_2d(np.cov(Z.T, bias=True))
    target = 0.9 * total + (0.1 * np.trace(total) / d + 1e-12) * np.eye(d)
    directions = []
    for counts in weights[:, must]:
        within = (gaps.T * counts @ gaps / 2 + d * target) / (counts.sum() + d)
        directions.append(eigh(total, within, check_finite=False)[1].T[::-1])
    return np.array(directions, dtype=np.float32)


def fit_projected(Z: np.ndarray, directions: np.ndarray, n_clusters: int, rng: np.random.Generator) -> Linear:
    """Lloyd's k-means on each fit's projection of Z, from greedy k-means++ seeds."""
    points = directions @ Z.T
    centres = _seeds(points, n_clusters, rng)
    for _ in range(_STEPS):
        closeness = centres @ points - (centres**2).sum(axis=2, keepdims=True) / 2
        members = one_hot(closeness.argmax(axis=1), n_clusters)
        sizes = members.sum(axis=2, keepdims=True)
        centres = np.where(sizes > 0, members @ points.mT / np.maximum(sizes, 1), centres)
    variance = ((points - centres.mT @ members) ** 2).mean(axis=(1, 2), keepdims=True) + 1e-6
    intercepts = -(centres**2).sum(axis=2, keepdims=True) / 2
    return Linear(np.concatenate([centres @ directions, intercepts], axis=2) / variance)


def _seeds(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    fits, _, n = points.shape
    each, norms = np.arange(fits)[:, None], (points**2).sum(axis=1)
    nearest = np.full((fits, n), np.inf, dtype=np.float32)
    chosen: list[np.ndarray] = []
    for _ in range(count):
        chances: np.ndarray = np.cumsum(nearest if chosen else np.ones((fits, n)), axis=1)
        trials = (chances[:, None] < rng.random((4, 1)) * chances[:, None, -1:]).sum(axis=2).clip(max=n - 1)
        rows = points.mT[each, trials]
        reach = np.minimum(nearest[:, None], norms[:, None] - 2 * rows @ points + norms[each, trials, None])
        best = reach.sum(axis=2).argmin(axis=1)
        nearest = reach[each[:, 0], best].clip(min=0)
        chosen.append(rows[each[:, 0], best])
    return np.stack(chosen, axis=1)
