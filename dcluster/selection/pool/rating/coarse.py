"""Which fits the network may take its features from. It never saw hundreds of clusters in training."""

from collections.abc import Sequence

import numpy as np

from dcluster.selection.pool.fits import Fit

FINE = 50  # a labeling with more clusters than this is *fine*


def coarse_fits(fits: Sequence[Fit], labelings: np.ndarray) -> np.ndarray:
    """A mask without the fine cuts of Ward's tree, which mislead the network, unless most fits are fine."""
    is_fine = labelings.max(axis=1) >= FINE
    return ~(is_fine & [_is_ward(fit) for fit in fits] & (is_fine.mean() < 0.5))


def _is_ward(fit: Fit) -> bool:
    return fit.method.algorithm.name == "ward"
