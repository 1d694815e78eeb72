"""Constraints as a graph: its neighbourhoods, and the constraints that they entail."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.data import ConstraintSet

_MOST_INFERRED = 20_000


@dataclass(frozen=True)
class ConstraintGraph:
    """The constrained rows as nodes, and the constraints as edges.

    Attributes:
        rows: The row of each node, ascending.
        pairs: The two nodes of each constraint.
        must: Whether each constraint is a must-link.
        neighbourhood: For each node, its group of must-linked nodes. No cannot-link lies within one.
        is_consistent: Whether every must-link lies within a neighbourhood.
    """

    rows: np.ndarray
    pairs: np.ndarray
    must: np.ndarray
    neighbourhood: np.ndarray
    is_consistent: bool

    @classmethod
    def of(cls, constraints: ConstraintSet, X: np.ndarray) -> Self:
        """The graph of the given constraints. X decides where a contradictory neighbourhood is cut."""
        rows, nodes = np.unique(
            np.vstack([constraints.must_link, constraints.cannot_link]), return_inverse=True
        )
        pairs = nodes.reshape(-1, 2)
        must = np.arange(len(pairs)) < len(constraints.must_link)
        group = components(pairs[must], len(rows))
        is_consistent = bool((group[pairs[~must, 0]] != group[pairs[~must, 1]]).all())
        if not is_consistent:
            a, b = constraints.must_link.T
            shortest_first = np.linalg.norm(X[a] - X[b], axis=1).argsort(kind="stable")
            group = _consistent_groups(pairs[must][shortest_first], pairs[~must], len(rows))
        return cls(rows, pairs, must, np.unique(group, return_inverse=True)[1], is_consistent)

    def closed(self) -> Self:
        """With the constraints that follow by transitivity, or a fixed sample if those are very many.

        A contradiction shows that some constraints are wrong, and then nothing is inferred.
        """
        if not self.is_consistent or not self.must.any():
            return self
        sizes, members = np.bincount(self.neighbourhood), self.neighbourhood.argsort(kind="stable")
        first = sizes.cumsum() - sizes
        g, h = np.unique(np.sort(self.neighbourhood[self.pairs], axis=1), axis=0).T
        # The cells of the tables members(g) x members(h) are numbered, so a sample needs no list of them.
        cells = sizes[g] * sizes[h]
        drawn = np.random.default_rng(0).choice(cells.sum(), min(cells.sum(), _MOST_INFERRED), replace=False)
        table = np.searchsorted(cells.cumsum(), drawn, side="right")
        i, j = np.divmod(drawn - (cells.cumsum() - cells)[table], sizes[h[table]])
        inferred = np.column_stack([members[first[g[table]] + i], members[first[h[table]] + j]])
        pairs = np.unique(np.sort(np.vstack([self.pairs, inferred]), axis=1), axis=0)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        return replace(self, pairs=pairs, must=np.equal(*self.neighbourhood[pairs].T))

    def violated(self, labels: np.ndarray) -> np.ndarray:
        """Whether each constraint is violated by these labels of all the rows."""
        return np.equal(*labels[self.rows][self.pairs].T) != self.must


def _consistent_groups(must_link: np.ndarray, cannot_link: np.ndarray, n_nodes: int) -> np.ndarray:
    """Join nodes along the must-links in order, skipping any that would enclose a cannot-link."""
    groups = DisjointSet(range(n_nodes))
    touching: list[set[int]] = [set() for _ in range(n_nodes)]
    for number, (a, b) in enumerate(cannot_link.tolist()):
        touching[a].add(number)
        touching[b].add(number)
    for a, b in must_link.tolist():
        fewer, more = sorted((touching[groups[a]], touching[groups[b]]), key=len)
        if fewer.isdisjoint(more) and groups.merge(a, b):
            more |= fewer
            touching[groups[a]] = more
    return np.array([groups[node] for node in range(n_nodes)])
