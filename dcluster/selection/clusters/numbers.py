"""Numbering the clusters of a new labeling after those of an earlier one."""

from collections.abc import Collection

import numpy as np
from scipy.optimize import linear_sum_assignment

from dcluster.algorithms.multiobjective.members import contingency


def shared_rows(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How many rows each cluster of `labels` shares with each of `others`. Rows of -1 are not counted."""
    return contingency(labels, others, (int(labels.max()) + 2, int(others.max()) + 2))[:-1, :-1]


def renumbered(labels: np.ndarray, earlier: np.ndarray, fixed: Collection[int] = ()) -> np.ndarray:
    """The labels, numbered so that as many rows as possible keep their `earlier` number.

    `earlier` is -1 for a new row. The `fixed` clusters keep their numbers, and one that succeeds none takes
    the lowest number that is free.
    """
    kept = np.array([*fixed], np.intp)
    shared = shared_rows(labels, np.where(np.isin(earlier, kept) | np.isin(labels, kept), -1, earlier))
    clusters, predecessors = linear_sum_assignment(shared, maximize=True)
    has_rows = shared[clusters, predecessors] > 0
    numbers = np.full(len(shared), -1, np.int32)
    numbers[clusters[has_rows]] = predecessors[has_rows]
    numbers[kept] = kept
    new = np.flatnonzero((numbers < 0) & (np.bincount(labels) > 0))
    numbers[new] = np.setdiff1d(np.arange(len(numbers)), numbers)[: len(new)]
    return numbers[labels]


def much_the_same(labels: np.ndarray, earlier: np.ndarray) -> set[int]:
    """The numbers whose cluster has mostly the rows that it had: a Jaccard index of 0.6, new rows aside."""
    labels, earlier = labels[earlier >= 0], earlier[earlier >= 0]
    length = max(labels.max(initial=0), earlier.max(initial=0)) + 1
    now, then, both = (
        np.bincount(each, minlength=length) for each in (labels, earlier, labels[labels == earlier])
    )
    return {*np.flatnonzero(both > 0.6 * (now + then - both)).tolist()}
