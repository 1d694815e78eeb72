"""Five indices for 100 labelings of 4,000 x 8 points, against scikit-learn and clusterCrit, on one thread.

clusterCrit runs if DCLUSTER_RSCRIPT is set. It takes one labeling at a time, so it is timed on a few.
"""

import os
import time

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances, silhouette_score
from threadpoolctl import threadpool_limits

from dcluster import score
from dcluster.measures.external import canonical
from tests.measures.clustercrit import RSCRIPT, run_clustercrit

FIVE = ["silhouette", "dunn", "c_index", "gamma", "point_biserial"]
TIMED_IN_R = [2, 50, 97]


def distinct_labelings(X, count):
    """Different k-means partitions, each from one step, with 2 to 21 clusters."""
    kmeans = (
        KMeans(2 + 20 * at // count, init="random", n_init=1, max_iter=1, random_state=at)
        for at in range(count)
    )
    labelings = np.array([canonical(estimator.fit_predict(X)) for estimator in kmeans])
    assert len(np.unique(labelings, axis=0)) == count
    return labelings


def silhouettes_from_distances(X, labelings):
    """scikit-learn at its fastest: the distances are computed once."""
    distances = pairwise_distances(X)
    return [silhouette_score(distances, labels, metric="precomputed") for labels in labelings]


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def main():
    X, _ = make_blobs(4_000, 8, centers=10, cluster_std=3, random_state=0)
    labelings = distinct_labelings(X, 100)
    score(X[:300], labelings[:, :300])  # compiles, or loads what was compiled
    ours, seconds = timed(lambda: score(X, labelings, FIVE))
    print(f"dcluster, five indices: {seconds:.2f} s")
    print(f"dcluster, silhouette alone: {timed(lambda: score(X, labelings, 'silhouette'))[1]:.2f} s")

    silhouettes, peer = timed(lambda: [silhouette_score(X, labels) for labels in labelings])
    np.testing.assert_allclose(ours["silhouette"], silhouettes, atol=1e-9)
    print(f"scikit-learn, silhouette alone: {peer:.2f} s; the five take {seconds / peer:.3f} (target 0.25)")

    silhouettes, peer = timed(lambda: silhouettes_from_distances(X, labelings))
    np.testing.assert_allclose(ours["silhouette"], silhouettes, atol=1e-9)
    print(f"scikit-learn, silhouette alone, on precomputed distances: {peer:.2f} s")

    if RSCRIPT:
        times = []
        for at in TIMED_IN_R:
            theirs, elapsed = run_clustercrit(X, labelings[at], FIVE)
            theirs["point_biserial"] /= -pdist(X).std()
            for name in ("dunn", "c_index", "point_biserial"):  # the rest differ: docs/reference/indices.md
                np.testing.assert_allclose(ours.loc[at, name], theirs[name], rtol=1e-6)
            times.append(elapsed)
        peer = np.mean(times) * len(labelings)
        print(
            f"clusterCrit: {np.round(times, 1)} s each, so {peer:.0f} s; {peer / seconds:.0f}x (target 150x)"
        )
    print(f"dcluster, all indices: {timed(lambda: score(X, labelings))[1]:.2f} s")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        main()
