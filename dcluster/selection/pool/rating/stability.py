"""Rating clusterings of vectors and of mixed tables, by how well other views reproduce them.

A scale at which the data has real groups gives much the same clustering in every view, and any other scale
gives an arbitrary one. Stability alone would also accept a few outliers set aside, or one column's values. It
is therefore multiplied by a merit: the modularity for vectors, and the compression for a table.
"""

from collections.abc import Sequence

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.distances import knn
from dcluster.distances.nearest import follow_nearest
from dcluster.measures.external import canonical
from dcluster.measures.indices.scoring import degeneracy
from dcluster.parallel import map_threads
from dcluster.selection.pool.fits import Fit
from dcluster.selection.pool.rating.compression import Compression
from dcluster.selection.pool.similarity import mutual_ari
from dcluster.selection.views.columns import DiscreteColumns
from dcluster.selection.views.views import Views

MAX_ROWS = 5_000
# On embeddings of many classes this does better than 0 or 1. On TF-IDF of few topics 1 does better.
MODULARITY_POWER = 1 / 6

_NEIGHBOURS = 15
_LEAST_SAVING = 0.1  # nats a row: the unit of savings in a table that has none to speak of


def stable_merit(views: Views, fits: Sequence[Fit], labelings: np.ndarray) -> np.ndarray:
    """Each labeling's rating, from 0 to 1, or NaN if it is degenerate."""
    rows, scores = sample_rows(len(views.X), MAX_ROWS), np.full(len(labelings), np.nan)
    Z, pool = views.main[rows], [canonical(labels[rows]) for labels in labelings]
    if not (rated := [at for at, labels in enumerate(pool) if not degeneracy(labels)]):
        return scores
    codes = np.array([follow_nearest(Z, pool[at]) for at in rated])
    if views.geometry.kind.rating == "modularity":
        merit = (modularity(Z, codes).clip(min=0) + 0.01) ** MODULARITY_POWER
    else:
        X, blocks = views.X[rows], views.geometry.blocks
        coder = Compression.of(DiscreteColumns.of(X, blocks), views.scaler("balanced").transform(X))
        savings = np.array(map_threads(coder.saving, codes))
        merit = np.exp((savings - savings.max()) / max(savings.max(), _LEAST_SAVING))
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


def _families(fits: Sequence[Fit], main_view: str) -> np.ndarray:
    """Each fit's family: its view, or its algorithm if all have the same. A user's fit adds no view."""
    views = np.array([main_view if fit.method.is_own else fit.view for fit in fits])
    return views if len(set(views)) > 1 else np.array([fit.method.algorithm.name for fit in fits])
