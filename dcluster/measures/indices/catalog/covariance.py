"""Indices built on scatter matrices: T of all rows, S_w pooled within clusters, S_b = T - S_w."""

import math
from functools import partial

import numpy as np

from dcluster.measures.indices.base import index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import Partition
from dcluster.measures.indices.undefined import SINGULAR_CLUSTER, Undefined

_SINGULAR = "the pooled scatter matrix is singular"
_ratio_index = partial(index, undefined=f"{_SINGULAR}; all centroids coincide", needs=Needs.SCATTER)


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
