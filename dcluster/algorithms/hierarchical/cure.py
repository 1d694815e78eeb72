"""CURE: agglomeration by scattered representatives."""

from typing import Self

import numpy as np
from sklearn.utils import check_random_state

from dcluster.algorithms.common.clusterer import Clusterer
from dcluster.algorithms.common.copies import first_rows, labels_if_too_few_in
from dcluster.algorithms.common.validation import check_count, check_flag, check_number, check_rows
from dcluster.aliases import MatrixLike
from dcluster.distances import distance_block, knn
from dcluster.parallel import spans


class CURE(Clusterer):
    """Clustering using representatives (Guha, Rastogi and Shim, 1998).

    A cluster is represented by some well-scattered members, shrunk towards its centroid. The two
    clusters with the closest representatives merge, until `n_clusters` remain.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    n_representatives : int, default=10
        The most representatives that a cluster has.
    shrink : float, default=0.3
        From 0 to 1: how far they move. 1 gives centroid linkage; 0, with as many representatives as rows,
        single linkage.
    sample_size : int or None, default=2500
        Larger data is clustered by a random sample of this size, in time that grows with its square. None
        clusters all rows.
    prune_outliers : bool, default=True
        Set aside clusters that grow slowly, so that they do not use up `n_clusters`: those of one row when a
        third of the clusters remain, and those under a tenth of the mean size when 3 `n_clusters` remain.
    random_state : int or None, default=0
        Seeds the sample.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row. Rows that were not sampled or were set aside take the cluster of the nearest
        representative.
    representatives_ : list of ndarray
        Each cluster's representatives, one to a row.

    Examples
    --------
    >>> from dcluster.algorithms import CURE
    >>> X = [[0], [1], [5], [20], [21], [25]]
    >>> model = CURE(2, n_representatives=2, shrink=0.5).fit(X)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1, 1]
    >>> model.representatives_[0].ravel().tolist()  # 0 and 5, halfway to their cluster's mean
    [1.0, 3.5]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_representatives: int = 10,
        shrink: float = 0.3,
        sample_size: int | None = 2500,
        prune_outliers: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_representatives = n_representatives
        self.shrink = shrink
        self.sample_size = sample_size
        self.prune_outliers = prune_outliers
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        X = check_rows(self, X)
        check_count("n_clusters", self.n_clusters, rows=len(X))
        check_count("n_representatives", self.n_representatives)
        check_number("shrink", self.shrink, 0, 1)
        check_flag("prune_outliers", self.prune_outliers)
        sample = np.arange(len(X))
        if self.sample_size is not None:
            check_count("sample_size", self.sample_size, least=self.n_clusters)
            sample = np.sort(check_random_state(self.random_state).permutation(len(X))[: self.sample_size])
        if (few := labels_if_too_few_in(X, self.n_clusters)) is not None:
            self.labels_, self.representatives_ = few, [*first_rows(X, few)[:, None]]
            return self

        clusters = _Clusters(X[sample], self.n_representatives, self.shrink)
        if self.prune_outliers:
            clusters.merge_until(max(len(sample) // 3, 3 * self.n_clusters))
            clusters.drop_smaller(2, keep=3 * self.n_clusters)
            clusters.merge_until(3 * self.n_clusters)
            clusters.drop_smaller(len(sample) / len(clusters.members) / 10, keep=self.n_clusters)
        clusters.merge_until(self.n_clusters)

        self.representatives_ = [clusters.representatives(cluster) for cluster in clusters.members]
        owners = np.repeat(np.arange(self.n_clusters), [len(points) for points in self.representatives_])
        points = np.vstack(self.representatives_)
        nearest = [
            distance_block(X[start:stop], points).argmin(axis=1) for start, stop in spans(len(X), 4096)
        ]
        self.labels_ = owners[np.concatenate(nearest)]
        for label, members in enumerate(clusters.members.values()):
            self.labels_[sample[members]] = label
        return self


class _Clusters:
    """The live clusters, each named by one of its rows, and each one's nearest other cluster.

    A representative is stored at the row that it came from, so one array holds them all.
    """

    def __init__(self, X: np.ndarray, most: int, shrink: float) -> None:
        self.X, self.most, self.shrink = X, most, shrink
        self.members = {row: np.array([row]) for row in range(len(X))}
        self.shrunk = X.copy()
        self.owner = np.arange(len(X))  # of the representative at each row, or -1
        self.gap, self.nearest = np.full(len(X), np.inf), np.zeros(len(X), dtype=np.int64)
        if len(X) > 1:
            self.gap, self.nearest = (column[:, 0].copy() for column in knn(X, 1))
        self.stale = np.zeros(len(X), dtype=bool)  # `gap` is then only a lower bound

    def representatives(self, cluster: int) -> np.ndarray:
        return self.shrunk[self.owner == cluster]

    def merge_until(self, count: int) -> None:
        while len(self.members) > count:
            a = int(self.gap.argmin())
            if not self.stale[a]:
                members = np.concatenate([self._remove(int(self.nearest[a])), self._remove(a)])
                self._add(a, members)
            self._measure(a)

    def drop_smaller(self, size: float, *, keep: int) -> None:
        """Remove the clusters under `size`, smallest first, while more than `keep` remain."""
        for cluster in sorted(self.members, key=lambda cluster: len(self.members[cluster])):
            if len(self.members) > keep and len(self.members[cluster]) < size:
                self._remove(cluster)

    def _remove(self, cluster: int) -> np.ndarray:
        self.owner[self.members[cluster]] = -1
        self.gap[cluster] = np.inf
        self.stale |= self.nearest == cluster
        return self.members.pop(cluster)

    def _add(self, cluster: int, members: np.ndarray) -> None:
        self.members[cluster] = members
        centroid = self.X[members].mean(axis=0)
        if len(members) > self.most:
            members = members[_scattered(self.X[members] - centroid, self.most)]
        self.shrunk[members] = self.X[members] + self.shrink * (centroid - self.X[members])
        self.owner[members] = cluster

    def _measure(self, cluster: int) -> None:
        """Find a cluster's nearest, and tell those to which it is now the nearest."""
        others = np.flatnonzero((self.owner >= 0) & (self.owner != cluster))
        gaps = np.full(len(self.X), np.inf)
        distances = distance_block(self.representatives(cluster), self.shrunk[others]).min(axis=0)
        np.minimum.at(gaps, self.owner[others], distances)
        closer = gaps < self.gap
        self.gap[closer], self.nearest[closer], self.stale[closer] = gaps[closer], cluster, False
        self.gap[cluster], self.nearest[cluster], self.stale[cluster] = gaps.min(), gaps.argmin(), False


def _scattered(centred: np.ndarray, count: int) -> list[int]:
    """The row farthest from the centroid, then again and again the one farthest from those chosen."""
    chosen = [int((centred**2).sum(axis=1).argmax())]
    reach = np.full(len(centred), np.inf)
    while len(chosen) < count:
        reach = np.minimum(reach, ((centred - centred[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(reach.argmax()))
    return chosen
