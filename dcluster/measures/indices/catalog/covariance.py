"""Indices built on scatter matrices: T of all rows, S_w pooled within clusters, S_b = T - S_w."""

import math
from functools import partial

import numpy as np

from dcluster.measures.indices.base import Index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import Partition
from dcluster.measures.indices.undefined import SINGULAR_CLUSTER, Undefined

_SINGULAR = "the pooled scatter matrix is singular"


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


def ksq_detw(p: Partition) -> float:
    value = p.n_clusters**2 * np.exp(_pooled_log_det(p))
    if not 0 < value < np.inf:
        raise Undefined("the determinant is beyond the range of floating point")
    return value


def scott_symons(p: Partition) -> float:
    if np.isnan(p.scatter.covariance_log_dets).any():
        raise Undefined(SINGULAR_CLUSTER)
    return (p.sizes * p.scatter.covariance_log_dets).sum()


_ratio_index = partial(Index, undefined=f"{_SINGULAR}; all centroids coincide", needs=Needs.SCATTER)

INDICES = [
    _ratio_index(
        "det_ratio",
        "elbow",
        "det T / det S_w.",
        lambda p: np.prod(1 + _eigenvalues(p)),
        "Scott and Symons 1971",
    ),
    _ratio_index(
        "log_det_ratio",
        "elbow",
        "n ln(det T / det S_w).",
        lambda p: p.n_rows * np.log1p(_eigenvalues(p)).sum(),
        "Scott and Symons 1971",
    ),
    _ratio_index(
        "trace_wib",
        "elbow",
        "The trace of S_w^-1 S_b.",
        lambda p: _eigenvalues(p).sum(),
        "Friedman and Rubin 1967",
    ),
    Index("ksq_detw", "elbow", "K^2 det S_w.", ksq_detw, "Marriott 1971", _SINGULAR, Needs.SCATTER),
    Index(
        "scott_symons",
        "lower",
        "The sum over clusters of n_c ln det(covariance).",
        scott_symons,
        "Scott and Symons 1971",
        SINGULAR_CLUSTER,
        Needs.SCATTER,
    ),
]
