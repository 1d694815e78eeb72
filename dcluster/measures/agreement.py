"""How well clusterings agree with must-link and cannot-link constraints."""

import numpy as np

from dcluster.data import NOISE, ConstraintSet


def constraint_scores(labelings: np.ndarray, constraints: ConstraintSet) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `labelings`: how many constraints it satisfies, and its chance-corrected agreement.

    With p the share of must-links among the constraints, t the share of pairs that the labeling puts
    together and b the share that are both, the agreement is (b - p t) / ((p + t) / 2 - p t): the adjusted
    Rand index on those pairs. It is NaN where that is 0 / 0, which takes constraints of one kind only.
    A noise point is together with no other point.
    """
    n_must, n_cannot = len(constraints.must_link), len(constraints.cannot_link)
    n = n_must + n_cannot
    kept = _count_together(labelings, constraints.must_link)
    broken = _count_together(labelings, constraints.cannot_link)
    together = kept + broken
    chance = n_must * together
    with np.errstate(invalid="ignore"):
        agreement = 2 * (kept * n - chance) / ((n_must + together) * n - 2 * chance)
    return kept + n_cannot - broken, agreement


def _count_together(labelings: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    first, second = labelings[:, pairs[:, 0]], labelings[:, pairs[:, 1]]
    return np.count_nonzero((first == second) & (first != NOISE), axis=1)
