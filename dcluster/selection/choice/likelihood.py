"""How well a clustering explains the constraints, as a log-likelihood that allows for mistakes."""

import numpy as np
from scipy.special import logsumexp

from dcluster.algorithms.constrained.constraints import WeightedConstraints

# The chance that a pair is answered against the clustering, and its prior.
_RATES = np.array([0.005, 0.03, 0.08, 0.15, 0.25, 0.37, 0.5, 0.65, 0.8])
_LOG_PRIOR = np.log(np.array([3, 3, 3, 3, 2, 2, 1.5, 1, 0.5]) / 19)
_FEWEST_OF_A_KIND = 2
_SCALE_SPREAD = 0.3  # the standard deviation of the logarithm of a good candidate's share of joined pairs
_PICKED = 1.5  # pairs look picked if the typical candidate joins this many standard deviations more or fewer


def log_evidence(together: np.ndarray, shares: np.ndarray, constraints: WeightedConstraints) -> np.ndarray:
    """The log marginal likelihood of the constraints under each candidate.

    A pair that a candidate puts together is a must-link with probability 1 - u, and one that it parts with
    probability v. Both rates are integrated out, so a candidate that is right by chance gains nothing,
    however the pairs were picked.

    Constraints of one kind would favour one cluster, or one for each row. They are thus taken to be drawn
    from the pairs of their kind: the fewer pairs a candidate allows, the more it gains by allowing these.

    Args:
        together: (candidates, constraints), the probability that a constraint's rows share a cluster.
        shares: The same probability for a random pair.
    """
    if min(constraints.must.sum(), (~constraints.must).sum()) < _FEWEST_OF_A_KIND:
        shares = shares.clip(1e-6, 1 - 1e-6)[:, None]
        lift = np.where(constraints.must, together / shares, (1 - together) / (1 - shares))
        fits = np.array([np.log(rate + (1 - rate) * lift) @ constraints.weights for rate in _RATES])
        return logsumexp(fits + _LOG_PRIOR[:, None], axis=0)
    u, v = np.nonzero(_RATES[:, None] + _RATES < 1)
    # Probabilities are rounded to twentieths, so that the constraints can be counted.
    levels = np.linspace(0, 1, 21)[:, None]
    must = _RATES[v] + (1 - _RATES[u] - _RATES[v]) * levels
    cells = (
        np.rint(together * 20).astype(np.intp)
        + 21 * constraints.must
        + 42 * np.arange(len(together))[:, None]
    )
    counts = np.bincount(cells.ravel(), np.tile(constraints.weights, len(together)), 42 * len(together))
    fits = counts.reshape(-1, 42) @ np.log(np.vstack([1 - must, must]))
    return logsumexp(fits + _LOG_PRIOR[u] + _LOG_PRIOR[v], axis=1)


def log_scale_fit(together: np.ndarray, shares: np.ndarray, constraints: WeightedConstraints) -> np.ndarray:
    """A log weight for each candidate: how well its granularity matches the share of must-links.

    `log_evidence` hardly penalises a candidate that is several times too coarse, if it keeps all must-links.
    One of the right granularity joins about as many of the pairs as are must-links. If the pairs look random,
    a candidate's share of all pairs estimates that number with less noise. That helps a little on embeddings
    of many classes, mainly if some answers are wrong.
    """
    n_must = constraints.weights @ constraints.must + 0.5
    as_given, at_random = together @ constraints.weights, shares * constraints.weights.sum()
    n_joined = (at_random if look_random(together, shares, constraints) else as_given) + 0.5
    return -(np.log(n_must / n_joined) ** 2) / (2 * (_SCALE_SPREAD**2 + 1 / n_must))


def look_random(together: np.ndarray, shares: np.ndarray, constraints: WeightedConstraints) -> bool:
    """Whether the typical candidate joins about as many of the pairs as it would of random ones."""
    as_given, at_random = together @ constraints.weights, shares * constraints.weights.sum()
    return bool(abs(np.median((as_given - at_random) / np.sqrt(at_random + 0.5))) < _PICKED)


def agreement(together: np.ndarray, must: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ARI on the constraints, (fits, candidates), for each row of `weights`. 0 if undefined."""
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    p, t, both = (weights @ must)[:, None], weights @ together.T, (weights * must) @ together.T
    return (both - p * t) / np.maximum((p + t) / 2 - p * t, 1e-12)
