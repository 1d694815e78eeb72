"""From the posterior's draws to one clustering, which labels any rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dcluster.selection.choice.clustering import Clustering
from dcluster.selection.choice.ensemble import FittedRows
from dcluster.selection.choice.local.correction import Correction
from dcluster.selection.choice.local.draws import expected_ari, placed, with_groups
from dcluster.selection.choice.local.prior import MOST_DOUBT
from dcluster.selection.choice.posterior import Posterior
from dcluster.selection.pool.pool import Pool

_MOST_NODES = 6000  # that a model keeps
_RIDGE = 0.05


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
    """The draws' consensus as a clustering, in which each of the `named` groups has a cluster of its own."""
    draws, graph, answered = posterior.draws, posterior.graph, posterior.draws.evidence.nodes
    labels = with_groups(draws.consensus, [graph.nodes(rows) for rows in named])
    mates, sizes = draws.mates(labels), np.bincount(labels)
    threshold = expected_ari(mates, labels)[1]
    # Nodes that their mates would put elsewhere get enough to stay, and answered ones get all.
    forced = np.flatnonzero(placed(mates, sizes, threshold) != labels)
    mates[forced] = np.minimum(mates[forced], threshold * sizes / 2)
    mates[forced, labels[forced]] = (
        np.where(np.isin(forced, answered), 1, threshold) * sizes[labels[forced]] + 1
    )

    kept = np.union1d(np.arange(min(len(labels), _MOST_NODES)), np.unique(labels, return_index=True)[1])
    ensemble, batch = posterior.ensemble(posterior.guides), FittedRows(pool, graph.rows[kept])
    memberships = ensemble.memberships(batch)
    widths = [member.shape[1] for member in ensemble.members for _ in range(member.shape[0])]
    fits = np.split(memberships, np.cumsum(widths)[:-1])
    matrix = np.hstack([_regressed(each, mates[kept]) for each in fits]) * ensemble.shares.T
    voted, is_answered = (matrix @ memberships).T, np.isin(kept, answered)
    # Where rows obey a learned guide, its vote has their neighbours' answers, and a new row needs no more.
    obeying = (1 - MOST_DOUBT * (1 - draws.fidelity)) * [each.is_soft for each in draws.guides]
    spread = 1 - float(obeying.mean())
    view = pool.views.geometry.view
    correction = Correction.of(matrix, sizes, threshold, spread, view, batch.view(view), voted, mates[kept])

    clustering = Clustering(ensemble, None, correction=correction)
    found = np.concatenate(
        [clustering.place(each) for each in FittedRows.in_blocks(pool, graph.rows[answered])]
    )
    own = answered[(found != labels[answered]) | (draws.evidence.weights > 0)]
    n_moved = np.count_nonzero(is_answered & (placed(voted, sizes, threshold) != labels[kept]))
    return Corrected(
        clustering,
        graph.rows[own],
        labels[own],
        mates[own, labels[own]] / mates[own].sum(axis=1),
        int(n_moved),
    )


def _regressed(memberships: np.ndarray, mates: np.ndarray) -> np.ndarray:
    """The matrix that best turns one fit's `memberships`, (clusters, nodes), into the nodes' `mates`."""
    products = memberships @ memberships.T + _RIDGE * np.eye(len(memberships), dtype=np.float32)
    return np.linalg.solve(products, memberships @ mates).T
