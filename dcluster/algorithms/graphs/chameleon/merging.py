"""Greedy merging of adjacent clusters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from dcluster.algorithms.graphs.chameleon.leaves import Border, Cluster
from dcluster.algorithms.graphs.chameleon.queues import MostSimilar, Pair, Queue
from dcluster.algorithms.graphs.chameleon.similarity import Similarity
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.algorithms.hierarchical.mst import spanning_tree


@dataclass(frozen=True)
class Rule:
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
    leaves: list[Cluster], borders: Mapping[tuple[int, int], Border], rule: Rule
) -> tuple[np.ndarray, np.ndarray]:
    """Merge until no clusters are adjacent. Gives a leaf of either side of each merge, and its similarity."""
    clusters = dict(enumerate(leaves))
    adjacent: dict[int, dict[int, Border]] = {leaf: {} for leaf in clusters}
    live = np.ones(2 * len(leaves), dtype=bool)
    for (a, b), border in borders.items():
        adjacent[a][b] = adjacent[b][a] = border
        rule.offer(clusters, a, b, border)

    joins: list[tuple[int, int]] = []
    similarities = []
    while pair := rule.queue.pop(live):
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
            rule.offer(clusters, other, new, border)
    return np.array(joins, dtype=np.int64).reshape(-1, 2), np.array(similarities)


def join_points(points: np.ndarray, leaf: np.ndarray, joins: np.ndarray) -> np.ndarray:
    """The joins of leaves as joins of points, then those that link what is left, closest first."""
    first_point = np.unique(leaf, return_index=True)[1]
    bridges, _ = spanning_tree(points, groups=components(joins, len(first_point))[leaf])
    return np.vstack([first_point[joins], bridges])
