"""Rating a pool of clusterings with no labels and no constraints.

No single index does this well. For numeric tables a small network estimates, for some pairs of rows, the
chance that they share a class; a clustering's score is its adjusted Rand index against those chances.
`python -m tests.benchmarks.unaided` trains the network and measures it on datasets that it did not see.
The network looks for valleys of density. Categories make false ones and embeddings have none, so such data
is rated by `stability`.
"""

from collections.abc import Sequence

import numpy as np

from dcluster.hashing import derive_seed
from dcluster.selection.limits import Limits
from dcluster.selection.pool.fits import Fit
from dcluster.selection.pool.rating.hundreds import coarse_fits, plain_hundreds
from dcluster.selection.pool.rating.network import expected_ari
from dcluster.selection.pool.rating.stability import stable_merit
from dcluster.selection.views.views import Views

VERSION = 5  # raise it with any change to the ratings: stored ones are then redone

_PLAIN = 0.6  # a rating that shows clear clusters

__all__ = ["VERSION", "expected_ari", "rate"]


def rate(views: Views, fits: Sequence[Fit], labels: np.ndarray, seed: int) -> np.ndarray:
    """The ARI that each fit's labels can expect, roughly, or 0 where that is undefined."""
    geometry = views.geometry
    if geometry.kind.rating != "network" or geometry.has_categories:
        return np.nan_to_num(stable_merit(views, fits, labels))
    is_reference = coarse_fits(fits, labels)
    if not is_reference.all() and (expected := plain_hundreds(views, fits, labels)) is not None:
        return expected
    algorithms, seed = [fit.method.algorithm.name for fit in fits], derive_seed(seed)

    def by_network(X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(expected_ari(X, labels, algorithms, seed=seed, reference_labelings=is_reference))

    if not geometry.kind.is_table:
        return by_network(views.main)
    expected = by_network(views.view("minmax"))
    if not views.is_skewed:
        return expected
    # Skewed data is rated again with its tails compressed, which helps on log-normal clusters. In real tables
    # the tail often matters, so that rating counts only if it shows clear clusters.
    second, penalty = by_network(views.view("balanced")), [Limits().size_penalty(each) for each in labels]
    is_clearer = (second * penalty).max() > max(_PLAIN, (expected * penalty).max())
    return second if is_clearer else expected
