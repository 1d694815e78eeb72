"""What a comparison is worth: its doubt, times the pairs of rows that it would join or part."""

from collections.abc import Iterator

import numpy as np

from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.local.draws import with_groups
from dcluster.selection.choice.posterior import Posterior

_CLUSTERS, _PARTNERS = 3, 3  # that a node is compared with, and of each cluster
_CONFIRMED, _CENTRAL = 0.02, 0.01  # what a must-link and the log of the followers add to a partner's merit
_UNEXPLORED = (0.05, 0.15)  # the least doubt about a cluster that no answer has reached: for pairs, and names
_SHORTLIST, _ANSWER_VARIANCE = 400, 0.1
_SPREAD = 1.3  # the power by which doubt about many clusters raises the worth of a name
_FOLLOWING = 0.3  # the power of a node's followers that move with it: they have other parents to turn to
# A row teaches the classifiers only once it is in a group. So finishing a begun row has a higher stake and a
# least doubt, both in proportion to the share of pairs that are together: many classes make it too slow.
_TEACHING, _UNFINISHED = 20.0, 0.1
REFUTED = 0.1  # an implied answer is asked for if more than this share of the draws deny it
_DENIED = 0.08  # times that share, the least doubt about it: the classifiers take it as true
_IMPLIED = 0.5  # the factor on the stake of a pair that the answers imply


def comparisons(
    posterior: Posterior, is_allowed: np.ndarray, *, is_naming: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """Nodes, each with the surest nodes of a cluster that it may belong to. The best comes first.

    A name settles a node's doubt about all clusters at once, so with `is_naming` the nodes that could be in
    many come earlier.
    """
    draws, known = posterior.draws, posterior.groups
    groups = [draws.graph.nodes(rows) for rows in known.members]
    labels = with_groups(draws.consensus, groups if len(groups) > 1 else [])
    said, sizes = _Said(known, draws.evidence.nodes, len(labels)), np.bincount(labels)
    shares, together = draws.mates(labels) / sizes, float(sizes @ sizes / len(labels) ** 2)
    merits = shares[np.arange(len(labels)), labels] + _CENTRAL * np.log(draws.followers)
    merits += _CONFIRMED * said.must_links.clip(max=3) + together * said.is_member
    places = (sizes.cumsum() - sizes)[:, None] + np.minimum(np.arange(_PARTNERS), sizes[:, None] - 1)
    partners = np.lexsort((-merits, ~is_allowed, labels))[places]

    count = min(_CLUSTERS, len(sizes))
    clusters = np.argpartition(-shares, count - 1, axis=1)[is_allowed, :count].ravel()
    nodes, others = np.flatnonzero(is_allowed).repeat(count), partners[clusters, 0]
    own, says = labels[nodes], draws.together(nodes, others)
    moved = np.minimum(draws.followers[nodes], sizes[own])
    left = sizes[own] - moved
    stakes = moved**_FOLLOWING * (1 + left + np.where(clusters == own, left, sizes[clusters]))
    floors = np.full(len(nodes), 1e-4)
    if is_naming:
        chances = says.mean(axis=0).reshape(-1, count)
        doubts = np.maximum(1 - (chances**2).sum(axis=1), 0.01)
        stakes *= np.repeat(doubts / (chances * (1 - chances) + 0.01).max(axis=1), count) ** _SPREAD
    else:
        is_implied = said.implies(nodes, others)
        unfinished = said.unplaced[nodes] * said.is_member[others] * ~is_implied
        stakes *= np.where(is_implied, _IMPLIED, 1 + _TEACHING * together * unfinished)
        floors += _UNFINISHED * together * (unfinished > 0)
        is_joined = said.chains[nodes] == said.chains[others]
        denied = is_implied * np.abs(says.mean(axis=0) - is_joined)
        floors += _DENIED * denied
        # One wrong "no" splits a class into two groups.
        is_split = ~is_joined & (denied > REFUTED) & (nodes[:, None] == partners[own]).any(axis=1)
        stakes += is_split * said.reach[nodes] * said.reach[others]
    is_unexplored = (nodes == partners[own, 0]) & ~np.isin(own, labels[draws.evidence.nodes])
    is_unexplored &= (clusters == own) == is_naming
    stakes[is_unexplored], floors[is_unexplored] = sizes[own[is_unexplored]] ** 2, _UNEXPLORED[is_naming]
    for best in _by_gain(says, stakes, floors):
        yield int(nodes[best]), partners[clusters[best]]


class _Said:
    """What the answers say of each node.

    Attributes:
        chains: Its chain, or -1 if it has no answer.
        is_member: Whether must-links or its name put it into a group.
        reach: For a member, how many nodes its group stands for.
        unplaced: The length of its chain, if that is long or was compared with a group, and yet has none.
    """

    def __init__(self, known: KnownGroups, answered: np.ndarray, n_nodes: int) -> None:
        self.chains, self._between = np.full(n_nodes, -1), known.between
        self.must_links, self.unplaced, lengths = np.zeros((3, n_nodes), np.int64)
        self.chains[answered], self.must_links[answered] = known.chains, (known.links > 0).sum(axis=1)
        lengths[answered] = np.bincount(known.chains)[known.chains]
        is_begun = abs(known.between[:, : known.n_groups]).sum(axis=1)[known.chains] > 0
        self.unplaced[answered] = (
            lengths[answered] * (known.classes < 0) * (is_begun | (lengths[answered] > 2))
        )
        self.is_member = (self.chains >= 0) & (self.chains < known.n_groups)
        self.reach = self.is_member * lengths * n_nodes / max(1, len(answered))

    def implies(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether each pair is in one chain, or in two with a link between them."""
        a, b, keys = self.chains[nodes], self.chains[others], [self._between.shape[0], 1]
        linked = np.isin(np.column_stack([a, b]) @ keys, np.transpose(self._between.nonzero()) @ keys)
        return (a >= 0) & (b >= 0) & ((a == b) | linked)


def _by_gain(says: np.ndarray, stakes: np.ndarray, floors: np.ndarray) -> Iterator[int]:
    """The questions, each the one of the highest stake times the variance that those before it leave.

    `says` is (draws, questions). The answers are taken to be Gaussian, since they are not known yet.
    `floors` are added to the variances.
    """
    chances = says.mean(axis=0)
    order = np.argsort(-stakes * (chances * (1 - chances) + floors), kind="stable")
    for some in np.split(order, range(_SHORTLIST, len(order), _SHORTLIST)):
        residuals, open_stakes = (says[:, some] - chances[some]) / np.sqrt(len(says)), stakes[some]
        own = floors[some] + chances[some] * (1 - chances[some]) - (residuals**2).sum(axis=0)  # not shared
        for _ in some:
            variances = (residuals**2).sum(axis=0)
            best = int((open_stakes * (variances + own)).argmax())
            yield int(some[best])
            total, open_stakes[best] = variances[best] + _ANSWER_VARIANCE, 0
            step = 1 / (total + np.sqrt(total * _ANSWER_VARIANCE))
            residuals -= step * np.outer(residuals[:, best], residuals[:, best] @ residuals)
