"""Partitions drawn from the posterior, and the one partition that sums them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from dcluster.algorithms.common.means import averaging
from dcluster.hashing import derive_seed
from dcluster.jit import kernel
from dcluster.parallel import map_threads
from dcluster.selection.choice.local.chain import RATES, run_chain
from dcluster.selection.choice.local.evidence import Evidence
from dcluster.selection.choice.local.graph import ParentGraph
from dcluster.selection.choice.local.prior import Guide, Prior

_ROUNDS = 2
_STARTING = 0.3  # a node that starts a cluster in this share of the draws may be a pivot
_APART = 0.47  # a pivot is with each earlier one in fewer of the draws than this
_PLAUSIBLE = 0.4  # of a row's highest chance of being with a cluster's rows
_ATTACHED, _LARGER = 0.7, 3  # a cluster is ambiguous if so attached to others that are so many times larger
_GUIDED = 0.7  # the share of a soft guide's own probabilities in `together`


class Scored(NamedTuple):
    """Labels with their `mates`, and the two values of `expected_ari`."""

    labels: np.ndarray
    mates: np.ndarray
    expected: float
    threshold: float


@dataclass(frozen=True, eq=False)
class Draws:
    """The draws of several chains.

    Attributes:
        labels: (draws, nodes). Group g's cluster is labelled g, and the others follow without gaps.
        followers: Each node's mean number of followers, itself included.
        guides: Each chain's guide.
        fidelity: For each chain, the chance that a row obeys its guide.
        mistakes: The estimated share of wrong answers.
        counts: The fewest and the most clusters that the result may have.
    """

    graph: ParentGraph
    labels: np.ndarray
    followers: np.ndarray
    fidelity: np.ndarray
    mistakes: float
    counts: tuple[int, int]
    guides: Sequence[Guide]
    evidence: Evidence

    @classmethod
    def of(
        cls,
        graph: ParentGraph,
        evidence: Evidence,
        guides: Sequence[Guide],
        each: int,
        counts: tuple[int, int],
        seed: int,
    ) -> Self:
        """Run a chain from every guide, for `each` draws."""

        def run(number: int) -> tuple[np.ndarray, np.ndarray, float, float]:
            prior = Prior.of(graph, guides[number], evidence.nodes[evidence.weights == 0], counts[0])
            heard = evidence._replace(nodes=evidence.nodes + prior.n_hubs)
            labels, followers, *rates = run_chain(prior, heard, RATES, each, derive_seed(seed, number))
            followers[prior.n_hubs + prior.typical] = followers[: prior.n_hubs]
            return labels, followers[prior.n_hubs :], *rates

        labels, followers, fidelity, mistakes = zip(*map_threads(run, range(len(guides))), strict=True)
        compact = np.array([_compact(own, evidence.n_groups) for own in np.vstack(labels)])
        return cls(
            graph,
            compact,
            np.mean(followers, axis=0),
            np.array(fidelity),
            float(np.mean(mistakes)),
            counts,
            guides,
            evidence,
        )

    @cached_property
    def closest(self) -> Scored:
        """Labels whose mean ARI with the draws is high.

        They start from the pivots' clusters or from a guide: pivots alone would miss a doubtful minority. The
        starts are compared after a round of moves, since a guide breaks many answers before that.
        """
        some = {id(each): each for each in self.guides[len(self.guides) // 6 :: -(-len(self.guides) // 3)]}
        starts = self._around_pivots(), *(each.clusters[:, 0] for each in some.values())
        found = (self._improved(self._scored(each), 1) for each in starts)
        return self._improved(max(found, key=lambda each: each.expected), _ROUNDS)

    @cached_property
    def consensus(self) -> np.ndarray:
        """The `closest` labels, without the clusters that are ambiguous or too many.

        The highest ARI would put the rows between two clusters into a third, which helps nobody. A cluster
        is therefore dissolved if its rows are often with those of much larger ones, unless it holds a group.
        Of too many clusters, those of named groups stay, and then the largest.
        """
        labels, mates, _, threshold = self.closest
        sizes = np.bincount(labels)
        between = averaging(labels) @ mates / sizes
        attached = (between / between.diagonal() * (sizes > _LARGER * sizes[:, None])).sum(axis=1)
        answered, groups, (fewest, most) = labels[self.evidence.nodes], self.evidence.groups, self.counts
        homes = [np.bincount(answered[groups == group]).argmax() for group in range(self.evidence.n_apart)]
        order = np.lexsort((-sizes, ~np.isin(np.arange(len(sizes)), homes[: self.evidence.n_named])))
        stays = (attached <= _ATTACHED * between.diagonal())[order] | np.isin(order, homes)
        stays[:fewest] = True
        kept = np.sort(order[stays][:most])
        return _compact(placed(mates[:, kept], sizes[kept], threshold), 0)

    def together(self, nodes: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """(draws, pairs): the probability that each node is with its partner, who is sure of its cluster.

        For a node without answers, a soft guide gives that probability without the noise of drawing.
        """
        says = (self.labels[:, nodes] == self.labels[:, partners]).astype(np.float32)
        shares = _GUIDED * ~np.isin(nodes, self.evidence.nodes)
        for number, (own, drawn) in enumerate(zip(says, self.labels, strict=True)):
            if (guide := self.guides[number * len(self.guides) // len(says)]).is_soft:
                homes = _overlaps(drawn, guide.clusters[:, 0], guide.clusters.max() + 1).argmax(axis=0)
                is_theirs = homes[guide.clusters[nodes]] == drawn[partners, None]
                own += shares * (np.einsum("nc,nc->n", guide.chances[nodes], is_theirs) - own)
        return says

    def mates(self, labels: np.ndarray) -> np.ndarray:
        """(nodes, clusters): how many nodes of each of `labels`' clusters are with a node, on average."""
        return _mates(self.labels, labels, labels.max() + 1) / np.float32(len(self.labels))

    def _around_pivots(self) -> np.ndarray:
        """Each node's likeliest pivot: a node that has many followers, or often starts a cluster."""
        starts = np.bincount(np.concatenate([np.unique(each, return_index=True)[1] for each in self.labels]))
        ranked = np.argsort(-self.followers, kind="stable")
        is_start = np.isin(ranked, np.flatnonzero(starts >= _STARTING * len(self.labels)))
        candidates = ranked[is_start | (np.arange(len(ranked)) < 3 * (self.labels.max() + 1))]
        return _around_pivots(np.ascontiguousarray(self.labels.T), candidates, _APART * len(self.labels))

    def _scored(self, labels: np.ndarray) -> Scored:
        mates = self.mates(labels := _compact(labels, 0))
        return Scored(labels, mates, *expected_ari(mates, labels))

    def _improved(self, start: Scored, rounds: int) -> Scored:
        """The best labels that a few rounds of moving nodes reach."""
        found = [start]
        for _ in range(rounds):
            labels, mates, _, threshold = found[-1]
            found.append(self._scored(placed(mates, np.bincount(labels), threshold)))
        return max(found, key=lambda each: each.expected)


