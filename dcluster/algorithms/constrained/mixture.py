"""A Gaussian mixture whose E step listens to the constraints."""

import numpy as np

from dcluster.algorithms.constrained.constraints import compatibility
from dcluster.algorithms.constrained.models import Linear, Quadratic, SoftClusters, with_ones

_STEPS = 12
_RIDGE = 0.01  # of the mean variance
_SAMPLE_WEIGHT = 0.5  # the weight of the whole sample, as a multiple of that of the constrained rows


def fit_mixture(
    Z: np.ndarray, must: np.ndarray, weights: np.ndarray, start: np.ndarray, *, tied: bool
) -> SoftClusters:
    """Expectation-maximisation, with the two rows of a constraint assigned jointly.

    Args:
        Z: The features of the constraints' first rows, then of their second, then of a sample of all rows.
        weights: (fits, constraints).
        start: Memberships, (fits, clusters, rows).
        tied: All clusters share a covariance. Otherwise each one's is shrunk towards the shared one.
    """
    m, (n, d) = len(must), Z.shape
    columns = with_ones(Z)
    each = _SAMPLE_WEIGHT * max(2 * weights.max(axis=0).sum(), 1) / (n - 2 * m)
    sampled = np.full((len(weights), n - 2 * m), each)
    counts = np.hstack([weights, weights, sampled], dtype=np.float32)[:, None]
    ridge = (_RIDGE * Z.var(axis=0).mean() + 1e-9) * np.eye(d)
    total = ((columns[:d] * counts) @ Z).astype(np.float64)
    squares = None if tied else (Z[:, :, None] * Z[:, None, :]).reshape(n, -1)
    shares = start.copy()
    for step in range(_STEPS):
        shares *= counts
        sums = (shares @ columns.T).astype(np.float64)
        sizes = sums[..., -1] + 1e-3
        means = sums[..., :d] / sizes[..., None]
        shared = (total - means.mT @ sums[..., :d]) / sizes.sum(axis=1)[:, None, None] + ridge
        if squares is None:
            model: SoftClusters = _flat(means, sizes, shared)
        else:
            scatter = (shares.reshape(-1, n) @ squares).reshape(*sizes.shape, d, d)
            scatter = scatter - means[..., None] * sums[..., None, :d]
            own = (scatter + (d + 2) * shared[:, None]) / (sizes + d + 2)[..., None, None] + ridge
            model = _curved(means, sizes, own)
        if step < _STEPS - 1:
            shares = model.memberships(Z)
            first, second = shares[..., :m], shares[..., m : 2 * m]
            to_first, to_second = compatibility(second, must), compatibility(first, must)
            first *= to_first
            second *= to_second
            shares /= shares.sum(axis=1, keepdims=True)
    return model


def _flat(means: np.ndarray, sizes: np.ndarray, covariance: np.ndarray) -> Linear:
    slopes = np.linalg.solve(covariance, means.mT).mT
    intercepts = np.log(sizes) - (slopes * means).sum(axis=2) / 2
    return Linear(np.concatenate([slopes, intercepts[..., None]], axis=2, dtype=np.float32))


def _curved(means: np.ndarray, sizes: np.ndarray, covariances: np.ndarray) -> Quadratic:
    whiten = np.linalg.inv(np.linalg.cholesky(covariances))
    maps = np.concatenate([whiten, -whiten @ means[..., None]], axis=3, dtype=np.float32)
    offsets = np.log(sizes) + np.log(np.diagonal(whiten, axis1=2, axis2=3)).sum(axis=2)
    return Quadratic(maps, offsets.astype(np.float32))
