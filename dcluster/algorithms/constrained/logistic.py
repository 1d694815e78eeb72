"""Multinomial logistic regression that is told which rows belong together, or else their classes."""

from collections.abc import Callable

import numpy as np

from dcluster.algorithms.constrained.constraints import MISTAKES
from dcluster.algorithms.constrained.models import Linear, softmax, with_ones

_ROUNDS, _STEPS, _MOMENTUM = 3, 15, 0.85
_INTERCEPT_VARIANCE = 9.0
_START_MARGIN = 5.0
_CLASS_CURVATURE = 1.6  # A class bends the likelihood more than a link does, and steps must be shorter.


def fit_logistic(
    ends: np.ndarray,
    must: np.ndarray,
    weights: np.ndarray,
    start: Linear,
    *,
    spread: float = 3.0,
    anchors: np.ndarray | float = 0.0,
    sparse: bool = False,
) -> Linear:
    """Maximise the likelihood of the constraints, where P(must-link) = e + (1 - 2e) sum_k q_k(a) q_k(b).

    Args:
        ends: The features of the constraints' first rows, then of their second. Their variances sum to 1.
        weights: (fits, constraints).
        spread: The prior's standard deviation of a row's log odds.
        anchors: For each fit, the share of its start that is the prior's mean.
        sparse: Move the prior's variance, round by round, to the features that prove useful.
    """
    Z, m = with_ones(ends), len(must)
    sign = np.where(must, 1, -1).astype(np.float32) * np.float32(1 - 2 * MISTAKES)
    floor, pull = (
        np.where(must, MISTAKES, 1 - MISTAKES).astype(np.float32),
        (weights * sign).astype(np.float32),
    )

    def slopes(q: np.ndarray) -> np.ndarray:
        both = q[..., :m] * q[..., m:]
        together = both.sum(axis=1, keepdims=True)
        slope = pull[:, None] / (floor + sign * together)
        q = q.reshape(*q.shape[:2], 2, m)
        q *= -(slope * together)[:, :, None]
        q += (both * slope)[:, :, None]
        return q

    centre = start.coefficients * np.reshape(anchors, (-1, 1, 1)).astype(np.float32)
    return _maximise(Z, np.tile(weights.max(axis=0), 2), slopes, start, centre, spread, sparse)


def fit_classes(
    Z: np.ndarray, members: np.ndarray, seen: np.ndarray, *, spread: float, sparse: bool
) -> Linear:
    """The same for rows of known classes, (classes, rows). Each line of `seen` marks the rows of one fit."""
    zeros = np.zeros((len(seen), len(members), Z.shape[1] + 1), np.float32)
    return _maximise(
        with_ones(Z),
        np.full(len(Z), _CLASS_CURVATURE),
        lambda q: (members - q) * seen[:, None],
        Linear(zeros),
        zeros,
        spread,
        sparse,
    )


def _maximise(
    Z: np.ndarray,
    counts: np.ndarray,
    slopes: Callable[[np.ndarray], np.ndarray],
    start: Linear,
    centre: np.ndarray,
    spread: float,
    sparse: bool,
) -> Linear:
    """`slopes` turns memberships into the log likelihood's derivatives by the rows' scores."""
    fits, clusters, width = start.coefficients.shape
    # The gradient is preconditioned by a bound on the curvature, so that one step size suits all data.
    curvature = max(0.7 / clusters, 0.15) * (Z * counts) @ Z.T
    variances = np.full((fits if sparse else 1, 1, width), spread**2, dtype=np.float32)
    variances[..., -1] = _INTERCEPT_VARIANCE
    current = start.coefficients.copy()
    for turn in range(_ROUNDS):
        if sparse and turn:
            use = np.linalg.norm(current - current.mean(axis=1, keepdims=True), axis=1)[:, :-1] ** 1.5 + 1e-6
            variances[:, 0, :-1] = spread**2 * use / use.mean(axis=1, keepdims=True)
        if sparse or not turn:
            inverse = np.linalg.inv(curvature + np.eye(width) / variances).astype(np.float32)
            velocity = np.zeros_like(current)
        for _ in range(_STEPS):
            ahead = current + _MOMENTUM * velocity
            q = softmax((ahead.reshape(-1, width) @ Z).reshape(fits, clusters, -1))
            gradient = (slopes(q).reshape(-1, Z.shape[1]) @ Z.T).reshape(current.shape)
            velocity = _MOMENTUM * velocity + (gradient - (ahead - centre) / variances) @ inverse
            current += velocity
    return Linear(current)


def imitate(Z: np.ndarray, memberships: np.ndarray) -> Linear:
    """A start whose clusters resemble the given ones, by ridge regression."""
    columns = with_ones(Z)
    gram = columns @ columns.T + 2e-3 * len(Z) * np.eye(len(columns))
    targets = _START_MARGIN * (memberships - 1 / memberships.shape[1])
    return Linear((targets @ columns.T @ np.linalg.inv(gram)).astype(np.float32))
