"""Resolving the conflicts between results, and the vote that unifies them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

import numpy as np

from dcluster.algorithms.multiobjective.collaborative.results import MemberResult, Workshop, similarity

PATIENCE = 5
"""How many changes in a row may fail to beat the best global agreement before they are undone."""

State = tuple[MemberResult, ...]


class Conflict(NamedTuple):
    """A cluster of member i's result `own` that member j's result `other` does not have."""

    i: int
    j: int
    own: MemberResult
    other: MemberResult
    cluster: int


class _Comparison(NamedTuple):
    omega: np.ndarray  # for each cluster of the first result, its similarity to its corresponding cluster
    likeness: float  # the mean of omega, averaged over both directions


@dataclass
class Negotiation:
    """The search for a state, one result per member, of high global agreement."""

    workshop: Workshop
    estimators: Sequence[Any]
    quality_weight: float
    threshold: float
    allowed: range  # numbers of clusters
    _compared: dict[tuple[MemberResult, MemberResult], _Comparison] = field(default_factory=dict)

    def compare(self, a: MemberResult, b: MemberResult) -> _Comparison:
        if (a, b) not in self._compared:
            forth, back = (s.max(axis=1) for s in similarity(a, b))
            likeness = float(forth.mean() + back.mean()) / 2
            self._compared[a, b] = _Comparison(forth, likeness)
            self._compared[b, a] = _Comparison(back, likeness)
        return self._compared[a, b]

    def local_agreement(self, a: MemberResult, b: MemberResult) -> float:
        """gamma, in [0, 1]: a weighted mean of how alike two results are and how good."""
        weight = self.quality_weight
        return (1 - weight) * self.compare(a, b).likeness + weight * (a.quality + b.quality) / 2

    def global_agreement(self, state: State) -> float:
        """Gamma, the mean of gamma over all pairs."""
        return float(np.mean([self.local_agreement(a, b) for a, b in combinations(state, 2)]))

    def run(self, state: State, max_iter: int) -> tuple[State, int]:
        """The best state met while trying up to `max_iter` conflicts, and the number tried."""
        best, best_agreement = state, self.global_agreement(state)
        settled: set[Conflict] = set()  # those that change nothing
        barred: set[Conflict] = set()  # those that led nowhere from the best state
        detour: list[Conflict] = []
        conflicts = self._conflicts(state)
        for tried in range(max_iter):
            conflict = next(
                (c for c in conflicts if c not in settled and c not in barred and c not in detour), None
            )
            if conflict is None and not detour:
                return best, tried
            if conflict is not None:
                own, other = self._resolve(conflict)
                if own is conflict.own and other is conflict.other:
                    settled.add(conflict)
                    continue
                state = tuple({conflict.i: own, conflict.j: other}.get(at, r) for at, r in enumerate(state))
                detour.append(conflict)
                if (agreement := self.global_agreement(state)) > best_agreement + 1e-12:
                    best, best_agreement, detour = state, agreement, []
            if conflict is None or len(detour) >= PATIENCE:
                barred.add(detour[0])
                state, detour = best, []
            conflicts = self._conflicts(state)
        return best, max_iter

    def _conflicts(self, state: State) -> Iterator[Conflict]:
        """Every conflict, the most important (1 - omega) first."""
        pairs = list(permutations(range(len(state)), 2))
        omegas = [self.compare(state[i], state[j]).omega for i, j in pairs]
        starts = np.cumsum([0, *map(len, omegas)])
        flat = np.concatenate(omegas)
        order = np.argsort(flat, kind="stable")[: np.count_nonzero(flat < 1 - 1e-12)]
        owners = np.searchsorted(starts, order, side="right") - 1
        for pair, cluster in zip(owners.tolist(), (order - starts[owners]).tolist(), strict=True):
            i, j = pairs[pair]
            yield Conflict(i, j, state[i], state[j], cluster)

    def _resolve(self, conflict: Conflict) -> tuple[MemberResult, MemberResult]:
        """The pair of highest local agreement among the two results and their changed forms."""
        i, _, own, other, cluster = conflict
        parts = np.flatnonzero(similarity(own, other)[0][cluster] > self.threshold)
        owns, others = [own], [other]
        if len(parts) > 1:
            if self._may_change(own, len(parts) - 1):
                owns.append(self.workshop.split(own, cluster, len(parts), self.estimators[i]))
            if self._may_change(other, 1 - len(parts)):
                others.append(self.workshop.merge(other, parts))
        elif self._may_change(own, -1):
            owns.append(self.workshop.recluster(own, cluster))
        return max(product(owns, others), key=lambda pair: self.local_agreement(*pair))

    def _may_change(self, result: MemberResult, by: int) -> bool:
        """Whether the number of clusters may rise or fall by so much. Out of range, it may move back."""
        count = result.n_clusters + by
        return count < self.allowed.stop if by > 0 else count >= self.allowed.start


def vote(state: State, reference: int) -> tuple[np.ndarray, np.ndarray]:
    """The label of each row among the clusters of the `reference` result, and whether a majority backs it.

    In every result, a row's cluster gets one vote, as does the cluster that corresponds to the row's
    cluster in each other result. The cluster with most votes wins; on a tie, the reference's.
    """
    n = len(state[0].labels)
    rows, labels, most = np.arange(n), np.zeros(n, dtype=np.int64), np.zeros(n)
    for result in (state[reference], *state[:reference], *state[reference + 1 :]):
        votes = np.zeros((n, result.n_clusters), dtype=np.int16)
        for voter in state:
            votes[rows, similarity(voter, result)[0].argmax(axis=1)[voter.labels]] += 1
        count = votes.max(axis=1)
        cluster = np.where(votes[rows, result.labels] == count, result.labels, votes.argmax(axis=1))
        better = count > most
        labels[better] = similarity(result, state[reference])[0].argmax(axis=1)[cluster[better]]
        most[better] = count[better]
    return labels, most > len(state) / 2
