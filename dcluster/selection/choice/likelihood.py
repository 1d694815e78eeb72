"""How well a clustering explains the constraints, as a log-likelihood that allows for mistakes."""

import numpy as np
from scipy.special import logsumexp

from dcluster.algorithms.constrained.constraints import WeightedConstraints

MISTAKES = np.array([[0.003, 0.03, 0.1, 0.2], [0.35, 0.3, 0.3, 0.05]])
"""The shares of wrong answers that are tried, over their prior probabilities."""

_SKILLS = np.array([0.0, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])
_LEVELS = 11  # probabilities are rounded to tenths, so that the constraints can be counted
_FEWEST_OF_A_KIND = 2


def log_evidence(together: np.ndarray, shares: np.ndarray, constraints: WeightedConstraints) -> np.ndarray:
    """The log marginal likelihood of the constraints under each candidate.

    With some probability, its *skill*, a candidate is right about a pair. Otherwise the pair is a must-link
    as often as the candidate joins any of the pairs. The skill and the share of wrong answers are integrated
    out. So being right by chance gains nothing, however the pairs were picked, and a candidate that joins
    far more or fewer of them than the answers do is unlikely.

    Constraints of one kind would favour one cluster, or one for each row. They are thus taken to be drawn
    from the pairs of their kind: the fewer pairs a candidate allows, the more it gains by allowing these.

    Args:
        together: (candidates, constraints), the probability that a constraint's rows share a cluster.
        shares: The same probability for a random pair.
    """
    must, weights, skills = constraints.must, constraints.weights, _SKILLS[:, None, None, None]
    if min(must.sum(), (~must).sum()) < _FEWEST_OF_A_KIND:
        shares = shares.clip(1e-6, 1 - 1e-6)[:, None]
        lift = np.where(must, together / shares, (1 - together) / (1 - shares))
        return logsumexp(
            [np.log(1 - skill + skill * lift) @ weights for skill in _SKILLS], axis=0, b=1 / len(_SKILLS)
        )
    cells = np.rint(together * (_LEVELS - 1.0)).astype(np.intp) + _LEVELS * (
        must + 2 * np.arange(len(together))[:, None]
    )
    counts = np.bincount(cells.ravel(), np.tile(weights, len(together)), 2 * _LEVELS * len(together))
    cannots, musts = counts.reshape(-1, 2, _LEVELS).transpose(1, 0, 2)
    joined, mistakes = (together @ weights + 0.5) / (weights.sum() + 1), MISTAKES[0, :, None, None]
    chances = skills * np.linspace(0, 1, _LEVELS) + (1 - skills) * joined[:, None]
    chances = mistakes + (1 - 2 * mistakes) * chances  # (skills, mistakes, candidates, levels)
    fits = (np.log(chances) * musts + np.log1p(-chances) * cannots).sum(axis=-1)
    return logsumexp(fits, axis=(0, 1), b=MISTAKES[1, :, None] / len(_SKILLS))


def agreement(together: np.ndarray, must: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ARI on the constraints, (fits, candidates), for each row of `weights`. 0 if undefined."""
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    p, t, both = (weights @ must)[:, None], weights @ together.T, (weights * must) @ together.T
    return (both - p * t) / np.maximum((p + t) / 2 - p * t, 1e-12)