def expected_ari(mates: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The labels' ARI against the draws, and the probability above which joining a pair would raise it."""
    n, sizes = len(labels), np.bincount(labels)
    p, t, both = mates.sum() / n**2, sizes @ sizes / n**2, mates[np.arange(n), labels].sum() / n**2
    expected = float((both - p * t) / max((p + t) / 2 - p * t, 1e-6))
    return expected, float(p + expected * (0.5 - p))


def placed(mates: np.ndarray, sizes: np.ndarray, threshold: float) -> np.ndarray:
    """Each row's cluster: of those that it may well belong to, the one where it adds most to the ARI."""
    shares = mates / sizes.astype(np.float32)
    is_plausible = shares >= _PLAUSIBLE * shares.max(axis=1, keepdims=True).clip(min=0)
    return np.where(is_plausible, mates - (threshold * sizes).astype(np.float32), -np.inf).argmax(axis=1)


def with_groups(labels: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Labels from 0 that put each group of nodes into a cluster of its own.

    A cluster goes to the group that has most nodes in it. A group that gets none starts a new one.
    """
    count = int(labels.max()) + 1
    shared = np.array([np.bincount(labels[nodes], minlength=count) for nodes in groups]).reshape(-1, count)
    homes, labels = count + np.arange(len(groups)), labels.copy()
    for group, cluster in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        homes[group] = cluster if shared[group, cluster] else homes[group]
    for nodes, home in zip(groups, homes, strict=True):
        labels[nodes] = home
    return np.unique(labels, return_inverse=True)[1]


def _compact(labels: np.ndarray, n_kept: int) -> np.ndarray:
    """The labels without gaps, but for those below `n_kept`, which stay."""
    is_used = np.bincount(labels, minlength=n_kept) > 0
    is_used[:n_kept] = True
    return (is_used.cumsum(dtype=np.int32) - 1)[labels]


@kernel()
def _around_pivots(by_node: np.ndarray, candidates: np.ndarray, apart: float) -> np.ndarray:
    labels, best, count = np.zeros(len(by_node), np.int32), np.full(len(by_node), -1), 0
    for pivot in candidates:
        if best[pivot] < apart:
            theirs = by_node[pivot]
            for node, own in enumerate(by_node):
                shared = 0
                for draw in range(len(own)):
                    shared += own[draw] == theirs[draw]
                if shared > best[node]:
                    labels[node], best[node] = count, shared
            count += 1
    return labels


@kernel()
def _overlaps(drawn: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    table = np.zeros((drawn.max() + 1, count), np.float32)
    for node in range(len(labels)):
        table[drawn[node], labels[node]] += 1
    return table


@kernel()
def _mates(draws: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(nodes, clusters): how many of a cluster's nodes are with each node, summed over the draws."""
    mates = np.zeros((len(labels), count), np.float32)
    for drawn in draws:
        table = _overlaps(drawn, labels, count)
        for node in range(len(labels)):
            own, shared = mates[node], table[drawn[node]]
            for cluster in range(count):
                own[cluster] += shared[cluster]
    return mates
