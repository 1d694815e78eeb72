"""The network and the compression, each as a second opinion where the other is the rating.

Categories fit a latent class model exactly, so compression favours their combinations over a gap in the
numbers, which the network sees. Without a gap the network has little to go by, and compression still tells
whether several columns agree with a clustering.
"""

from collections.abc import Sequence

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import follow_nearest
from dcluster.measures.external import canonical
from dcluster.selection.kinds.grids import SPATIAL_FEATURES
from dcluster.selection.pool.fits import Fit
from dcluster.selection.pool.rating.clarity import clarity, size_penalties
from dcluster.selection.pool.rating.compression import Compression, compression_merit
from dcluster.selection.pool.rating.network import expected_ari
from dcluster.selection.views.columns import DiscreteColumns
from dcluster.selection.views.tails import with_scattered_zeros
from dcluster.selection.views.views import Views

_ROWS = 1000
_CONTENDING = 0.5  # of the best rating
_COMPRESSION_POWER = 0.4
# Correlated numbers each gain by the same slices, so labels cost more. Wider tables often have many classes.
_PRICED_COLUMNS, _LABEL_PRICES = (16, 24), (2.0, 1.0)


def with_clear_numbers(
    expected: np.ndarray, views: Views, fits: Sequence[Fit], labels: np.ndarray, seed: int
) -> np.ndarray:
    """The ratings times exp(the network's rating on `numbers` - its best), as far as that best is clear."""
    is_reference = np.array([fit.view == "numbers" for fit in fits])
    if not is_reference.any() or views.geometry.is_weighted:
        return expected
    is_contender = expected >= _CONTENDING * expected.max()
    at, rows = np.flatnonzero(is_reference | is_contender), sample_rows(labels.shape[1], _ROWS)
    X = views.step("numbers").transform(with_scattered_zeros(views.unscaled[rows], views.main[rows]))
    algorithms = [fits[i].method.algorithm.name for i in at.tolist()]
    own = np.zeros(len(fits))
    own[at] = expected_ari(
        X, labels[np.ix_(at, rows)], algorithms, seed=seed, reference_labelings=is_reference[at]
    )
    own = np.nan_to_num(own) * is_contender
    return expected * np.exp(clarity(own, size_penalties(labels)) * (own - own.max()))


def with_compression(
    expected: np.ndarray, views: Views, labels: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """The network's ratings times a power of the compression's merit, as far as no clusters are clear.

    The best rating keeps its value. A few columns may be coordinates, which need not agree with a cluster.
    """
    power = _COMPRESSION_POWER * (1 - clarity(expected, penalties))
    if not power or views.X.shape[1] <= SPATIAL_FEATURES:
        return expected
    rows = sample_rows(labels.shape[1], _ROWS)
    Z, pool = views.view("standard")[rows], labels[:, rows]
    if not len(at := np.flatnonzero((expected > 0) & (pool.max(axis=1) > 0))):
        return expected
    coder = Compression.of(DiscreteColumns.of(views.X[rows], views.geometry.blocks), Z)
    price = float(np.interp(Z.shape[1], _PRICED_COLUMNS, _LABEL_PRICES))
    savings = np.array([coder.saving(canonical(follow_nearest(Z, each)), price) for each in pool[at]])
    found = expected.copy()
    found[at] *= compression_merit(savings, power)
    return found * (expected * penalties).max() / max((found * penalties).max(), 1e-300)
