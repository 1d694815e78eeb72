"""k-prototypes."""

from typing import Any, NamedTuple, Self

import numpy as np

from dcluster.algorithms.centroids.mixed_table import MixedClusterer, MixedTable, Nominal
from dcluster.algorithms.common.validation import check_count, check_number
from dcluster.aliases import MatrixLike

_MOST_STEPS = 100
_TIE_BREAK = 1e-9  # Mismatches tie exactly. The first cluster then wins, however the sums are rounded.


class _Run(NamedTuple):
    cost: float
    n_iter: int
    means: np.ndarray
    modes: np.ndarray


class KPrototypes(MixedClusterer):
    """k-means for numbers and categories: each cluster has a mean of each number and a mode of each category.

    A row's cost in a cluster is its squared distance to the means, plus `gamma` for each nominal column in
    which it differs from the mode. With no numbers this is k-modes. The numbers are not scaled here.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters. There are fewer if the data has fewer distinct rows.
    gamma : float, default=None
        The cost of one mismatch. The default is half of the numbers' mean standard deviation, as Huang
        suggests for scaled numbers, or 1 if there are none.
    nominal : "auto" or list of [int, int], default="auto"
        Where the one-hot features are: a ``[start, stop]`` span for each nominal column. They may be scaled
        and shifted. "auto" finds them, and in a DataFrame takes the columns that are not numbers.
    n_init : int, default=3
        The number of starts. The one with the least cost is kept.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    nominal_ : list of [int, int]
        The spans of the nominal columns.
    categories_ : dict of Series
        For each nominal column of a DataFrame, by position, its categories' shares of the rows.
    rule_ : object
        The prototypes, as `predict` uses them.
    details_ : dict
        The `cost` summed over the rows, `gamma` and `n_iter`.

    References
    ----------
    Huang (1998), Extensions to the k-means algorithm for clustering large data sets with categorical
    values. Data Mining and Knowledge Discovery 2.

    Examples
    --------
    >>> import pandas as pd
    >>> from dcluster.algorithms import KPrototypes
    >>> table = pd.DataFrame({"size": [1.0, 1.2, 3.0, 3.1], "colour": ["red", "red", "blue", "blue"]})
    >>> KPrototypes(2).fit_predict(table).tolist()
    [1, 1, 0, 0]
    >>> new = pd.DataFrame({"size": [2.9], "colour": ["blue"]})
    >>> KPrototypes(2).fit(table).predict(new).tolist()
    [0]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        gamma: float | None = None,
        nominal: Nominal = "auto",
        n_init: int = 3,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.gamma = gamma
        self.nominal = nominal
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        X, table = self._read(X)
        check_count("n_clusters", self.n_clusters, rows=len(X))
        check_count("n_init", self.n_init)
        if self.gamma is None:
            gamma = float(table.spreads.mean() / 2) if len(table.numbers) else 1.0
        else:
            check_number("gamma", self.gamma, 0, 1e150)
            gamma = float(self.gamma)

        # Here the squared distance between two rows is their cost, so k-means makes a good start.
        starts = self._starts(X, np.vstack([table.numbers, np.sqrt(gamma / 2) * table.indicators]))
        best = min((_run(table, gamma, labels, self.n_clusters) for labels in starts), key=lambda r: r.cost)

        unit = gamma if gamma and len(table.starts) else 1.0
        ties = _TIE_BREAK * np.arange(self.n_clusters) * bool(gamma and len(table.starts))
        rule = table.rule(best.means, np.full_like(best.means, 2 / unit), best.modes * gamma / unit, -ties)
        clusters, self.labels_ = np.unique(rule.predict(X), return_inverse=True)
        self.rule_ = rule.keep(clusters)
        self.details_ = {"cost": best.cost, "gamma": gamma, "n_iter": best.n_iter}
        return self


def _run(table: MixedTable, gamma: float, labels: np.ndarray, n_clusters: int) -> _Run:
    """Update the prototypes and the labels in turn, until no row moves."""
    clusters, rows = np.arange(n_clusters)[:, None], np.arange(len(labels))
    own_costs = (table.numbers**2).sum(axis=0) + gamma * len(table.starts)
    ties = _TIE_BREAK * gamma * clusters * bool(len(table.starts))
    sums, counts = np.zeros((n_clusters, len(table.numbers))), np.zeros((n_clusters, len(table.indicators)))
    moved: Any = slice(None)
    changes = (labels == clusters).astype(np.float64)
    n_iter = 0
    while changes.size and n_iter < _MOST_STEPS:
        n_iter += 1
        sums += changes @ table.numbers[:, moved].T
        counts += changes @ table.indicators[:, moved].T
        means = sums / np.maximum(np.bincount(labels, minlength=n_clusters), 1)[:, None]
        modes = _modes(table, counts)
        excess = (-2 * means) @ table.numbers - (gamma * modes) @ table.indicators
        excess += (means**2).sum(axis=1, keepdims=True) + ties
        previous, labels = labels, excess.argmin(axis=0)
        costs = np.maximum(own_costs + excess[labels, rows] - ties[labels, 0], 0)
        _refill(labels, costs - _TIE_BREAK * own_costs, n_clusters)
        moved = np.flatnonzero(labels != previous)
        changes = (labels[moved] == clusters).astype(np.float64) - (previous[moved] == clusters)
    return _Run(float(costs.sum()), n_iter, means, modes)


def _modes(table: MixedTable, counts: np.ndarray) -> np.ndarray:
    """For each cluster and category, 1 if it is the first of its column's commonest, or else 0."""
    modes = np.zeros_like(counts)
    if counts.size:
        is_top = counts == np.repeat(np.maximum.reduceat(counts, table.starts, axis=1), table.widths, axis=1)
        places = np.where(is_top, np.arange(counts.shape[1]), counts.shape[1])
        np.put_along_axis(modes, np.minimum.reduceat(places, table.starts, axis=1), 1, axis=1)
    return modes


def _refill(labels: np.ndarray, costs: np.ndarray, n_clusters: int) -> None:
    """Move the costliest row to an empty cluster, if there is one and the row costs anything."""
    sizes = np.bincount(labels, minlength=n_clusters)
    if sizes.min() == 0 and costs.max() > 0:
        labels[costs.argmax()] = sizes.argmin()
