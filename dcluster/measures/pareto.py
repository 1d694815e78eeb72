"""Non-dominated sorting on two objectives."""

import numpy as np

from dcluster.jit import kernel


def pareto_fronts(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The front of each point, for many problems at once: a row per problem, a column per point.

    Both objectives are minimised. A point dominates another if it is no worse in both and better in one.
    Front 0 is what nothing dominates, front 1 what only front 0 dominates, and so on, as in NSGA-II's fast
    non-dominated sort. With two objectives one sweep finds them, in O(M log M) for M points.
    """
    first, second = np.array([first, second], dtype=np.float64)
    fronts = np.empty(first.shape, dtype=np.int32)
    _sweep(first, second, np.lexsort((second, first)), fronts)
    return fronts


@kernel()
def _sweep(first: np.ndarray, second: np.ndarray, order: np.ndarray, fronts: np.ndarray) -> None:
    """`best[f]` is the least second objective in front f so far. It rises with f, so it can be bisected."""
    best = np.empty(first.shape[1])
    for row in range(len(order)):
        n_fronts, previous = 0, -1
        for point in order[row]:
            value = second[row, point]
            if previous >= 0 and first[row, point] == first[row, previous] and value == second[row, previous]:
                fronts[row, point] = fronts[row, previous]
                continue
            front = np.searchsorted(best[:n_fronts], value, side="right")
            fronts[row, point], best[front] = front, value
            n_fronts, previous = max(n_fronts, front + 1), point
