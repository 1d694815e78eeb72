"""AIC and BIC, in two unrelated forms."""

import math

import numpy as np
from scipy.special import gammaln

from dcluster.measures.indices.base import index
from dcluster.measures.indices.catalog.covariance import scott_symons
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import Partition
from dcluster.measures.indices.undefined import SINGULAR_CLUSTER

_PRIOR = 0.1  # the shape, the rate and the pseudo-count of the Normal-Gamma prior, whose mean is 0
_LOG_TAU = math.log(math.tau)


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
