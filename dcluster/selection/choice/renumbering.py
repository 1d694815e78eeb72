"""Numbering the clusters of a new choice after those of an earlier one."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from dcluster.algorithms.multiobjective.members import contingency


def successor_numbers(earlier: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number for each cluster of `labels`, so that as many rows as possible keep their `earlier` one.

    `earlier` is -1 for a new row. A cluster that succeeds none takes the lowest number that is free.
    """
    shape = int(labels.max()) + 1, int(earlier.max()) + 2
    shared = contingency(labels, earlier, shape)[:, :-1]
    clusters, predecessors = linear_sum_assignment(shared, maximize=True)
    has_rows = shared[clusters, predecessors] > 0
    numbers = np.full(len(shared), -1)
    numbers[clusters[has_rows]] = predecessors[has_rows]
    free = np.setdiff1d(np.arange(len(numbers)), numbers)
    numbers[numbers < 0] = free[: np.count_nonzero(numbers < 0)]
    return numbers
