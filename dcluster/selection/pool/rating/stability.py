"""Rating clusterings of vectors and of mixed tables, by whether they hold up in several views.

For vectors that is their silhouette in the views that follow the neighbour graph, times their modularity. For
a table it is how well other views reproduce them, since arbitrary borders differ between views. That alone
would accept a few outliers set aside, or one column's values, so it is multiplied by their compression.
"""

from collections.abc import Sequence

import numpy as np

from dcluster.algorithms.common.means import averaging
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances import knn
from dcluster.distances.nearest import follow_nearest
from dcluster.jit import kernel
from dcluster.measures.external import canonical
from dcluster.measures.indices.scoring import degeneracy
from dcluster.parallel import map_threads
from dcluster.preprocess.checksums import first_copies
from dcluster.selection.pool.fits import Fit
from dcluster.selection.pool.rating.compression import Compression, compression_merit
from dcluster.selection.pool.similarity import mutual_ari
from dcluster.selection.views.columns import DiscreteColumns
from dcluster.selection.views.copies import originals
from dcluster.selection.views.views import Views

MAX_ROWS = 5_000
MODULARITY_POWER = 1 / 6
# In `principal`, near-duplicates would make it rise with the number of clusters. Averaging evens them out.
SILHOUETTE_POWERS = {"smoothed": 0.55, "embedded": 0.3}

_NEIGHBOURS = 15
_FEW_DISTINCT = 30  # Of more distinct vectors, copies count once. Of fewer, they may be the clusters.


def stable_merit(views: Views, fits: Sequence[Fit], labelings: np.ndarray) -> np.ndarray:
    """Each labeling's rating, from 0 to 1, or NaN if it is degenerate."""
    rows, scores = sample_rows(len(views.X), MAX_ROWS), np.full(len(labelings), np.nan)
    is_vectors = views.geometry.kind.rating == "modularity"
    if is_vectors and len(distinct := first_copies(views.X[rows])) > _FEW_DISTINCT:
        rows = rows[distinct]
        rows = rows[originals(views.main[rows])]
    Z, pool = views.main[rows], [canonical(labels[rows]) for labels in labelings]
    if not (rated := [at for at, labels in enumerate(pool) if not degeneracy(labels)]):
        return scores
    codes = np.array([follow_nearest(Z, pool[at]) for at in rated])
    if is_vectors:
        merit = (modularity(Z, codes).clip(min=0) + 0.01) ** MODULARITY_POWER
        for view, power in SILHOUETTE_POWERS.items():
            merit *= silhouettes(views.view(view)[rows], codes).clip(min=0.02) ** power
        scores[rated] = merit.clip(max=1)
        return scores
    X, blocks = views.X[rows], views.geometry.blocks
    coder = Compression.of(DiscreteColumns.of(X, blocks), views.scaler("balanced").transform(X))
    merit = compression_merit(np.array(map_threads(coder.saving, codes)))
    scores[rated] = merit * stability(
        mutual_ari(codes), _families([fits[at] for at in rated], views.geometry.view)
    ).clip(min=0.01)
    return scores


def stability(similarities: np.ndarray, families: np.ndarray) -> np.ndarray:
    """For each labeling, the mean over the other families of its ARI with their most similar labeling."""
    closest = np.array([similarities[:, families == each].max(axis=1) for each in np.unique(families)])
    return (closest.sum(axis=0) - 1) / (len(closest) - 1) if len(closest) > 1 else np.ones(len(families))


def modularity(X: np.ndarray, labelings: np.ndarray) -> np.ndarray:
    """The share of the rows' nearest neighbours that are in their cluster, less that of random rows."""
    neighbours = knn(X, min(_NEIGHBOURS, max(1, len(X) // 4)))[1]
    return np.array(
        [
            (labels[neighbours] == labels[:, None]).mean() - ((np.bincount(labels) / len(X)) ** 2).sum()
            for labels in labelings
        ]
    )


def silhouettes(X: np.ndarray, labelings: np.ndarray) -> np.ndarray:
    """Each labeling's silhouette under squared distances, which follows from its clusters' means."""
    X = X - X.mean(axis=0)
    norms = np.einsum("ij,ij->i", X, X)

    def of_labeling(labels: np.ndarray) -> float:
        sizes, means = np.bincount(labels), averaging(labels)
        return _mean_width(X @ (means @ X).T, norms, means @ norms, labels, sizes)

    return np.array(map_threads(of_labeling, labelings))


@kernel()
def _mean_width(
    products: np.ndarray, norms: np.ndarray, mean_norms: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> float:
    """The mean silhouette width, from the rows' `products` with the clusters' means and squared norms."""
    total = 0.0
    for row, label in enumerate(labels):
        if sizes[label] > 1:
            other = np.inf
            for cluster in range(len(sizes)):
                if cluster != label:
                    other = min(other, mean_norms[cluster] - 2 * products[row, cluster])
            own = (
                (norms[row] + mean_norms[label] - 2 * products[row, label])
                * sizes[label]
                / (sizes[label] - 1)
            )
            other += norms[row]
            total += (other - own) / max(other, own, 1e-9)
    return total / len(labels)


def _families(fits: Sequence[Fit], main_view: str) -> np.ndarray:
    """Each fit's family: its view, or its algorithm if all have the same. A user's fit adds no view."""
    views = np.array([main_view if fit.method.is_own else fit.view for fit in fits])
    return views if len(set(views)) > 1 else np.array([fit.method.algorithm.name for fit in fits])
