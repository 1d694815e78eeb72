"""Candidates as the guides of chains: what each says of the nodes of a parent graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from dcluster.selection.choice.basis import Basis
from dcluster.selection.choice.ensemble import Learned, Member, Pooled
from dcluster.selection.choice.learners import Learners
from dcluster.selection.choice.local.graph import ParentGraph
from dcluster.selection.choice.local.prior import Guide

_CLEAR = 0.8  # an unaided result with a higher rating keeps the clusters that have no answer


@dataclass(frozen=True, eq=False)
class Guides:
    """Makes guides for a graph, given the `answered` rows and the `learners` that were fitted to them."""

    basis: Basis
    graph: ParentGraph
    answered: np.ndarray
    learners: Learners | None

    def of(self, member: Member) -> Guide:
        if isinstance(member, Pooled):
            guide = Guide.hard(self.basis.pool.labels[member.candidate, self.graph.rows])
        else:
            guide = self._learned(member)
        return guide.keeping(self._untouched)

    @cached_property
    def _untouched(self) -> np.ndarray:
        """Each node's unaided cluster, if that result is clear and no answer is about it, and else -1."""
        pool = self.basis.pool
        own, is_clear = pool.labels[0, self.graph.rows].astype(np.intp), pool.expected[0] > _CLEAR
        is_reached = np.isin(own, pool.labels[0, self.answered])
        return np.where(~is_reached & is_clear & is_reached.any(), own, -1)

    def _learned(self, member: Learned) -> Guide:
        """An answered row is guided by a fold that did not see it, if there is one."""
        assert self.learners
        features, nodes = self.basis.features[member.features], self.graph.nodes(self.learners.rows)
        batches = self.basis.batches(self.graph)
        fits = _aligned(np.dstack([member.model.memberships(each.features(features)) for each in batches]))
        chances = fits.mean(axis=0).T
        chances[nodes] = fits[self.learners.seen.argmin(axis=0), :, nodes]
        return Guide.soft(chances, nodes)


def _aligned(fits: np.ndarray) -> np.ndarray:
    """Memberships, (fits, clusters, rows), with each fit's clusters in the order of the last one's."""
    return np.array([each[linear_sum_assignment(fits[-1] @ each.T, maximize=True)[1]] for each in fits])
