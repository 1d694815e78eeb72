"""Indices that compare with clusterings of data that has no clusters."""

import math

from dcluster.measures.gap import expected_log_within
from dcluster.measures.indices.base import Index
from dcluster.measures.indices.partition import Partition
from dcluster.measures.indices.undefined import NO_SPREAD, Undefined


def gap_against_kmeans(p: Partition) -> float:
    """Labels alone do not tell which algorithm made them, so k-means clusters the references."""
    from sklearn.cluster import KMeans  # slow to import, and no other index needs it

    if p.within_squares == 0:
        raise Undefined(NO_SPREAD)
    known = p.rows.reference_log_within
    if p.n_clusters not in known:
        kmeans = KMeans(p.n_clusters, n_init=3, random_state=0)
        known[p.n_clusters], _ = expected_log_within(p.X, kmeans.fit_predict, seed=0)
    return known[p.n_clusters] - math.log(p.within_squares)


INDICES = [
    Index(
        "gap",
        "higher",
        "The mean of ln W on uniform reference data, clustered anew, minus ln W.",
        gap_against_kmeans,
        "Tibshirani, Walther and Hastie 2001",
        NO_SPREAD,
        needs_refit=True,
    )
]
