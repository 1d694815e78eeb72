"""Rating a numeric table that clearly has hundreds of clusters, which the network never saw in training.

This helps on blobs from about 150 clusters on, where the network fails.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dcluster.data.tables.sampling import sample_rows
from dcluster.measures.external import ari
from dcluster.selection.pool.fits import Fit
from dcluster.selection.views.views import Views

FINE = 50  # a labeling with more clusters than this is *fine*

_ROWS = 4000
_PLAIN = 0.7  # about 0.5 for the silhouette of plain distances


def coarse_fits(fits: Sequence[Fit], labelings: np.ndarray) -> np.ndarray:
    """A mask without the fine cuts of Ward's tree, which mislead the network, unless most fits are fine."""
    is_fine = labelings.max(axis=1) >= FINE
    return ~(is_fine & [_is_ward(fit) for fit in fits] & (is_fine.mean() < 0.5))


def plain_hundreds(views: Views, fits: Sequence[Fit], labelings: np.ndarray) -> np.ndarray | None:
    """Each labeling's ARI with the cut of Ward's tree whose silhouette is highest, if that is a fine one.

    Otherwise None. The silhouette must also be high, and fall again with finer cuts.
    """
    counts = labelings.max(axis=1).astype(int) + 1
    trees = {fit.group for fit, count in zip(fits, counts, strict=True) if count > FINE and _is_ward(fit)}
    cuts = [at for at in np.argsort(counts, kind="stable") if fits[at].group in trees]
    if not cuts:
        return None
    rows = sample_rows(len(views.X), _ROWS)
    X, first = np.unique(views.view(fits[cuts[0]].view)[rows], axis=0, return_index=True)
    widths = [squared_silhouette(X, labelings[at, rows[first]]) for at in cuts]
    best = cuts[int(np.argmax(widths))]
    if counts[best] <= FINE or best == cuts[-1] or max(widths) < _PLAIN:
        return None
    return max(widths) * np.array([ari(labelings[best, rows], labels[rows]) for labels in labelings])


def squared_silhouette(X: np.ndarray, labels: np.ndarray) -> float:
    """The silhouette under squared distances, which follows from the clusters' means."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0.0
    X, rows = X - X.mean(axis=0), np.arange(len(X))
    X /= np.abs(X).max()
    norms = np.einsum("ij,ij->i", X, X)
    means = sparse.csc_array((1 / sizes[labels], labels, np.arange(len(X) + 1)))
    distances = X @ (-2 * (means @ X).T) + means @ norms + norms[:, None]
    own = distances[rows, labels] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    distances[rows, labels] = np.inf
    other = distances.min(axis=1)
    return float(((other - own) / np.maximum(np.maximum(other, own), 1e-15) * (sizes[labels] > 1)).mean())


def _is_ward(fit: Fit) -> bool:
    return fit.method.algorithm.name == "ward"
