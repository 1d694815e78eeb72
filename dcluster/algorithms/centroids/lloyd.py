"""k-means as the algorithms call it.

The steps and the random draws are scikit-learn's, so a seed gives its partition unless rounding settles a
tie. `select` makes hundreds of small fits on threads, where scikit-learn's checks and Python loops would take
most of the time and hold the GIL. Small fits are therefore compiled. Large or degenerate ones are left to it.
"""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.utils import check_random_state

from dcluster.jit import kernel

_MOST_ROWS = 10_000
_MOST_STEPS = 300
_BLOCK_ROWS = 256


class Run(NamedTuple):
    """The labels, the centres, and the sum of squared distances from the rows to theirs."""

    labels: np.ndarray
    centres: np.ndarray
    inertia: float


def kmeans(
    X: np.ndarray, n_clusters: int, n_init: int, seed: int | np.random.RandomState | None, tol: float = 1e-4
) -> Run:
    """The best run of `n_init` from greedy k-means++ seeds (Arthur and Vassilvitskii, 2007)."""
    random = check_random_state(seed)
    if len(X) > _MOST_ROWS:
        return _by_scikit_learn(KMeans(n_clusters, n_init=n_init, tol=tol, random_state=random), X)
    centred, n_trials = np.subtract(X, X.mean(axis=0), order="C"), 2 + int(np.log(n_clusters))
    best = None
    for _ in range(n_init):
        first, draws = int(random.random_sample() * len(X)), random.random_sample((n_clusters - 1, n_trials))
        run = lloyd(X, X[_seeds(centred, first, draws)], tol)
        if best is None or run.inertia < best.inertia * (1 - 1e-12):  # not the same partition, renumbered
            best = run
    assert best
    return best


def lloyd(X: np.ndarray, start: np.ndarray, tol: float) -> Run:
    """Lloyd's steps from the centres `start`, until their squared shift is `tol` times the mean variance."""
    if len(X) <= _MOST_ROWS:
        mean = X.mean(axis=0)
        centres, labels = np.subtract(start, mean, order="C"), np.full(len(X), -1, np.int32)
        inertia = _iterate(np.subtract(X, mean, order="C"), centres, labels, float(tol))
        if np.isfinite(inertia):
            return Run(labels, centres + mean, inertia)
    return _by_scikit_learn(KMeans(len(start), init=start, n_init=1, tol=tol), X)


def _by_scikit_learn(estimator: KMeans, X: np.ndarray) -> Run:
    estimator.fit(X)
    return Run(estimator.labels_, estimator.cluster_centers_, float(estimator.inertia_))


@kernel()
def _seeds(X: np.ndarray, first: int, draws: np.ndarray) -> np.ndarray:
    """The rows to start from. Each row of `draws` proposes some, of which the most useful is taken."""
    norms, nearest = _squared_norms(X), np.full(len(X), np.inf)
    seeds, trials = np.empty(len(draws) + 1, np.int64), np.full(1, first)
    for step in range(len(seeds)):
        reach, totals = np.dot(X[trials], X.T), np.zeros(len(trials))
        for t in range(len(trials)):
            for i in range(len(X)):
                reach[t, i] = min(nearest[i], max(norms[trials[t]] - 2 * reach[t, i] + norms[i], 0.0))
                totals[t] += reach[t, i]
        best = totals.argmin()
        seeds[step], nearest = trials[best], reach[best]
        if step < len(draws):
            trials = np.minimum(np.searchsorted(np.cumsum(nearest), draws[step] * totals[best]), len(X) - 1)
    return seeds


@kernel()
def _iterate(X: np.ndarray, centres: np.ndarray, labels: np.ndarray, tol: float) -> float:
    """Move the centres and set the labels. Gives the inertia, or NaN if a cluster falls empty."""
    settled, shift = tol * _squared_norms(X).sum() / X.size, np.inf
    for step in range(_MOST_STEPS + 1):
        has_changed = _assign(X, centres, labels)
        sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
        for i in range(len(X)):
            total, row = sums[labels[i]], X[i]
            sizes[labels[i]] += 1
            for f in range(len(row)):
                total[f] += row[f]
        if sizes.min() == 0:
            return np.nan
        if not has_changed or shift <= settled or step == _MOST_STEPS:
            break
        shift = 0.0
        for c in range(len(centres)):
            for f in range(X.shape[1]):
                mean = sums[c, f] * (1 / sizes[c])
                shift += (mean - centres[c, f]) ** 2
                centres[c, f] = mean
    inertia = 0.0
    for i in range(len(X)):
        for f in range(X.shape[1]):
            inertia += (X[i, f] - centres[labels[i], f]) ** 2
    return inertia


@kernel()
def _assign(X: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> bool:
    """Give each row its nearest centre, and say whether any label changed."""
    norms, has_changed = _squared_norms(centres), False
    for start in range(0, len(X), _BLOCK_ROWS):
        products = np.dot(centres, X[start : start + _BLOCK_ROWS].T)
        least, nearest = np.full(products.shape[1], np.inf), np.zeros(products.shape[1], np.int64)
        for c in range(len(centres)):
            for i in range(len(least)):
                excess = norms[c] - 2 * products[c, i]
                nearest[i] = c if excess < least[i] else nearest[i]
                least[i] = min(least[i], excess)
        for i in range(len(least)):
            has_changed |= labels[start + i] != nearest[i]
            labels[start + i] = nearest[i]
    return has_changed


@kernel()
def _squared_norms(X: np.ndarray) -> np.ndarray:
    norms = np.zeros(len(X))
    for i in range(len(X)):
        for f in range(X.shape[1]):
            norms[i] += X[i, f] * X[i, f]
    return norms
