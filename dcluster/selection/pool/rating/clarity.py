"""Whether the network's ratings show clear clusters."""

import numpy as np

from dcluster.selection.limits import Limits

FAINT, PLAIN = 0.45, 0.6  # ratings that show no clear clusters, and that do


def size_penalties(labelings: np.ndarray) -> np.ndarray:
    """Factors on the ratings, which scale down the labelings that only set a few rows aside."""
    return np.array([Limits().size_penalty(each) for each in labelings])


def clarity(expected: np.ndarray, penalties: np.ndarray) -> float:
    """From 0 to 1, how clear the clusters of the best labeling are."""
    return float(np.interp((expected * penalties).max(), (FAINT, PLAIN), (0, 1)))
