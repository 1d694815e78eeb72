"""Indices built on density."""

import numpy as np

from dcluster.jit import kernel
from dcluster.measures.indices.base import index
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import Partition, Undefined

_EMPTY_CENTRES = "two clusters have no row near either centroid"


def _variance_norms(p: Partition) -> np.ndarray:
    variances = p.moments.squares / p.sizes[:, None]
    exponent = np.frexp(variances.max())[1]  # changes no digit, and keeps fourth powers in range
    return np.ldexp(np.linalg.norm(np.ldexp(variances, -exponent), axis=1), exponent)


@index("higher", "Moulavi, Jaskowiak, Campello, Zimek and Sander 2014", needs=Needs.DENSITY)
def dbcv(p: Partition) -> float:
    """The size-weighted mean contrast of a cluster's sparsest inner link and its densest link outward."""
    return p.dbcv


@index("lower", "Halkidi, Vazirgiannis and Batistakis 2000", version=2)
def sd_scat(p: Partition) -> float:
    """The mean norm of the clusters' vectors of variances over the norm of the data's."""
    return _variance_norms(p).mean() / _variance_norms(p.rows.whole)[0]


@index("lower", "Halkidi and Vazirgiannis 2001", _EMPTY_CENTRES, reads_rows=True, version=2)
def s_dbw(p: Partition) -> float:
    """sd_scat plus the mean ratio of the density midway between two centroids to that at the denser one."""
    bounds = np.concatenate([[0], np.cumsum(p.sizes)])
    squared_radius = _variance_norms(p).sum() / p.n_clusters**2
    density = _density_between(p.rows.shifted[p.order], bounds, p.moments.centroids, squared_radius)
    if np.isnan(density):
        raise Undefined(_EMPTY_CENTRES)
    return sd_scat(p) + density


@kernel()
def _density_between(
    grouped: np.ndarray, bounds: np.ndarray, centroids: np.ndarray, squared_radius: float
) -> float:
    """The mean, over two clusters, of their rows near their midpoint over those near the denser centroid."""
    n_clusters, total = len(centroids), 0.0
    for a in range(n_clusters):
        for b in range(a):
            near_a = near_b = near_middle = 0
            for cluster in (a, b):
                for i in range(bounds[cluster], bounds[cluster + 1]):
                    to_a = to_b = to_middle = 0.0
                    for f in range(grouped.shape[1]):
                        from_a, from_b = grouped[i, f] - centroids[a, f], grouped[i, f] - centroids[b, f]
                        to_a += from_a * from_a
                        to_b += from_b * from_b
                        to_middle += (from_a + from_b) * (from_a + from_b) / 4
                    near_a += to_a < squared_radius
                    near_b += to_b < squared_radius
                    near_middle += to_middle < squared_radius
            if near_a == near_b == 0:
                return np.nan
            total += near_middle / max(near_a, near_b)
    return 2 * total / (n_clusters * (n_clusters - 1))
