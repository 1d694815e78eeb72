"""Indices built on scatter matrices: T of all rows, S_w pooled within clusters, S_b = T - S_w.

AIC and BIC are here too, in two unrelated forms.
"""

import math
from functools import partial

import numpy as np
from scipy.special import gammaln

from dcluster.measures.indices.base import index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import SINGULAR_CLUSTER, Partition, Undefined

_SINGULAR = "the pooled scatter matrix is singular"
_ratio_index = partial(index, undefined=f"{_SINGULAR}; all centroids coincide", needs=Needs.SCATTER)
_PRIOR = 0.1  # the shape, the rate and the pseudo-count of the Normal-Gamma prior, whose mean is 0
_LOG_TAU = math.log(math.tau)


def _pooled_log_det(p: Partition) -> float:
    if math.isnan(p.scatter.pooled_log_det):
        raise Undefined(_SINGULAR)
    return p.scatter.pooled_log_det


def _eigenvalues(p: Partition) -> np.ndarray:
    """Those of S_w^-1 S_b. Unlike det T, they keep their digits when clusters lie far apart."""
    _pooled_log_det(p)
    scale = np.sqrt(p.scatter.pooled.diagonal())
    root = np.linalg.cholesky(p.scatter.pooled / scale / scale[:, None])
    weighted = np.sqrt(p.sizes)[:, None] * p.centroid_offsets / scale
    return np.linalg.svd(np.linalg.solve(root, weighted.T), compute_uv=False) ** 2


@_ratio_index("elbow", "Scott and Symons 1971")
def det_ratio(p: Partition) -> float:
    """det T / det S_w."""
    return np.prod(1 + _eigenvalues(p))


@_ratio_index("elbow", "Scott and Symons 1971")
def log_det_ratio(p: Partition) -> float:
    """n ln(det T / det S_w)."""
    return p.n_rows * np.log1p(_eigenvalues(p)).sum()


@_ratio_index("elbow", "Friedman and Rubin 1967")
def trace_wib(p: Partition) -> float:
    """The trace of S_w^-1 S_b."""
    return _eigenvalues(p).sum()


@index("elbow", "Marriott 1971", _SINGULAR, needs=Needs.SCATTER)
def ksq_detw(p: Partition) -> float:
    """K^2 det S_w."""
    value = p.n_clusters**2 * np.exp(_pooled_log_det(p))
    if not 0 < value < np.inf:
        raise Undefined("the determinant is beyond the range of floating point")
    return value


@index("lower", "Scott and Symons 1971", SINGULAR_CLUSTER, needs=Needs.SCATTER)
def scott_symons(p: Partition) -> float:
    """The sum over clusters of n_c ln det(covariance)."""
    if np.isnan(p.scatter.covariance_log_dets).any():
        raise Undefined(SINGULAR_CLUSTER)
    return (p.sizes * p.scatter.covariance_log_dets).sum()


def _pooled_deviance(p: Partition) -> float:
    """-2 D x the log marginal likelihood of one Gaussian per cluster for all its coordinates, pooled."""
    centroids = p.moments.centroids + p.X[0]
    count, mean = p.sizes * p.n_features, centroids.mean(axis=1)
    squares = (p.moments.squares + p.sizes[:, None] * (centroids - mean[:, None]) ** 2).sum(axis=1)
    weight, shape = _PRIOR + count, _PRIOR + count / 2
    rate = _PRIOR + squares / 2 + _PRIOR * count * mean**2 / (2 * weight)
    likelihood = np.log(_PRIOR / weight) / 2 - count / 2 * _LOG_TAU + gammaln(shape) - gammaln(_PRIOR)
    likelihood += _PRIOR * math.log(_PRIOR) - shape * np.log(rate)
    return -2 * p.n_features * likelihood.sum()


def _gaussian(p: Partition, penalty: float) -> float:
    """-2 ln L of one Gaussian per cluster, plus `penalty` a parameter. A singular one makes L infinite."""
    n_parameters = p.n_clusters * p.n_features * (p.n_features + 3) / 2
    return p.n_rows * p.n_features * (1 + _LOG_TAU) + scott_symons(p) + penalty * n_parameters


@index("lower", "Barton's slides")
def aic_pooled(p: Partition) -> float:
    """The slides' AIC, 2 - 2 D ln L: L takes all coordinates of a cluster as draws from one Gaussian."""
    return 2 + _pooled_deviance(p)


@index("lower", "Barton's slides")
def bic_pooled(p: Partition) -> float:
    """The slides' BIC, log10(n) - 2 D ln L. It ranks as aic_pooled does."""
    return math.log10(p.n_rows) + _pooled_deviance(p)


@index("lower", "Akaike 1974", SINGULAR_CLUSTER, needs=Needs.SCATTER, version=2)
def aic_gaussian(p: Partition) -> float:
    """2 q - 2 ln L for one full-covariance Gaussian per cluster, with q = K D (D + 3) / 2 parameters."""
    return _gaussian(p, 2.0)


@index("lower", "Schwarz 1978", SINGULAR_CLUSTER, needs=Needs.SCATTER, version=2)
def bic_gaussian(p: Partition) -> float:
    """q ln n - 2 ln L for the model of aic_gaussian."""
    return _gaussian(p, math.log(p.n_rows))
