"""Greedy merging of adjacent clusters, and the queues that say which pair merges next.

A merged cluster gets a new number, so a pair never changes: it goes stale when one of its clusters is
no longer `live`, and is dropped when met.
"""

import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.graphs.chameleon.leaves import Border, Cluster
from dcluster.algorithms.graphs.chameleon.similarity import Similarity
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.algorithms.hierarchical.mst import spanning_tree


class Pair(NamedTuple):
    """Two adjacent clusters. Pairs sort by falling similarity, then by age."""

    dissimilarity: float
    a: int
    b: int
    objectives: tuple[float, ...] = ()

    def is_live(self, live: np.ndarray) -> bool:
        return live[self.a] and live[self.b]

    def dominates(self, other: "Pair") -> bool:
        (f, g), (other_f, other_g) = self.objectives, other.objectives
        return f >= other_f and g >= other_g and self.objectives != other.objectives


class MostSimilar:
    """The most similar pair."""

    def __init__(self) -> None:
        self.heap: list[Pair] = []

    def push(self, pair: Pair) -> None:
        heapq.heappush(self.heap, pair)

    def pop(self, live: np.ndarray) -> Pair | None:
        while self.heap:
            if (pair := heapq.heappop(self.heap)).is_live(live):
                return pair
        return None


class ParetoFront:
    """The most similar of the pairs that no other dominates. A pop takes time linear in their number."""

    def __init__(self) -> None:
        self.pairs: list[Pair] = []
        self.merged_in = 0
        # Of the live pairs, best first. NumPy sorts complex numbers by real part, then imaginary part.
        self.costs = np.empty(0, dtype=np.complex128)
        self.rows = np.empty((3, 0), dtype=np.int64)  # a, b, and the position in `pairs`

    def push(self, pair: Pair) -> None:
        self.pairs.append(pair)

    def pop(self, live: np.ndarray) -> Pair | None:
        new = list(enumerate(self.pairs[self.merged_in :], self.merged_in))
        self.merged_in = len(self.pairs)
        costs = np.append(self.costs, [-complex(*pair.objectives) for _, pair in new])
        new_rows = np.array([(pair.a, pair.b, i) for i, pair in new], dtype=np.int64).reshape(-1, 3)
        rows = np.concatenate([self.rows, new_rows.T], axis=1)
        kept = np.flatnonzero(live[rows[0]] & live[rows[1]])
        if not len(kept):
            return None
        kept = kept[np.argsort(costs[kept], kind="stable")]  # quick, as all but the new are in order
        self.costs, self.rows = costs[kept], rows.take(kept, axis=1)

        front: list[Pair] = []
        records = np.flatnonzero(self.costs.imag == np.minimum.accumulate(self.costs.imag))
        for position in self.rows[2, records].tolist():
            if not (front and front[-1].dominates(self.pairs[position])):
                front.append(self.pairs[position])
        return min(front)


class LimitedFronts:
    """Barton's approximation of `ParetoFront`: a few heaps stand for the fronts.

    A new pair is compared only with the top of each heap. Pairs behind the last front wait in an
    overflow list. All are inserted afresh once two fronts have been emptied, or all.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.fronts: list[list[Pair]] = []
        self.overflow: list[Pair] = []
        self.emptied = 0

    def push(self, pair: Pair) -> None:
        for rank, front in enumerate(self.fronts):
            if pair.dominates(front[0]):
                self.fronts.insert(rank, [pair])
                break
            if not front[0].dominates(pair):
                heapq.heappush(front, pair)
                return
        else:
            self.fronts.append([pair])
        if len(self.fronts) > self.limit:
            self.overflow += self.fronts.pop()

    def pop(self, live: np.ndarray) -> Pair | None:
        while self.fronts and self.emptied < 2:
            pair = heapq.heappop(self.fronts[0])
            if not self.fronts[0]:
                del self.fronts[0]
                self.emptied += 1
            if pair.is_live(live):
                return pair
        waiting = [pair for front in (*self.fronts, self.overflow) for pair in front if pair.is_live(live)]
        self.fronts, self.overflow, self.emptied = [], [], 0
        for pair in waiting:
            self.push(pair)
        return self.pop(live) if waiting else None


Queue = MostSimilar | ParetoFront | LimitedFronts
"""`pop` gives the next pair to merge, or None if there is none."""


@dataclass(frozen=True)
class Criterion:
    """How pairs are scored, and how the next is chosen. It serves one run."""

    similarity: Similarity
    queue: Queue = field(default_factory=MostSimilar)
    objectives: Callable[[Cluster, Cluster, Border], tuple[float, ...]] | None = None

    def offer(self, clusters: Mapping[int, Cluster], a: int, b: int, border: Border) -> None:
        between = clusters[a], clusters[b], border
        # Objectives that differ only by rounding errors count as equal.
        objectives = tuple(round(value, 9) for value in self.objectives(*between)) if self.objectives else ()
        self.queue.push(Pair(-self.similarity(*between), a, b, objectives))


def merge(
    leaves: list[Cluster], borders: Mapping[tuple[int, int], Border], criterion: Criterion
) -> tuple[np.ndarray, np.ndarray]:
    """Merge until no clusters are adjacent. Gives a leaf of either side of each merge, and its similarity."""
    clusters = dict(enumerate(leaves))
    adjacent: dict[int, dict[int, Border]] = {leaf: {} for leaf in clusters}
    live = np.ones(2 * len(leaves), dtype=bool)
    for (a, b), border in borders.items():
        adjacent[a][b] = adjacent[b][a] = border
        criterion.offer(clusters, a, b, border)

    joins: list[tuple[int, int]] = []
    similarities = []
    while pair := criterion.queue.pop(live):
        a, b, new = pair.a, pair.b, len(leaves) + len(joins)
        joins.append((clusters[a].leaves[0], clusters[b].leaves[0]))
        similarities.append(-pair.dissimilarity)
        live[a] = live[b] = False
        del adjacent[b][a]
        clusters[new] = clusters.pop(a).join(clusters.pop(b), adjacent[a].pop(b))
        around = adjacent[new] = {}
        for old in (a, b):
            for other, border in adjacent.pop(old).items():
                del adjacent[other][old]
                around[other] = adjacent[other][new] = around[other] | border if other in around else border
        for other, border in around.items():
            criterion.offer(clusters, other, new, border)
    return np.array(joins, dtype=np.int64).reshape(-1, 2), np.array(similarities)


def join_points(points: np.ndarray, leaf: np.ndarray, joins: np.ndarray) -> np.ndarray:
    """The joins of leaves as joins of points, then those that link what is left, closest first."""
    first_point = np.unique(leaf, return_index=True)[1]
    bridges, _ = spanning_tree(points, groups=components(joins, len(first_point))[leaf])
    return np.vstack([first_point[joins], bridges])
