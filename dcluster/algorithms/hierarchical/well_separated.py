"""As many clusters as clear gaps separate, however many or small they are."""

from typing import NamedTuple, Self

import numpy as np

from dcluster.algorithms.common.clusterer import Inductive
from dcluster.algorithms.common.means import averaging
from dcluster.algorithms.common.rules import Prototypes
from dcluster.algorithms.common.validation import check_rows
from dcluster.algorithms.hierarchical.agglomerative import chain_linkage
from dcluster.algorithms.hierarchical.dendrogram import components, cut_linkage
from dcluster.aliases import MatrixLike
from dcluster.distances import distance_block, knn

# Separations, in standard deviations. The halves of a Gaussian have 2.7, and those of a uniform cloud 3.5.
_CLEAR, _ONE_CLOUD = 5.0, 3.7
_EMPTY = 0.75  # the least width of a gap, likewise

_ERRORS = 3  # of the centres' squared standard errors, which part small pieces in many columns by chance

_FEWEST_ROWS = 6  # of a piece
_MOST_PIECES = 1500
_NEIGHBOURS, _STRAY = 4, 2.0  # a stray row lies so many times as far from its neighbours as they do


class WellSeparated(Inductive):
    """The finest clustering that it finds with five standard deviations between any two clusters.

    Ward's tree is cut into ever more pieces, and pieces without a gap between them are joined again. Data
    without such a gap is one cluster. Copies of a row count once, the step between the values of a discrete
    column is no gap, and units do not matter. Memory grows with the square of the rows: 100 MB for 10,000.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    rule_ : object
        The centres of the pieces, as `predict` uses them.

    Examples
    --------
    >>> import numpy as np
    >>> from dcluster.algorithms import WellSeparated
    >>> centres = np.repeat([[0], [9], [30]], [450, 40, 10], axis=0)
    >>> X = centres + np.random.default_rng(0).normal(size=(500, 2))
    >>> np.bincount(WellSeparated().fit_predict(X)).tolist()
    [450, 40, 10]
    """

    def __init__(self) -> None:
        pass

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        X = check_rows(self, X)
        origin, ranges = X.min(axis=0), np.ptp(X, axis=0)
        ranges[ranges == 0] = 1
        unit = (np.unique(X, axis=0) - origin) / ranges
        steps, widths = np.array([_spacings(column) for column in unit.T]).T
        best = _finest(unit, widths, steps)
        if best.clusters.any():  # the spread within the clusters is a better unit
            best = max(_finest(unit, best.units, steps), best, key=lambda each: each.clusters.max())
        axes = np.diag(1 / (ranges * best.units))
        rule = Prototypes(origin, axes, best.centres / best.units, best.clusters)
        found = rule.predict(X)
        self.rule_ = rule.keep(found[np.sort(np.unique(found, return_index=True)[1])])
        self.labels_ = self.rule_.predict(X).astype(np.int32)
        return self


class _Pieces(NamedTuple):
    """The centre and the cluster of each piece, and each column's standard deviation within the pieces."""

    centres: np.ndarray
    clusters: np.ndarray
    units: np.ndarray


def _spacings(column: np.ndarray) -> tuple[float, float]:
    """The median step between distinct values, and the median width of a twentieth of them."""
    if len(values := np.unique(column)) == 1:
        return 1e-6, 1.0
    widths = np.diff(np.quantile(values, np.linspace(0, 1, 21)))
    return float(np.median(np.diff(values))), max(float(np.median(widths)), 1e-12)


def _finest(X: np.ndarray, units: np.ndarray, steps: np.ndarray) -> _Pieces:
    """The pieces of the cut that leaves the most clusters. The tree is grown on `X / units`."""
    best = _Pieces(X[:1], np.zeros(1, np.int32), units)
    if len(X) < 2 * _FEWEST_ROWS:
        return best
    distances, neighbours = knn(X / units, _NEIGHBOURS)
    reach = distances[:, -1]
    rows = np.flatnonzero(reach <= _STRAY * np.median(reach[neighbours], axis=1))
    # Joining each row to its nearest leaves about a third as many leaves, so the tree costs a tenth.
    leaves = components(np.column_stack([rows, neighbours[rows, 0]]), len(X))[rows]
    X, leaves = X[rows], np.unique(leaves, return_inverse=True)[1]
    if not leaves.any():
        return best
    tree = chain_linkage((averaging(leaves) @ X) / units, "ward")
    most = max(2, min(len(tree) + 1, len(X) // _FEWEST_ROWS, _MOST_PIECES))
    for count in np.unique(np.geomspace(2, most, int(np.log2(most)) + 1).round().astype(int)):
        found = _joined(X, cut_linkage(tree, count)[leaves], steps)
        best = max(best, found, key=lambda each: each.clusters.max())
    return best


def _joined(X: np.ndarray, pieces: np.ndarray, steps: np.ndarray) -> _Pieces:
    """Merge tiny pieces and the parts of one cloud, and put those without a gap into one cluster."""
    while True:
        sizes, centres = np.bincount(pieces), averaging(pieces) @ X
        offsets = X - centres[pieces]
        units = np.sqrt((offsets**2).mean(axis=0) + steps**2 / 12).clip(min=1e-12)
        if len(sizes) == 1:
            return _Pieces(centres, np.zeros(1, np.int32), units)
        distances = distance_block(centres / units, centres / units)
        np.fill_diagonal(distances, np.inf)
        if (is_joining := sizes < _FEWEST_ROWS).any():
            partners = distances.argmin(axis=1)
        else:
            deviations, reaches = _extents(offsets / units, pieces, centres / units, steps / units)
            errors = np.bincount(pieces, ((offsets / units) ** 2).sum(axis=1)) / (sizes * (sizes - 1))
            separations = np.sqrt((distances**2 - _ERRORS * (errors + errors[:, None])).clip(0)) / deviations
            is_joining, partners = separations.min(axis=1) < _ONE_CLOUD, separations.argmin(axis=1)
            if not is_joining.any():
                is_near = (separations < _CLEAR) | (distances - reaches < _EMPTY * deviations)
                return _Pieces(centres, components(np.argwhere(is_near), len(sizes)), units)
        pairs = np.column_stack([np.arange(len(sizes)), partners])
        pieces = components(pairs[is_joining], len(sizes))[pieces]


def _extents(
    offsets: np.ndarray, pieces: np.ndarray, centres: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Along the line between each two centres: the pieces' standard deviation, and the length they cover.

    A piece counts as at least as wide as it is on average, since a cut picks a line on which it is narrow.
    """
    variances, reaches = np.empty((2, len(centres), len(centres)))
    members = np.split(offsets[np.argsort(pieces, kind="stable")], np.bincount(pieces).cumsum()[:-1])
    for piece, own in enumerate(members):
        lines = centres - centres[piece]
        lines /= np.sqrt(np.einsum("ij,ij->i", lines, lines)).clip(min=1e-300)[:, None]
        along, rounding = own @ lines.T, lines**2 @ steps**2 / 12
        variances[piece] = np.maximum((along**2).mean(axis=0) + rounding, (own**2).mean() + 1e-24)
        reaches[piece] = along.max(axis=0) + np.sqrt(3 * rounding)
    return np.sqrt((variances + variances.T) / 2), reaches + reaches.T
