"""How much classes overlap: from constraints (CBO), or from the labels of all rows (R-value)."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dcluster.aliases import Labels, Location, MetricName, Pairs, TableLike
from dcluster.data import ConstraintSet, as_constraints, as_labels
from dcluster.data.labels.labels import check_order
from dcluster.data.large.chunks import lazy_labels
from dcluster.data.tables.arrays import is_lazy
from dcluster.distances.blockwise import space_link_scores, space_radii
from dcluster.distances.given import as_space, read_rows
from dcluster.distances.neighbours import count_other_class
from dcluster.distances.pairs import LinkScores, link_scores
from dcluster.distances.radius import points_and_radii
from dcluster.distances.rows import Matrix, as_rows, check_count, check_k
from dcluster.distances.spaces import Cosine, Space
from dcluster.errors import InputError


@dataclass(frozen=True)
class Overlap:
    """The CBO of one constraint set."""

    k: int
    cbo: float | None
    n_constraints: int
    n_scoring: int
    """The constraints that scored above 0, alone or with another."""
    reason: str | None
    """Why `cbo` is None."""


def cbo(
    X: TableLike | Location,
    must_link: Pairs | None,
    cannot_link: Pairs | None,
    *,
    k: int | None = None,
    metric: MetricName = "euclidean",
) -> float:
    """Constraint-based overlap: from 0, where classes lie apart, to 1, where they coincide.

    Parameters
    ----------
    X : array-like, DataFrame, sparse matrix, Dask collection or path
        The rows, as for `knn`.
    must_link, cannot_link : array-like of shape (n_pairs, 2) or None
        Pairs of row numbers that belong together, and pairs that do not.
    k : int, default=None
        The neighbour whose distance counts as near. By default 10 + N // 20 for N rows, and at most N - 1.
    metric : str, default="euclidean"
        As for `knn`.

    Returns
    -------
    overlap : float
        The CBO. If nothing scores, it is NaN, and a `RuntimeWarning` gives the reason.

    See Also
    --------
    rvalue : The overlap, if the class of every row is known.

    Notes
    -----
    With eps(x) the distance from x to its k-th nearest neighbour, two points score
    s(x, y) = max(0, 1 - d(x, y) / max(eps(x), eps(y))). A constraint (a, b) scores s(a, b). Two constraints
    (a, b) and (c, e), with their ends matched the shorter way, score s(a, c) s(b, e). Then::

        CBO = (cannot-links + pairs of a cannot-link and a must-link)
              / (the same + must-links + pairs of two must-links)

    References
    ----------
    Adam and Blockeel (2017). Constraint-based measure for estimating overlap in clustering.

    Examples
    --------
    >>> import dcluster
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> dcluster.cbo(X, must_link=[(0, 1)], cannot_link=[(2, 5)], k=2)
    0.0
    >>> dcluster.cbo(X, must_link=[(0, 1)], cannot_link=[(3, 4)], k=2)  # near rows of two classes
    0.5
    """
    rows = as_space(X, metric)
    (result,) = overlaps(rows, [as_constraints(must_link, cannot_link, rows.shape[0])], k)
    if result.cbo is None:
        warnings.warn(f"CBO is undefined: {result.reason}.", RuntimeWarning, stacklevel=2)
        return float("nan")
    return result.cbo


def overlaps(X: Any, sets: Sequence[ConstraintSet], k: int | None = None) -> list[Overlap]:
    """The `cbo` of each constraint set. All sets share the passes over the rows, which may be a `Space`."""
    rows = X if isinstance(X, Space) else as_rows(X)
    n = rows.shape[0]
    if n < 2:
        raise InputError("CBO needs at least two rows.")
    k = check_k(min(10 + n // 20, n - 1) if k is None else k, n)
    links = [(each.must_link, each.cannot_link) for each in sets]
    ends = np.unique(np.concatenate([np.empty((0, 2), np.int64), *(kind for both in links for kind in both)]))
    score_links = _link_scorer(rows, ends, k)

    results = []
    for must_link, cannot_link in links:
        scores = score_links(must_link, cannot_link)
        size = len(must_link) + len(cannot_link)
        if scores.n_scoring:
            value, reason = scores.cannot / (scores.cannot + scores.must), None
        elif size:
            value, reason = None, "no constraint is short, or runs close to a must-link"
        else:
            value, reason = None, "there are no constraints"
        results.append(Overlap(k, value, size, scores.n_scoring, reason))
    return results


def _link_scorer(rows: Matrix | Space, ends: np.ndarray, k: int) -> Callable[..., LinkScores]:
    """Find the radii of the sorted rows `ends`. The result scores must-links and cannot-links among them."""
    if isinstance(rows, Space) and not isinstance(rows, Cosine):
        by_row = np.zeros(len(rows))
        by_row[ends] = space_radii(rows, ends, k)
        return lambda *links: space_link_scores(rows, by_row, *links)
    squared = isinstance(rows, Cosine)
    points, radii = points_and_radii(as_rows(rows.X) if isinstance(rows, Cosine) else rows, ends, k)
    find: Callable[[np.ndarray], np.ndarray] = ends.searchsorted
    return lambda must, cannot: link_scores(points, radii, find(must), find(cannot), squared=squared)


def rvalue(
    X: TableLike | Location,
    labels: Labels | str,
    *,
    k: int = 6,
    theta: int = 1,
    metric: MetricName = "euclidean",
) -> float:
    """The share of rows that have more than `theta` of their `k` nearest neighbours in another class.

    Parameters
    ----------
    X : array-like, DataFrame, sparse matrix, Dask collection or path
        The rows, as for `knn`.
    labels : array-like of shape (n_samples,) or str
        Each row's class. It may be a Dask array or, if `X` is a path, the name of a column. Noise and missing
        labels together count as one more class.
    k : int, default=6
        The number of neighbours.
    theta : int, default=1
        How many of them may be of another class before a row counts as overlapping.
    metric : str, default="euclidean"
        As for `knn`.

    Returns
    -------
    overlap : float
        From 0, where classes lie apart, to 1.

    See Also
    --------
    cbo : The overlap, from constraints alone.

    References
    ----------
    Oh (2011). A new dataset evaluation method based on category overlap.

    Examples
    --------
    >>> import dcluster
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> dcluster.rvalue(X, list("aaabbb"), k=2, theta=0)
    0.0
    >>> dcluster.rvalue(X, list("aaabba"), k=2, theta=0)
    0.5
    """
    theta = check_count("theta", theta, 0)
    if isinstance(X, str | os.PathLike) and isinstance(labels, str):
        dataset = read_rows(X, target=labels)
        return rvalue_of(as_space(dataset, metric), dataset.y, k, theta)
    check_order(labels, X)
    return rvalue_of(as_space(X, metric), labels, k, theta)


def rvalue_of(X: Any, labels: Any, k: int, theta: int = 1) -> float:
    """`rvalue`, for a `Space` or for Euclidean rows that are known to be features."""
    rows = X if isinstance(X, Space) else as_rows(X)
    classes = lazy_labels(labels) if is_lazy(labels) else as_labels(labels)
    if len(classes) != rows.shape[0]:
        raise InputError(f"There are {len(classes):,} labels for {rows.shape[0]:,} rows.")
    return float(count_other_class(rows, classes, k)[theta + 1 :].sum() / len(classes))
