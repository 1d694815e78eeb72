"""Correcting the ratings for small, well-separated groups.

Random pairs of rows hardly ever fall in a small group, so the network cannot tell whether one is kept apart.
That holds for one group of 1% of the rows, and for each of hundreds of clusters.
"""

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import all_clustered
from dcluster.measures.external import ari, canonical
from dcluster.selection.limits import Limits
from dcluster.selection.pool.rating.clarity import size_penalties

SMALL = 0.03  # of the rows

_ROWS = 10_000
_CLOSER = 0.25  # the share of the best labeling's disagreement that may remain


def with_small_groups(
    expected: np.ndarray, X: np.ndarray, labelings: np.ndarray, separated: np.ndarray
) -> np.ndarray:
    """The ratings, shifted towards the best labeling with the small clusters of `separated` set apart.

    Each moves by its ARI with that labeling, less its ARI with the best one as it is. None moves unless some
    labeling comes close, since setting the groups apart must not cost the large clusters.
    """
    rows = sample_rows(len(separated), _ROWS)
    separated = separated[rows].astype(int)
    sizes = np.bincount(separated)
    is_small = ((Limits().smallest(sizes) <= sizes) & (sizes < SMALL * len(rows)))[separated]
    if not is_small.any():
        return expected
    labelings = all_clustered(X[rows], labelings[:, rows])
    best = labelings[(expected * size_penalties(labelings)).argmax()].astype(int)
    wanted = separated if is_small.mean() > 0.5 else np.where(is_small, best.max() + 1 + separated, best)
    wanted = canonical(wanted)
    agreements = np.array([ari(wanted, each) for each in labelings])
    if 1 - agreements.max() >= _CLOSER * (1 - ari(wanted, best)):
        return expected
    shifted = expected + agreements - [ari(best, each) for each in labelings]
    return shifted.clip(min=0) / max(shifted.max(), 1)
