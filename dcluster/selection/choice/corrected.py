"""From the posterior's draws to one clustering, which labels any rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from dcluster.algorithms.constrained.models import one_hot
from dcluster.selection.choice.clustering import Clustering
from dcluster.selection.choice.ensemble import FittedRows, Learned
from dcluster.selection.choice.local.correction import Correction
from dcluster.selection.choice.local.draws import expected_ari, placed
from dcluster.selection.choice.posterior import Posterior
from dcluster.selection.pool.pool import Pool

_MOST_NODES = 6000  # that a model keeps


class Corrected(NamedTuple):
    """The clustering, and the answered rows.

    Attributes:
        rows: With `labels`, the rows that are named, or that `clustering` misplaces, as it may equal rows.
        chances: The probabilities of those labels.
        n_moved: How many answered rows are not where the candidates' vote puts them.
    """

    clustering: Clustering
    rows: np.ndarray
    labels: np.ndarray
    chances: np.ndarray
    n_moved: int


def corrected(posterior: Posterior, pool: Pool, named: Sequence[np.ndarray]) -> Corrected:
    """The consensus of the draws, in which each of the `named` groups has a cluster of its own."""
    draws, graph, answered = posterior.draws, posterior.graph, posterior.evidence.nodes
    labels = _with_groups(draws.consensus, [graph.nodes(rows) for rows in named])
    mates, sizes = draws.mates(labels), np.bincount(labels)
    threshold = expected_ari(mates, labels)[1]
    forced = answered[placed(mates[answered], sizes, threshold) != labels[answered]]
    mates[forced] *= threshold / 4
    mates[forced, labels[forced]] = sizes[labels[forced]]

    kept = np.union1d(np.arange(min(len(labels), _MOST_NODES)), np.unique(labels, return_index=True)[1])
    ensemble, batch = posterior.ensemble(posterior.guides), FittedRows(pool, graph.rows[kept])
    memberships = ensemble.memberships(batch)
    members = one_hot(labels[kept], len(sizes)) * (sizes / np.bincount(labels[kept]))[:, None]
    matrix = members.astype(np.float32) @ memberships.T * ensemble.shares.T
    voted, is_answered = (matrix @ memberships).T, np.isin(kept, answered)
    # Where rows obey a learned guide, its vote has their neighbours' answers, without the draws' noise.
    is_learned = [isinstance(posterior.members[each], Learned) for each in posterior.guides]
    spread = 1 - float(np.mean(draws.fidelity * is_learned))
    wanted = np.where(is_answered[:, None], mates[kept], voted + spread * (mates[kept] - voted))
    view = pool.views.geometry.view
    correction = Correction.of(matrix, sizes, threshold, spread, view, batch.view(view), voted, wanted)

    clustering = Clustering(ensemble, None, correction=correction)
    found = np.concatenate(
        [clustering.place(each) for each in FittedRows.in_blocks(pool, graph.rows[answered])]
    )
    own = answered[(found != labels[answered]) | (posterior.evidence.weights > 0)]
    n_moved = np.count_nonzero(is_answered & (placed(voted, sizes, threshold) != labels[kept]))
    return Corrected(
        clustering,
        graph.rows[own],
        labels[own],
        mates[own, labels[own]] / mates[own].sum(axis=1),
        int(n_moved),
    )


def _with_groups(labels: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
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
