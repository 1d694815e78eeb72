"""Links correct their own rows, as far as they can be trusted."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from dcluster.algorithms.constrained.links import Links, compatibility

# Shares of wrong links with their prior, and how much surer than they say the candidates may be.
_MISTAKES = {0.003: 0.4, 0.03: 0.2, 0.1: 0.3, 0.2: 0.1}
_SHARPNESS = (1.0, 1.5, 2.5)
_DOUBT = 0.01  # no row's cluster is so certain that enough links cannot move it
_ROUNDS, _SETTLED = 30, 1e-3


class Trust(NamedTuple):
    """The share of the links that are wrong, and the power that makes memberships into probabilities."""

    mistakes: float
    sharpness: float


def estimate_trust(memberships: np.ndarray, sizes: np.ndarray, links: Links) -> Trust:
    """The posterior mean. Wrong links show as contradictions, and against rows that are beyond doubt.

    Args:
        memberships: (clusters, linked rows in order).
        sizes: Each cluster's share of all rows.
    """
    cases = list(product(_MISTAKES, _SHARPNESS))
    scores = [
        follow_links(sharpened(memberships, sizes, sharpness), links, mistakes)[1]
        + np.log(_MISTAKES[mistakes])
        for mistakes, sharpness in cases
    ]
    return Trust(*(softmax(scores) @ np.array(cases)).tolist())


def sharpened(memberships: np.ndarray, sizes: np.ndarray, sharpness: float) -> np.ndarray:
    """The memberships, with what they say beyond the clusters' sizes raised to a power."""
    odds = sizes[:, None] * (memberships / sizes[:, None] + 1e-9) ** sharpness
    return (1 - _DOUBT) * odds / odds.sum(axis=0) + _DOUBT / len(sizes)


def follow_links(prior: np.ndarray, links: Links, mistakes: float) -> tuple[np.ndarray, float]:
    """The linked rows' probabilities once the links have had their say, and the links' log likelihood.

    Both come from belief propagation, which is exact where the links form no cycle.
    """
    m = len(links)
    ends = np.unique(links.ends, return_inverse=True)[1]
    collect = csr_array((np.ones(2 * m, prior.dtype), (np.arange(2 * m), ends)))
    must, heard, log_prior = np.tile(links.must, 2), np.zeros((len(prior), 2 * m), prior.dtype), np.log(prior)
    for _ in range(_ROUNDS):
        said = softmax((log_prior + heard @ collect)[:, ends] - heard, axis=0)
        news = np.log(compatibility(np.roll(said, m, axis=1), must, mistakes))
        if np.abs(news - heard).max() < _SETTLED:
            break
        heard += news
        heard /= 2
    beliefs = log_prior + news @ collect
    by_rows, by_links = logsumexp(beliefs, axis=0), np.log((said * np.exp(news)).sum(axis=0))
    return np.exp(beliefs - by_rows), float(by_rows.sum() - by_links.sum() / 2)
