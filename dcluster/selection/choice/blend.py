"""The blend: the consensus clustering that has the highest expected ARI with the weighted candidates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from dcluster.algorithms.constrained.models import one_hot

_STEPS = 8
_WORTH_A_CLUSTER = 0.01  # the expected ARI that may be given up to be rid of ambiguous clusters
_ATTACHED = 0.2  # a cluster is ambiguous if its rows are this likely to belong with another cluster's


@dataclass(frozen=True)
class Blend:
    """A consensus clustering, stored as a linear classifier on the candidates' votes.

    The product of two rows' `votes` is the probability that they are together.

    Attributes:
        profiles: (clusters, votes), the sum of the votes of each cluster's rows, over the number of all rows.
        costs: What a row must have in common with each cluster before joining it raises the ARI.
        expected_ari: Against a clustering drawn from the candidates.
    """

    profiles: np.ndarray
    costs: np.ndarray
    expected_ari: float

    @classmethod
    def of(cls, votes: np.ndarray, labels: np.ndarray) -> "Blend":
        members = one_hot(labels, int(labels.max()) + 1)[np.bincount(labels) > 0] / len(labels)
        profiles, sizes = members @ votes.T, members.sum(axis=1)
        p, t, both = (profiles.sum(axis=0) ** 2).sum(), sizes @ sizes, (profiles**2).sum()
        expected = float((both - p * t) / max((p + t) / 2 - p * t, 1e-9))
        # The ARI is a ratio, which rises with each pair whose probability exceeds this threshold.
        return cls(profiles, (p + expected * (0.5 - p)) * sizes, expected)

    def place(self, votes: np.ndarray, scales: np.ndarray | float = 1.0) -> np.ndarray:
        """Each row's cluster, given `scales * votes`. Passing the two apart saves a large product."""
        return (self.profiles * scales @ votes - self.costs[:, None]).argmax(axis=0)


def best_blend(votes: np.ndarray, starts: Iterable[np.ndarray], n_clusters: int | None) -> Blend | None:
    """The best partition that a local search finds from the `starts`, or None if all have one cluster.

    Clusters may empty on the way, unless `n_clusters` is given.
    """
    found = []
    for start in starts:
        blend = Blend.of(votes, start)
        labels = blend.place(votes)
        for _ in range(_STEPS):
            following = Blend.of(votes, labels)
            if len(following.costs) < (n_clusters or 2):
                break
            found.append(Blend(blend.profiles, blend.costs, following.expected_ari))
            previous, blend, labels = labels, following, following.place(votes)
            if np.array_equal(previous, labels):
                break
    best = max(found, key=lambda blend: blend.expected_ari, default=None)
    return best if best is None or n_clusters else _without_ambiguous_clusters(best, votes)


def _without_ambiguous_clusters(blend: Blend, votes: np.ndarray) -> Blend:
    """Dissolve clusters of rows that lie between two others. They gain a little ARI, but help nobody."""
    floor = blend.expected_ari - _WORTH_A_CLUSTER
    while len(blend.costs) > 2:
        labels = blend.place(votes)
        sizes = np.bincount(labels, minlength=len(blend.costs))
        means = one_hot(labels, len(sizes)) @ votes.T / np.maximum(sizes, 1)[:, None]
        together = means @ means.T - np.eye(len(sizes))
        doubtful = np.flatnonzero((together.max(axis=1) > _ATTACHED) | (sizes == 0))
        if not len(doubtful):
            break
        kept = np.arange(len(sizes)) != doubtful[sizes[doubtful].argmin()]
        fewer = Blend(blend.profiles[kept], blend.costs[kept], 0.0)
        if (expected := Blend.of(votes, fewer.place(votes)).expected_ari) < floor:
            break
        blend = replace(fewer, expected_ari=expected)
    return blend
