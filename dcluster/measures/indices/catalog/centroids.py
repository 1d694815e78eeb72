"""Indices built on centroids and the distances to them."""

import math

import numpy as np

from dcluster.measures.gap import expected_log_within
from dcluster.measures.indices.base import index
from dcluster.measures.indices.partition import NO_SPREAD, Partition, Undefined, ratio

_TWO_COINCIDE = "two centroids coincide"
_ALL_COINCIDE = "all centroids coincide"
_FLAT_CLUSTER = "the rows of a cluster are equal, or it has one"
_ON_CENTROID = "a row lies on the centroid of another cluster"


@index("higher", "Calinski and Harabasz 1974", f"{NO_SPREAD}; {_ALL_COINCIDE}")
def calinski_harabasz(p: Partition) -> float:
    """The variance ratio (B / (K - 1)) / (W / (n - K))."""
    degrees = (p.n_rows - p.n_clusters) / (p.n_clusters - 1)
    return degrees * ratio(p.between_squares.sum(), p.within_squares, NO_SPREAD)


@index("lower", "Davies and Bouldin 1979", _TWO_COINCIDE)
def davies_bouldin(p: Partition) -> float:
    """The mean over i of the largest (r_i + r_j) / d(centroids); r is the mean distance to a centroid."""
    worst = (np.nanmax((p.radii[some, None] + p.radii) / gaps, axis=1) for some, gaps in p.centroid_gaps())
    return sum(block.sum() for block in worst) / p.n_clusters


@index("lower", "Handl and Knowles 2007")
def deviation(p: Partition) -> float:
    """The sum of the distances from rows to their centroids."""
    return p.moments.deviations.sum()


@index("elbow", "Edwards and Cavalli-Sforza 1965")
def trace_w(p: Partition) -> float:
    """W, the k-means objective."""
    return p.within_squares


@index("elbow", "Ball and Hall 1965")
def ball_hall(p: Partition) -> float:
    """The mean over clusters of the mean squared distance to the centroid."""
    return (p.moments.squares.sum(axis=1) / p.sizes).mean()


@index("lower", "Banfield and Raftery 1993", _FLAT_CLUSTER)
def banfeld_raftery(p: Partition) -> float:
    """The sum over clusters of n_c ln(mean squared distance to the centroid)."""
    variances = p.moments.squares.sum(axis=1) / p.sizes
    if not variances.all():
        raise Undefined(_FLAT_CLUSTER)
    return (p.sizes * np.log(variances)).sum()


@index("elbow", "Hartigan 1975", f"{NO_SPREAD}; {_ALL_COINCIDE}")
def log_ss_ratio(p: Partition) -> float:
    """ln(B / W)."""
    return np.log(ratio(p.between_squares.sum(), p.within_squares, NO_SPREAD))


@index("higher", "Pakhira, Bandyopadhyay and Maulik 2004", f"{NO_SPREAD}; {_ALL_COINCIDE}")
def pbm(p: Partition) -> float:
    """(The deviation of one cluster / the deviation x the greatest distance between centroids / K)^2."""
    gain = ratio(p.rows.whole.moments.deviations[0], p.moments.deviations.sum(), NO_SPREAD)
    return (gain * p.greatest_gap / p.n_clusters) ** 2


@index("higher", "Ratkowsky and Lance 1978", _ALL_COINCIDE)
def ratkowsky_lance(p: Partition) -> float:
    """sqrt(R / K); R is the mean of B / (B + W) over the features that vary."""
    between, total = p.between_squares, p.rows.whole.moments.squares[0]
    return math.sqrt((between[total > 0] / total[total > 0]).mean() / p.n_clusters)


@index("lower", "Ray and Turi 1999", _TWO_COINCIDE)
def ray_turi(p: Partition) -> float:
    """W / n over the least squared distance between centroids."""
    return p.within_squares / p.n_rows / p.least_gap**2


@index("lower", "Halkidi, Vazirgiannis and Batistakis 2000", _TWO_COINCIDE)
def sd_dis(p: Partition) -> float:
    """The sum of 1 / (a centroid's summed distance to the others), x their greatest / least distance."""
    closeness = sum((1 / np.nansum(gaps, axis=1)).sum() for _, gaps in p.centroid_gaps())
    return p.greatest_gap / p.least_gap * closeness


@index(
    "higher",
    "Wemmert and Gancarski, as given by Desgraupes 2017",
    _ON_CENTROID,
    reads_rows=True,
    is_mean=True,
)
def wemmert_gancarski(p: Partition) -> float:
    """The size-weighted mean of max(0, 1 - a cluster's mean d(own centroid) / d(nearest other centroid))."""
    ratios = np.empty(p.n_rows)
    for some, distances in p.distances_to_centroids(p.rows.shifted):
        at_own = np.arange(len(distances)), p.labels[some]
        own = distances[at_own]
        distances[at_own] = np.inf
        other = distances.min(axis=1)
        if not other.all():
            raise Undefined(_ON_CENTROID)
        ratios[some] = own / other
    return np.maximum(p.sizes - np.bincount(p.labels, ratios), 0).sum() / p.n_rows


@index("higher", "Tibshirani, Walther and Hastie 2001", NO_SPREAD, needs_refit=True)
def gap(p: Partition) -> float:
    """The mean of ln W on uniform reference data, clustered anew, minus ln W."""
    from sklearn.cluster import KMeans  # slow to import, and no other index needs it

    if p.within_squares == 0:
        raise Undefined(NO_SPREAD)
    # Labels alone do not tell which algorithm made them, so k-means clusters the references.
    known = p.rows.reference_log_within
    if p.n_clusters not in known:
        kmeans = KMeans(p.n_clusters, n_init=3, random_state=0)
        known[p.n_clusters], _ = expected_log_within(p.X, kmeans.fit_predict, seed=0)
    return known[p.n_clusters] - math.log(p.within_squares)
