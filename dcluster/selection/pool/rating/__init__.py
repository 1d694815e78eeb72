"""Rating a pool of clusterings with no labels and no constraints.

No single index does this well. For numeric tables a small network estimates, for some pairs of rows, the
chance that they share a class; a clustering's score is its adjusted Rand index against those chances.
`python -m tests.benchmarks.unaided` trains the network and measures it on datasets that it did not see.
The network looks for valleys of density. Categories make false ones and embeddings have none, so such data
is rated by `stability`.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.hashing import derive_seed
from dcluster.measures.external import ari
from dcluster.selection.kinds import DISTANCES
from dcluster.selection.pool.fits import Fit
from dcluster.selection.pool.rating.blobs import are_blobs
from dcluster.selection.pool.rating.clarity import PLAIN, clarity, size_penalties
from dcluster.selection.pool.rating.coarse import coarse_fits
from dcluster.selection.pool.rating.network import expected_ari
from dcluster.selection.pool.rating.second_opinions import with_clear_numbers, with_compression
from dcluster.selection.pool.rating.small_groups import with_small_groups
from dcluster.selection.pool.rating.stability import stable_merit
from dcluster.selection.views.tails import with_scattered_zeros
from dcluster.selection.views.views import Views

VERSION = 7  # raise it with any change to the ratings: stored ones are then redone

_VECTOR_VIEWS = ("principal", "smoothed", "embedded")
_COMPARED_ROWS = 5000

__all__ = ["VERSION", "expected_ari", "rate"]


def rate(views: Views, fits: Sequence[Fit], labels: np.ndarray, seed: int) -> np.ndarray:
    """The ARI that each fit's labels can expect, roughly, or 0 where that is undefined."""
    geometry = views.geometry
    traits, seed = geometry.traits, derive_seed(seed)
    if (geometry.kind.rating != "network" and not traits.table_share) or geometry.has_categories:
        expected = np.nan_to_num(stable_merit(views, fits, labels))
        return with_clear_numbers(expected, views, fits, labels, seed)
    is_vector = np.array([fit.view in _VECTOR_VIEWS for fit in fits])
    is_separated = np.array([fit.method.algorithm.name == "well-separated" for fit in fits])
    share, expected = traits.vector_share if is_vector.any() else 0, np.zeros(len(fits))
    penalties = size_penalties(labels)
    if share < 1 or traits.table_share:
        is_reference = coarse_fits(fits, labels) & ~is_separated & ~is_vector
        expected = _as_table(views, fits, labels, penalties, is_reference, seed)
        if geometry.kind.is_table and share < 1:
            expected = with_compression(expected, views, labels, penalties)
    if share:
        # The views of vectors blur clusters that differ in level, so clear ones count as they are.
        share *= 1 - traits.table_share * clarity(expected, penalties)
        expected = (1 - share) * expected + share * _as_vectors(views, fits, labels, is_vector)
    if is_separated.any():
        separated = labels[is_separated][0]
        expected = with_small_groups(expected, views.main, labels, separated)
        if are_blobs(views.main, labels, separated, labels[(expected * penalties).argmax()]):
            expected[is_separated] = 1
    return expected


def _as_vectors(views: Views, fits: Sequence[Fit], labels: np.ndarray, is_vector: np.ndarray) -> np.ndarray:
    """The ratings that a table's fits on the views of vectors get as vectors. Others go by the best one."""
    views = copy(views)
    views.geometry = views.geometry.as_vectors()
    at, rows = np.flatnonzero(is_vector), sample_rows(labels.shape[1], _COMPARED_ROWS)
    own = np.nan_to_num(stable_merit(views, [fits[i] for i in at.tolist()], labels[at]))
    best = labels[at[own.argmax()], rows]
    expected = own.max() * np.array([max(ari(best, each[rows]), 0) for each in labels])
    expected[at] = own
    return expected


def _as_table(
    views: Views,
    fits: Sequence[Fit],
    labels: np.ndarray,
    penalties: np.ndarray,
    is_reference: np.ndarray,
    seed: int,
) -> np.ndarray:
    algorithms = [fit.method.algorithm.name for fit in fits]

    def by_network(X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(expected_ari(X, labels, algorithms, seed=seed, reference_labelings=is_reference))

    if views.geometry.kind == DISTANCES:
        return by_network(views.main)
    expected = by_network(views.view("minmax"))
    if not views.geometry.traits.has_tails:
        return expected
    # Skewed data is rated again with its tails compressed, which helps on log-normal clusters. In real tables
    # the tail often matters, so that rating counts only if it shows clear clusters.
    # Rows that are 0 in all but one column lie on a line, where every chance gap would look like a valley.
    second = by_network(with_scattered_zeros(views.unscaled, views.view("balanced")))
    is_clearer = (second * penalties).max() > max(PLAIN, (expected * penalties).max())
    return second if is_clearer else expected
