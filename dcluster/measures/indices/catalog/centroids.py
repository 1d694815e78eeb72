"""Indices built on centroids and the distances to them."""

import math

import numpy as np

from dcluster.measures.indices.base import Index
from dcluster.measures.indices.partition import Partition
from dcluster.measures.indices.undefined import NO_SPREAD, Undefined, ratio

_TWO_COINCIDE = "two centroids coincide"
_ALL_COINCIDE = "all centroids coincide"
_FLAT_CLUSTER = "the rows of a cluster are equal, or it has one"
_ON_CENTROID = "a row lies on the centroid of another cluster"


def calinski_harabasz(p: Partition) -> float:
    degrees = (p.n_rows - p.n_clusters) / (p.n_clusters - 1)
    return degrees * ratio(p.between_squares.sum(), p.within_squares, NO_SPREAD)


def davies_bouldin(p: Partition) -> float:
    worst = (np.nanmax((p.radii[some, None] + p.radii) / gaps, axis=1) for some, gaps in p.centroid_gaps())
    return sum(block.sum() for block in worst) / p.n_clusters


def banfeld_raftery(p: Partition) -> float:
    variances = p.moments.squares.sum(axis=1) / p.sizes
    if not variances.all():
        raise Undefined(_FLAT_CLUSTER)
    return (p.sizes * np.log(variances)).sum()


def log_ss_ratio(p: Partition) -> float:
    return np.log(ratio(p.between_squares.sum(), p.within_squares, NO_SPREAD))


def pbm(p: Partition) -> float:
    gain = ratio(p.rows.whole.moments.deviations[0], p.moments.deviations.sum(), NO_SPREAD)
    return (gain * p.greatest_gap / p.n_clusters) ** 2


def ratkowsky_lance(p: Partition) -> float:
    between, total = p.between_squares, p.rows.whole.moments.squares[0]
    return math.sqrt((between[total > 0] / total[total > 0]).mean() / p.n_clusters)


def sd_dis(p: Partition) -> float:
    closeness = sum((1 / np.nansum(gaps, axis=1)).sum() for _, gaps in p.centroid_gaps())
    return p.greatest_gap / p.least_gap * closeness


def wemmert_gancarski(p: Partition) -> float:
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


INDICES = [
    Index(
        "calinski_harabasz",
        "higher",
        "The variance ratio (B / (K - 1)) / (W / (n - K)).",
        calinski_harabasz,
        "Calinski and Harabasz 1974",
        f"{NO_SPREAD}; {_ALL_COINCIDE}",
    ),
    Index(
        "davies_bouldin",
        "lower",
        "The mean over i of the largest (r_i + r_j) / d(centroids); r is the mean distance to a centroid.",
        davies_bouldin,
        "Davies and Bouldin 1979",
        _TWO_COINCIDE,
    ),
    Index(
        "deviation",
        "lower",
        "The sum of the distances from rows to their centroids.",
        lambda p: p.moments.deviations.sum(),
        "Handl and Knowles 2007",
    ),
    Index(
        "trace_w",
        "elbow",
        "W, the k-means objective.",
        lambda p: p.within_squares,
        "Edwards and Cavalli-Sforza 1965",
    ),
    Index(
        "ball_hall",
        "elbow",
        "The mean over clusters of the mean squared distance to the centroid.",
        lambda p: (p.moments.squares.sum(axis=1) / p.sizes).mean(),
        "Ball and Hall 1965",
    ),
    Index(
        "banfeld_raftery",
        "lower",
        "The sum over clusters of n_c ln(mean squared distance to the centroid).",
        banfeld_raftery,
        "Banfield and Raftery 1993",
        _FLAT_CLUSTER,
    ),
    Index(
        "log_ss_ratio", "elbow", "ln(B / W).", log_ss_ratio, "Hartigan 1975", f"{NO_SPREAD}; {_ALL_COINCIDE}"
    ),
    Index(
        "pbm",
        "higher",
        "(The deviation of one cluster / the deviation x the greatest distance between centroids / K)^2.",
        pbm,
        "Pakhira, Bandyopadhyay and Maulik 2004",
        f"{NO_SPREAD}; {_ALL_COINCIDE}",
    ),
    Index(
        "ratkowsky_lance",
        "higher",
        "sqrt(R / K); R is the mean of B / (B + W) over the features that vary.",
        ratkowsky_lance,
        "Ratkowsky and Lance 1978",
        _ALL_COINCIDE,
    ),
    Index(
        "ray_turi",
        "lower",
        "W / n over the least squared distance between centroids.",
        lambda p: p.within_squares / p.n_rows / p.least_gap**2,
        "Ray and Turi 1999",
        _TWO_COINCIDE,
    ),
    Index(
        "sd_dis",
        "lower",
        "The sum of 1 / (a centroid's summed distance to the others), x their greatest / least distance.",
        sd_dis,
        "Halkidi, Vazirgiannis and Batistakis 2000",
        _TWO_COINCIDE,
    ),
    Index(
        "wemmert_gancarski",
        "higher",
        "The size-weighted mean of max(0, 1 - a cluster's mean d(own centroid) / d(nearest other centroid)).",
        wemmert_gancarski,
        "Wemmert and Gancarski, as given by Desgraupes 2017",
        _ON_CENTROID,
        reads_rows=True,
        is_mean=True,
    ),
]
