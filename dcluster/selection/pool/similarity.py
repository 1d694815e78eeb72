"""Pair counts of many clusterings at once: the pairs that each joins, and the ARI between them."""

import numpy as np

from dcluster.jit import kernel
from dcluster.parallel import map_threads


def together_share(labelings: np.ndarray) -> np.ndarray:
    """For each labeling, the share of all pairs of rows that it puts together."""
    return np.array([((np.bincount(labels) / len(labels)) ** 2).sum() for labels in labelings])


def mutual_ari(labelings: np.ndarray) -> np.ndarray:
    """The matrix of ARIs between the labelings, which have no noise. It is 1 where the ARI is undefined."""
    labelings = np.ascontiguousarray(labelings, np.int32)
    n, counts = labelings.shape[1], labelings.max(axis=1) + 1
    both = np.array(map_threads(_pairs_with_earlier, range(len(labelings)), labelings, counts)) / (n * n - n)
    own = both.diagonal()
    both, chance = np.maximum(both, both.T), np.outer(own, own)
    room = (own + own[:, None]) / 2 - chance
    return np.divide(both - chance, room, out=np.ones_like(room), where=room > 0)


@kernel()
def _pairs_with_earlier(at: int, labelings: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each labeling up to `at`, the number of ordered pairs of rows that it and `at` both join."""
    pairs, own = np.zeros(len(labelings)), labelings[at]
    for other in range(at + 1):
        table, labels, total = np.zeros((counts[at], counts[other]), np.int32), labelings[other], 0
        for row in range(len(own)):
            total += table[own[row], labels[row]]
            table[own[row], labels[row]] += 1
        pairs[other] = 2 * total
    return pairs
