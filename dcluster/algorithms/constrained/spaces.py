"""Features to learn on. None depends on a constraint, so all folds share them.

A space maps row numbers to float32 features that have mean 0 and a total variance of 1 on the sample.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from dcluster.distances import distance_block

Space = Callable[[np.ndarray], np.ndarray]

_LANDMARKS, _KERNEL_FEATURES = 160, 60
_STEP_QUANTILES = (0.08, 0.25, 0.5, 0.75, 0.92)


def principal(source: Space, sample: np.ndarray, most: int, *, whiten: float = 0.0) -> Space:
    """At most `most` principal components. `whiten`, from 0 to 1, evens out their variances."""
    Z = source(sample).astype(np.float64)
    mean = Z.mean(axis=0)
    Z -= mean
    is_wide = Z.shape[1] > len(Z)
    variances, axes = np.linalg.eigh(Z @ Z.T if is_wide else Z.T @ Z)
    kept = max(1, min(most, int(np.count_nonzero(variances > 1e-9 * variances[-1]))))
    variances, axes = variances[: -kept - 1 : -1] + 1e-30, axes[:, : -kept - 1 : -1]
    if is_wide:
        axes = Z.T @ axes / np.sqrt(variances)
    axes = axes * (variances + 1e-3 * variances.mean()) ** (-whiten / 2)
    return centred(lambda rows: (source(rows) - mean) @ axes, sample)


def centred(source: Space, sample: np.ndarray) -> Space:
    """The features as they are, but for their mean and their common scale."""
    Z = source(sample)
    mean, scale = Z.mean(axis=0), np.sqrt(Z.var(axis=0).sum()) or 1.0
    return lambda rows: ((source(rows) - mean) / scale).astype(np.float32)


def gaussian_kernel(source: Space, sample: np.ndarray) -> Space:
    """Nyström features of exp(-d^2 / w), with w half the median squared distance."""
    landmarks = source(sample[:: -(-len(sample) // _LANDMARKS)]).astype(np.float64)
    among = distance_block(landmarks, landmarks, squared=True)
    scale = np.median(among[among > 0]) / 2 if among.any() else 1.0
    values, vectors = np.linalg.eigh(np.exp(-among / scale))
    axes = vectors[:, -_KERNEL_FEATURES:] / np.sqrt(np.maximum(values[-_KERNEL_FEATURES:], 1e-6))

    def features(rows: np.ndarray) -> np.ndarray:
        squares = distance_block(source(rows).astype(np.float64), landmarks, squared=True)
        return np.exp(-np.minimum(squares / scale, 30)) @ axes

    return centred(features, sample)


def steps(ranks: np.ndarray, sample: np.ndarray) -> Space:
    """Soft thresholds on each column of the quantile view, which let a few columns decide as in a tree."""
    return centred(
        lambda rows: expit((ranks[rows][..., None] - _STEP_QUANTILES) * 20).reshape(len(rows), -1), sample
    )


def co_membership(labelings: np.ndarray, sample: np.ndarray, most: int) -> Space:
    """Features in which rows are close if many of the labelings put them together."""
    owners, clusters = np.array([(i, c) for i, row in enumerate(labelings) for c in np.unique(row[sample])]).T

    def indicators(rows: np.ndarray) -> np.ndarray:
        return (labelings[:, rows][owners] == clusters[:, None]).T

    return principal(indicators, sample, most)
