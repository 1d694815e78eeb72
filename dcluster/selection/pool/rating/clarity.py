"""Whether the network's ratings show clear clusters."""

import numpy as np

from dcluster.selection.limits import Limits

FAINT, PLAIN = 0.45, 0.6  # ratings that show no clear clusters, and that do


def penalised(expected: np.ndarray, labelings: np.ndarray) -> np.ndarray:
    """The ratings, scaled down for the labelings that only set a few rows aside."""
    return expected * [Limits().size_penalty(each) for each in labelings]


def clarity(expected: np.ndarray, labelings: np.ndarray) -> float:
    """From 0 to 1, how clear the clusters of the best labeling are."""
    return float(np.interp(penalised(expected, labelings).max(), (FAINT, PLAIN), (0, 1)))
