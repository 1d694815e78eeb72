"""Answers as the sampler reads them: for each answered node, its links with others and its name."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.local.graph import ParentGraph

_HINTED = 3  # a shorter chain of must-links is no group, unless it is known to be apart from the others


class Evidence(NamedTuple):
    """Arrays over the answered nodes. A *link* is a constraint as seen from one of its two rows.

    Attributes:
        nodes: The answered nodes.
        starts: Where each one's links start, and last their number.
        others: For each link, the position in `nodes` of its other end.
        signs: 1 for a must-link and -1 for a cannot-link.
        groups: Each node's group, or -1. The `n_named` named ones come first. The others are chains of
            must-links, which are held apart at first: the sampler merges far more easily than it splits.
            The first `n_apart` groups have cannot-links with each other.
        weights: How many answers a node's group counts as: 0 unless the user named it.
    """

    nodes: np.ndarray
    starts: np.ndarray
    others: np.ndarray
    signs: np.ndarray
    groups: np.ndarray
    weights: np.ndarray
    n_groups: int
    n_named: int
    n_apart: int

    @classmethod
    def of(cls, graph: ParentGraph, known: KnownGroups, named: Collection[np.ndarray]) -> "Evidence":
        """`named` has the rows of the first groups. Pairs of two such rows add nothing, and are left out."""
        weights = np.zeros(len(known.rows))
        chains = known.chains.copy()
        for group, rows in enumerate(named):
            # A name that only one row has is no slip, and must get its cluster.
            own = known.rows.searchsorted(rows)
            chains[own], weights[own] = group, 1 + 3 / len(rows) ** 2
        links = known.links.tocoo()
        is_kept = (weights[links.row] == 0) | (weights[links.col] == 0)
        starts = links.row[is_kept].searchsorted(np.arange(len(weights) + 1))
        sizes = np.bincount(chains)
        is_group = (np.arange(len(sizes)) < known.n_groups) | (sizes >= _HINTED)
        groups = np.where(is_group, is_group.cumsum() - 1, -1)[chains]
        others, signs = links.col[is_kept].astype(np.int64), links.data[is_kept].astype(float)
        return cls(
            graph.nodes(known.rows),
            starts,
            others,
            signs,
            groups,
            weights,
            int(is_group.sum()),
            len(named),
            known.n_groups,
        )
