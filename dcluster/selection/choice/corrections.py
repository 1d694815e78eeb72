"""Moving constrained rows to the clusters that their constraints suggest, allowing for wrong constraints."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from dcluster.algorithms.constrained.constraints import WeightedConstraints, compatibility
from dcluster.data import ConstraintSet
from dcluster.selection.choice.ensemble import Ensemble, FittedRows, VoteTransfer
from dcluster.selection.pool.pool import Pool

# The values of `Trust` that are tried: shares of wrong constraints with their prior, and sharpnesses.
_MISTAKES = {0.003: 0.4, 0.03: 0.2, 0.1: 0.3, 0.2: 0.1}
_SHARPNESS = (1.0, 1.5, 2.5)
_DOUBT = 0.01  # no row's cluster is so certain that enough constraints cannot move it
_ROUNDS, _SETTLED = 30, 1e-3
_SURE = 0.9


class Trust(NamedTuple):
    """The share of wrong constraints, and the power that calibrates memberships as probabilities."""

    mistakes: float
    sharpness: float


def correct(
    labels: np.ndarray,
    pool: Pool,
    ensemble: Ensemble,
    transfer: VoteTransfer,
    constraints: ConstraintSet,
    judging: WeightedConstraints,
) -> tuple[np.ndarray, Trust]:
    """Relabel constrained rows by belief propagation. Also returns the trust, estimated on `judging`."""
    weighted = WeightedConstraints.of(constraints)
    rows = np.unique(weighted.pairs)
    blocks = FittedRows.in_blocks(pool, rows)
    memberships = np.hstack([transfer.matrix @ ensemble.memberships(block) for block in blocks])
    trust = estimate_trust(memberships[:, np.isin(rows, judging.pairs)], transfer.sizes, judging)
    before = sharpened(memberships, transfer.sizes, trust.sharpness).astype(np.float32)
    after = propagate(before, weighted, trust.mistakes)[0]
    # Other rows stay where the blend put them, which suits the ARI better than their likeliest cluster.
    moves = (after.argmax(axis=0) != before.argmax(axis=0)) | (after.max(axis=0) > _SURE)
    moves &= np.isin(labels[rows], transfer.clusters)
    corrected = labels.copy()
    corrected[rows[moves]] = transfer.clusters[after.argmax(axis=0)[moves]]
    return corrected, trust


def estimate_trust(memberships: np.ndarray, sizes: np.ndarray, constraints: WeightedConstraints) -> Trust:
    """The posterior mean of `Trust`. Wrong constraints contradict each other, or confident memberships.

    Args:
        memberships: (clusters, constrained rows in order).
        sizes: Each cluster's share of all rows.
    """
    cases = list(product(_MISTAKES, _SHARPNESS))
    scores = [
        propagate(sharpened(memberships, sizes, sharpness), constraints, mistakes)[1]
        + np.log(_MISTAKES[mistakes])
        for mistakes, sharpness in cases
    ]
    return Trust(*(softmax(scores) @ np.array(cases)).tolist())


def sharpened(memberships: np.ndarray, sizes: np.ndarray, sharpness: float) -> np.ndarray:
    """Probabilities from memberships, whose ratio to the clusters' `sizes` is raised to a power."""
    odds = sizes[:, None] * (memberships / sizes[:, None] + 1e-9) ** sharpness
    return (1 - _DOUBT) * odds / odds.sum(axis=0) + _DOUBT / len(sizes)


def propagate(
    prior: np.ndarray, constraints: WeightedConstraints, mistakes: float
) -> tuple[np.ndarray, float]:
    """The constrained rows' probabilities given the constraints, and the constraints' log likelihood.

    Both come from belief propagation, which is exact where the constraints form no cycle.
    """
    m = len(constraints)
    ends = np.unique(constraints.ends, return_inverse=True)[1]
    collect = csr_array((np.ones(2 * m, prior.dtype), (np.arange(2 * m), ends)))
    must, log_prior = np.tile(constraints.must, 2), np.log(prior)
    incoming = np.zeros((len(prior), 2 * m), prior.dtype)
    for _ in range(_ROUNDS):
        outgoing = softmax((log_prior + incoming @ collect)[:, ends] - incoming, axis=0)
        messages = np.log(compatibility(np.roll(outgoing, m, axis=1), must, mistakes))
        if np.abs(messages - incoming).max() < _SETTLED:
            break
        incoming += messages
        incoming /= 2
    beliefs = log_prior + messages @ collect
    by_rows, by_pairs = logsumexp(beliefs, axis=0), np.log((outgoing * np.exp(messages)).sum(axis=0))
    return np.exp(beliefs - by_rows), float(by_rows.sum() - by_pairs.sum() / 2)
