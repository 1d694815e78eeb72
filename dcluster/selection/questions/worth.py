"""What a comparison is worth: its doubt, times the pairs of rows that it would join or part."""

from collections.abc import Iterator

import numpy as np

from dcluster.selection.choice.local.draws import Draws

_CLUSTERS, _PARTNERS = 3, 3  # that a node is compared with, and of each cluster
_CONFIRMED, _CENTRAL = 0.02, 0.01  # what a must-link and the log of the followers add to a partner's merit
_UNEXPLORED = (0.05, 0.15)  # the least doubt about a cluster that no answer has reached: for pairs, and names
_SHORTLIST, _ANSWER_VARIANCE = 400, 0.1
_SPREAD = 1.3  # the power by which doubt about many clusters raises the worth of a name
_TEACHING = 3.0  # how much more an answered row matters, since the learners learn from it
_FOLLOWING = 0.55  # the power of a node's followers that move with it: they have other parents to turn to


def comparisons(
    draws: Draws, confirmations: np.ndarray, answered: np.ndarray, is_allowed: np.ndarray, *, is_naming: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """Nodes, each with the surest nodes of a cluster that it may belong to. The best comes first.

    `confirmations` counts each node's must-links. A name settles a node's doubt about all clusters at once,
    so with `is_naming` the nodes that could be in many come earlier.
    """
    labels = draws.consensus
    nodes, sizes = np.arange(len(labels)), np.bincount(labels)
    shares = draws.mates(labels) / sizes
    merits = (
        shares[nodes, labels] + _CONFIRMED * confirmations.clip(max=3) + _CENTRAL * np.log(draws.followers)
    )
    places = (sizes.cumsum() - sizes)[:, None] + np.minimum(np.arange(_PARTNERS), sizes[:, None] - 1)
    partners = np.lexsort((-merits, ~is_allowed, labels))[places]

    count = min(_CLUSTERS, len(sizes))
    clusters = np.argpartition(-shares, count - 1, axis=1)[is_allowed, :count].ravel()
    nodes = nodes[is_allowed].repeat(count)
    moved = np.minimum(draws.followers[nodes], sizes[labels[nodes]])
    left = sizes[labels[nodes]] - moved
    stakes = moved**_FOLLOWING * (1 + left + np.where(clusters == labels[nodes], left, sizes[clusters]))
    says = draws.labels[:, nodes] == draws.labels[:, partners[clusters, 0]]
    stakes[np.isin(nodes, answered)] *= _TEACHING
    chances = says.mean(axis=0).reshape(-1, count)
    if is_naming:
        doubts = np.maximum(1 - (chances**2).sum(axis=1), 0.01)
        stakes *= np.repeat(doubts / (chances * (1 - chances) + 0.01).max(axis=1), count) ** _SPREAD
    is_unexplored = (nodes == partners[labels[nodes], 0]) & ~np.isin(labels[nodes], labels[answered])
    is_unexplored &= (clusters == labels[nodes]) == is_naming
    stakes[is_unexplored] = sizes[labels[nodes[is_unexplored]]] ** 2
    for best in _by_gain(says, stakes, np.where(is_unexplored, _UNEXPLORED[is_naming], 1e-4)):
        yield int(nodes[best]), partners[clusters[best]]


def _by_gain(says: np.ndarray, stakes: np.ndarray, floors: np.ndarray) -> Iterator[int]:
    """The questions, each the one of the highest stake times the variance that those before it leave.

    `says` is (draws, questions). The answers are taken to be Gaussian, since they are not known yet.
    `floors` are added to the variances.
    """
    chances = says.mean(axis=0)
    order = np.argsort(-stakes * (chances * (1 - chances) + floors), kind="stable")
    for some in np.split(order, range(_SHORTLIST, len(order), _SHORTLIST)):
        residuals, open_stakes = (says[:, some] - chances[some]) / np.sqrt(len(says)), stakes[some]
        for _ in some:
            variances = (residuals**2).sum(axis=0)
            best = int((open_stakes * (variances + floors[some])).argmax())
            yield int(some[best])
            total, open_stakes[best] = variances[best] + _ANSWER_VARIANCE, 0
            step = 1 / (total + np.sqrt(total * _ANSWER_VARIANCE))
            residuals -= step * np.outer(residuals[:, best], residuals[:, best] @ residuals)
