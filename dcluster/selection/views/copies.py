"""Near-copies among vectors, such as the texts that one template gives."""

import numpy as np

from dcluster.distances import knn
from dcluster.preprocess.checksums import first_copies

_MOST_COPIES = 15  # before a gap. Larger groups are taken for clusters.
_GAP = 0.7  # the distance to a row's last near-copy, over that to its next neighbour
_FEW_ORIGINALS = 100  # So few tight groups may well be the clusters.
_LEAST_SHARE = 0.25  # of the rows. Tight classes and rare ones give up to that many by themselves.
_NEIGHBOURS = 10
_LEAST_TRANSITIVITY = 0.18  # Random centres have up to 0.13, and texts and images 0.23 or more.


def originals(X: np.ndarray) -> np.ndarray:
    """The positions, ascending, of the rows that neither equal nor nearly copy an earlier one.

    A row's near-copies are its nearest neighbours up to the last wide gap in their distances. If they are
    common, so is any neighbour within their usual distance, which finds the groups too large to show a gap.
    Groups that are few, or that form no clusters in turn, are the clusters themselves and stay whole.
    """
    distinct = first_copies(X)
    if len(distinct) <= _FEW_ORIGINALS:
        return distinct
    distances, neighbours = knn(X[distinct], _MOST_COPIES + 1)
    is_earlier = neighbours[:, :-1] < np.arange(len(distinct))[:, None]
    distances, following = distances[:, :-1], distances[:, 1:]
    is_copy = np.logical_or.accumulate((distances < _GAP * following)[:, ::-1], axis=1)[:, ::-1]
    if (is_copy & is_earlier).any(axis=1).mean() < _LEAST_SHARE:
        return distinct
    is_copy |= _GAP * distances < np.median(distances[is_copy])
    kept = distinct[~(is_copy & is_earlier).any(axis=1)]
    return kept if len(kept) > _FEW_ORIGINALS and _transitivity(X[kept]) > _LEAST_TRANSITIVITY else distinct


def _transitivity(X: np.ndarray) -> float:
    """The share of the neighbours of a row's neighbours that are its own too, less that of random rows."""
    neighbours = knn(X, _NEIGHBOURS)[1]
    is_shared = (neighbours[neighbours][..., None] == neighbours[:, None, None]).any(axis=-1)
    return float(is_shared.mean()) - _NEIGHBOURS / len(X)
