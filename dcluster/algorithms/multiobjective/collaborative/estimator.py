"""The estimator: members refine each other, then vote."""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Self

import numpy as np

from dcluster.algorithms.base import Member
from dcluster.algorithms.common.clusterer import Clusterer
from dcluster.algorithms.common.validation import check_count, check_number, check_rows
from dcluster.algorithms.multiobjective.collaborative.negotiation import Negotiation, State, vote
from dcluster.algorithms.multiobjective.collaborative.results import Workshop
from dcluster.algorithms.multiobjective.members import (
    default_counts,
    default_members,
    read_members,
    sampled_silhouette,
)
from dcluster.aliases import Labelings, MatrixLike, Pairs
from dcluster.data import ConstraintSet, as_constraints
from dcluster.distances.nearest import follow_nearest
from dcluster.errors import InputError
from dcluster.measures.agreement import constraint_scores
from dcluster.measures.external import NOISE, ari, canonical

MAX_MEMBERS = 100


class Collaborative(Clusterer):
    """Clusterings that split, merge and recluster until they are alike and good, and then vote.

    The scheme is that of Forestier, Gançarski and Wemmert (2010); the formulas are an interpretation.
    Constraints are soft: they enter only through the quality of a result.

    Parameters
    ----------
    quality_weight : float, default=0.8
        The weight of the results' quality in their agreement, against their similarity.
    constraint_weight : float, default=0.8
        The weight of the constraints in the quality, against the silhouette.
    threshold : float, default=0.2
        How similar to a cluster those of another result must be to count as its parts.
    min_clusters : int, default=2
        No merge or deletion leaves a result with fewer clusters.
    max_clusters : int, default=None
        No split leaves a result with more. By default, as many as the finest member has.
    max_iter : int, default=1000
        The most conflicts to try.
    random_state : int or None, default=0
        The seed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    consensual_ : ndarray of shape (n_samples,)
        For each row, whether most members voted for its cluster.
    member_labels_ : ndarray of shape (n_members, n_samples)
        The members' labels after collaboration.
    n_iter_ : int
        The number of conflicts tried.
    details_ : dict
        The members' global agreement (`agreement_before`, `agreement_after`), their mean ARI with each other
        (`member_ari_before`, `member_ari_after`), and the share of `consensual` rows.

    Examples
    --------
    >>> from dcluster.algorithms import Collaborative, KMeans, Member
    >>> X = [[0], [1], [3], [20], [21], [23], [50], [51], [53]]
    >>> members = [Member(KMeans(k).fit_predict(X), KMeans(k)) for k in (2, 3, 4)]
    >>> model = Collaborative().fit(X, members=members, must_link=[(0, 2)], cannot_link=[(2, 3)])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1, 1, 2, 2, 2]
    """

    def __init__(
        self,
        *,
        quality_weight: float = 0.8,
        constraint_weight: float = 0.8,
        threshold: float = 0.2,
        min_clusters: int = 2,
        max_clusters: int | None = None,
        max_iter: int = 1000,
        random_state: int | None = 0,
    ) -> None:
        self.quality_weight = quality_weight
        self.constraint_weight = constraint_weight
        self.threshold = threshold
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(
        self,
        X: MatrixLike,
        y: object = None,
        *,
        members: Iterable[Member] | Labelings | None = None,
        must_link: Pairs | None = None,
        cannot_link: Pairs | None = None,
    ) -> Self:
        """Let the members collaborate, and take their vote.

        Parameters
        ----------
        X, y, must_link, cannot_link
            As for `PCKMeans.fit`.
        members : iterable of Member, default=None
            From 2 to 100 clusterings of X. Bare labelings do too. By default, those of k-means, Genie and
            single linkage.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X = check_rows(self, X)
        for name in ("quality_weight", "constraint_weight", "threshold"):
            check_number(name, getattr(self, name), 0, 1)
        check_count("max_iter", self.max_iter, least=0)
        check_count("min_clusters", self.min_clusters)
        if self.max_clusters is not None:
            check_count("max_clusters", self.max_clusters, least=self.min_clusters)
        constraints = as_constraints(must_link, cannot_link, len(X))
        rng = np.random.default_rng(self.random_state)
        if members is None:
            members = default_members(X, self._default_counts(len(X)), rng)
        labelings, estimators = read_members(members, len(X))
        if not 2 <= len(labelings) <= MAX_MEMBERS:
            raise InputError(f"Collaboration takes 2 to {MAX_MEMBERS} inputs, not {len(labelings)}.")

        workshop = Workshop(X, self._quality(X, constraints, rng), int(rng.integers(2**31)))
        labelings[(labelings == NOISE).all(axis=1)] = 0
        before = tuple(workshop.result(follow_nearest(X, labels)) for labels in labelings)
        most = self.max_clusters or max(result.n_clusters for result in before)
        allowed = range(self.min_clusters, most + 1)
        negotiation = Negotiation(workshop, estimators, self.quality_weight, self.threshold, allowed)
        after, self.n_iter_ = negotiation.run(before, self.max_iter)

        support = [sum(negotiation.local_agreement(a, b) for b in after) for a in after]
        labels, self.consensual_ = vote(after, int(np.argmax(support)))
        self.labels_ = canonical(labels)
        self.member_labels_ = np.array([result.labels for result in after], dtype=np.int32)
        self.details_ = {
            "agreement_before": negotiation.global_agreement(before),
            "agreement_after": negotiation.global_agreement(after),
            "member_ari_before": _mean_ari(before),
            "member_ari_after": _mean_ari(after),
            "consensual": float(self.consensual_.mean()),
        }
        return self

    def _default_counts(self, n_rows: int) -> list[int]:
        """Up to four numbers of clusters, spread over the allowed range."""
        most = self.max_clusters or max(default_counts(n_rows)[-1], self.min_clusters)
        return np.unique(np.linspace(self.min_clusters, most, 4).round().clip(1, n_rows).astype(int)).tolist()

    def _quality(
        self, X: np.ndarray, constraints: ConstraintSet, rng: np.random.Generator
    ) -> Callable[[np.ndarray], float]:
        """delta, in [0, 1]: (silhouette + 1) / 2, mixed with the agreement with the constraints."""
        silhouette = sampled_silhouette(X, rng)

        def quality(labels: np.ndarray) -> float:
            internal = (silhouette(labels) + 1) / 2
            if not len(constraints):
                return internal
            (satisfied,), (agreement,) = constraint_scores(labels[None], constraints)
            both_kinds = len(constraints.must_link) and len(constraints.cannot_link)
            known = max(agreement, 0.0) if both_kinds else satisfied / len(constraints)
            return (1 - self.constraint_weight) * internal + self.constraint_weight * known

        return quality


def _mean_ari(state: State) -> float:
    return float(np.mean([ari(a.labels, b.labels) for a, b in combinations(state, 2)]))
