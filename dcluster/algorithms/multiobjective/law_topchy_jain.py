"""Law, Topchy and Jain's multiobjective clustering: the stable clusters of several algorithms."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import entr

from dcluster.algorithms.base import Member
from dcluster.algorithms.common.clusterer import Clusterer
from dcluster.algorithms.common.validation import check_count, check_number, check_rows
from dcluster.algorithms.multiobjective.ensemble.methods import distinct_rows, incidence
from dcluster.algorithms.multiobjective.members import (
    contingency,
    default_counts,
    default_members,
    read_members,
    refit,
)
from dcluster.aliases import Labelings, MatrixLike
from dcluster.distances.nearest import follow_nearest
from dcluster.errors import InputError
from dcluster.measures.external import NOISE, canonical

TOLERANCE = 0.1
CLIMBS = 3
MAX_CANDIDATES = 1000
"""The search holds a matrix over all pairs of candidate clusters, so only the most valuable ones enter."""


class LawTopchyJain(Clusterer):
    """Selects single clusters, from different algorithms, that are stable and together cover the data.

    A cluster's stability g, in [0, 1], is how well its own algorithm finds it again in subsamples. One
    that cuts across a more stable one is dropped. With ``p = (|C| - 1) / n`` for a cluster C, the
    selection from the rest maximises::

        sum of g p^size_exponent
        - overlap_penalty * sum over pairs of |A and B| / max(|A|, |B|)
        - uncovered_penalty * share of rows in no selected cluster.

    The idea is that of Law, Topchy and Jain (2004); the formulas are an interpretation.

    Parameters
    ----------
    n_resamples : int, default=20
        The number of subsamples. Each refits every member's estimator.
    sample_share : float, default=0.8
        The share of the rows in a subsample.
    size_exponent : float, default=0.9
        At 1 a union of stable clusters is worth its parts. Lower favours the parts.
    overlap_penalty : float, default=1.0
        The cost of selecting clusters that share rows.
    uncovered_penalty : float, default=1.0
        The cost of leaving rows to follow their nearest covered row.
    random_state : int or None, default=0
        The seed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    details_ : dict
        The `objective`, and for each cluster its `stability` and the `member` it came from.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from dcluster.algorithms import Genie, KMeans, LawTopchyJain, Member
    >>> X, _ = make_blobs(60, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
    >>> estimators = [KMeans(2), KMeans(5), Genie(3)]
    >>> members = [Member(each.fit_predict(X), each) for each in estimators]
    >>> model = LawTopchyJain().fit(X, members=members)
    >>> model.labels_[::20].tolist(), model.details_["stability"]
    ([0, 1, 2], [1.0, 1.0, 1.0])
    """

    def __init__(
        self,
        *,
        n_resamples: int = 20,
        sample_share: float = 0.8,
        size_exponent: float = 0.9,
        overlap_penalty: float = 1.0,
        uncovered_penalty: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_resamples = n_resamples
        self.sample_share = sample_share
        self.size_exponent = size_exponent
        self.overlap_penalty = overlap_penalty
        self.uncovered_penalty = uncovered_penalty
        self.random_state = random_state

    def fit(
        self, X: MatrixLike, y: object = None, *, members: Iterable[Member] | Labelings | None = None
    ) -> Self:
        """Select among the members' clusters.

        Parameters
        ----------
        X, y
            As for `KMeans.fit`.
        members : iterable of Member, default=None
            Clusterings of X, each with its estimator. By default, those of k-means, Genie and single linkage.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X = check_rows(self, X)
        check_count("n_resamples", self.n_resamples)
        check_number("sample_share", self.sample_share, 0.1, 1)
        check_number("size_exponent", self.size_exponent, 0, 1)
        check_number("overlap_penalty", self.overlap_penalty, 0, 1e6)
        check_number("uncovered_penalty", self.uncovered_penalty, 0, 1e6)
        rng = np.random.default_rng(self.random_state)
        if members is None:
            members = default_members(X, default_counts(len(X)), rng)
        labelings, estimators = read_members(members, len(X))
        if any(estimator is None for estimator in estimators):
            raise InputError("Law-Topchy-Jain needs each member's estimator, to refit it on subsamples.")

        stability = cluster_stability(X, labelings, estimators, self.n_resamples, self.sample_share, rng)
        first, kind, counts = distinct_rows(labelings)
        cover, shares = sparse.csc_array(incidence(labelings[:, first])), counts / len(X)
        member = np.repeat(np.arange(len(labelings)), labelings.max(axis=1) + 1)
        sizes = counts @ cover
        gains = stability * ((sizes - 1) / len(X)) ** self.size_exponent  # an outlier is not worth a cluster
        whole = sizes == len(X)  # a candidate only if nothing else is
        kept = np.lexsort((-gains, whole))[: np.clip((~whole).sum(), 1, MAX_CANDIDATES)]
        kept = kept[uncontested(cover[:, kept], shares, stability[kept])]
        selection = Selection(
            cover[:, kept], shares, gains[kept], self.overlap_penalty, self.uncovered_penalty
        )
        best = selection.search(member[kept] == start for start in np.unique(member[kept]))

        source = np.full(len(first), NOISE)
        for cluster in sorted(kept[best], key=lambda cluster: stability[cluster]):  # the most stable is last
            source[cover[:, [cluster]].indices] = cluster
        source = follow_nearest(X, source[kind])
        self.labels_ = canonical(source)
        chosen = source[np.unique(self.labels_, return_index=True)[1]]
        self.details_ = {
            "objective": selection.value(best),
            "stability": stability[chosen].round(4).tolist(),
            "member": member[chosen].tolist(),
        }
        return self


def cluster_stability(
    X: np.ndarray,
    labelings: np.ndarray,
    estimators: Sequence[Any],
    n_resamples: int,
    share: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """For every cluster of every labeling, its mean `recovery` by its own estimator over the subsamples."""
    totals = [np.zeros(labels.max() + 1) for labels in labelings]
    for _ in range(n_resamples):
        rows = np.sort(rng.permutation(len(X))[: max(1, round(share * len(X)))])
        refits = refit(estimators, X[rows], int(rng.integers(2**31)))
        for total, labels, found in zip(totals, labelings, refits, strict=True):
            if found is not None:
                total += recovery(labels[rows], found, len(total))
    return np.concatenate(totals) / n_resamples


def recovery(labels: np.ndarray, found: np.ndarray, n_clusters: int) -> np.ndarray:
    """For each cluster C, the NMI of {C, rest} and {C*, rest}, or 0 if either is no split.

    C* is the union of the `found` clusters that have more than half their rows in C.
    """
    table = contingency(labels, found, (n_clusters + 1, found.max() + 2)) / len(labels)
    own, theirs, table = table.sum(axis=1)[:-1], table.sum(axis=0)[:-1], table[:-1, :-1]
    inside = table > theirs / 2 + 0.25 / len(labels)
    union, both = inside @ theirs, (table * inside).sum(axis=1)

    def entropy(*parts: np.ndarray) -> np.ndarray:
        return entr(np.round([*parts, 1 - sum(parts)], 12)).sum(axis=0)

    first, second = entropy(own), entropy(union)
    information = first + second - entropy(both, own - both, union - both)
    scale = np.sqrt(first * second)
    return np.divide(information, scale, out=np.zeros(n_clusters), where=scale > 0).clip(0, 1)


def _intersections(cover: Any, shares: np.ndarray) -> np.ndarray:
    return (cover.T @ (cover * shares[:, None])).toarray()


def uncontested(cover: Any, shares: np.ndarray, stability: np.ndarray) -> np.ndarray:
    """Which clusters (columns of `cover`) remain when each gives way to a more stable one that it crosses.

    Two clusters cross if they are neither disjoint nor nested, to within `TOLERANCE` of the smaller.
    """
    shared = _intersections(cover, shares)
    shared /= np.minimum.outer(shared.diagonal(), shared.diagonal())
    crossing = (shared > TOLERANCE) & (shared < 1 - TOLERANCE)
    kept = np.zeros(len(stability), dtype=bool)
    for cluster in np.argsort(-stability, kind="stable"):
        kept[cluster] = not crossing[cluster, kept].any()
    return kept


class Selection:
    """The choice of a non-empty set of clusters, given as a mask. It is NP-hard, so the search is local."""

    def __init__(
        self,
        cover: Any,
        shares: np.ndarray,
        gains: np.ndarray,
        overlap_penalty: float,
        uncovered_penalty: float,
    ) -> None:
        """`cover` has a 0/1 column per cluster. Each of its rows stands for `shares` of the data."""
        shared = _intersections(cover, shares)
        self.clashes = overlap_penalty * shared / np.maximum.outer(shared.diagonal(), shared.diagonal())
        np.fill_diagonal(self.clashes, 0.0)
        self.gains = gains
        self.cover, self.covered_by, self.row_costs = cover, cover.T, uncovered_penalty * shares

    def value(self, chosen: np.ndarray) -> float:
        clash = self.clashes[chosen][:, chosen].sum() / 2
        return float(self.gains[chosen].sum() - clash - self._losses(chosen).sum())

    def search(self, starts: Iterable[np.ndarray]) -> np.ndarray:
        """Complete each start, climb from the most promising, and return the best set found."""
        completed = sorted((self._fill(start.copy()) for start in starts), key=self.value, reverse=True)
        return max(map(self._climb, completed[:CLIMBS]), key=self.value)

    def _climb(self, chosen: np.ndarray) -> np.ndarray:
        """Drop a cluster, or swap one in for those it clashes with, and fill the gaps, while that helps."""
        best, improved = self.value(chosen), True
        while improved:
            improved = False
            for cluster, gain in enumerate(self.gains):
                move = chosen.copy()
                if not chosen[cluster]:
                    move &= self.clashes[cluster] <= np.minimum(self.gains, gain) / 2
                move[cluster] = not chosen[cluster]
                if self._fill(move, barred=cluster).any() and (value := self.value(move)) > best + 1e-12:
                    chosen, best, improved = move, value, True
        return chosen

    def _fill(self, chosen: np.ndarray, barred: int | None = None) -> np.ndarray:
        """Add, in place, the cluster that helps most, while one does."""
        while True:
            worth = self.gains - self.clashes[chosen].sum(axis=0) + self.covered_by @ self._losses(chosen)
            worth[chosen | (np.arange(len(chosen)) == barred)] = 0.0
            if worth.max() <= 1e-12:
                return chosen
            chosen[worth.argmax()] = True

    def _losses(self, chosen: np.ndarray) -> np.ndarray:
        return self.row_costs * (self.cover @ chosen == 0)
