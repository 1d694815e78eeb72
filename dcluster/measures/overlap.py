"""How much classes overlap: from constraints (CBO), or from the labels of all rows (R-value)."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dcluster.data import ConstraintSet, as_constraints, as_labels
from dcluster.data.arrays import is_lazy
from dcluster.data.chunks import lazy_labels
from dcluster.distances.blockwise import space_link_scores, space_radii
from dcluster.distances.given import as_space
from dcluster.distances.neighbours import count_other_class
from dcluster.distances.pairs import LinkScores, link_scores
from dcluster.distances.radius import points_and_radii
from dcluster.distances.rows import Rows, as_rows, check_count, check_k, read_rows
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
    X: Any, must_link: Any, cannot_link: Any, *, k: int | None = None, metric: str = "euclidean"
) -> float:
    """Constraint-based overlap: from 0, where classes lie apart, to 1, where they coincide.

    With eps(x) the distance from x to its k-th nearest neighbour, two points score
    s(x, y) = max(0, 1 - d(x, y) / max(eps(x), eps(y))). A constraint (a, b) scores s(a, b). Two constraints
    (a, b) and (c, e), with their ends matched the shorter way, score s(a, c) s(b, e). Then::

        CBO = (cannot-links + pairs of a cannot-link and a must-link)
              / (the same + must-links + pairs of two must-links)

    `X` and `metric` are as for `knn`. The constraints are pairs of row numbers. `k` defaults to 10 + N // 20,
    and at most N - 1. If nothing scores, the result is NaN and a RuntimeWarning gives the reason.

    Adam and Blockeel (2017), Constraint-based measure for estimating overlap in clustering.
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
            results.append(
                Overlap(k, scores.cannot / (scores.cannot + scores.must), size, scores.n_scoring, None)
            )
        else:
            reason = (
                "no constraint is short, or runs close to a must-link" if size else "there are no constraints"
            )
            results.append(Overlap(k, None, size, 0, reason))
    return results


def _link_scorer(rows: Rows | Space, ends: np.ndarray, k: int) -> Callable[..., LinkScores]:
    """Find the radii of the sorted rows `ends`. The result scores must-links and cannot-links among them."""
    if isinstance(rows, Space) and not isinstance(rows, Cosine):
        by_row = np.zeros(len(rows))
        by_row[ends] = space_radii(rows, ends, k)
        return lambda *links: space_link_scores(rows, by_row, *links)
    squared = isinstance(rows, Cosine)
    points, radii = points_and_radii(as_rows(rows.X) if isinstance(rows, Cosine) else rows, ends, k)
    find: Callable[[np.ndarray], np.ndarray] = ends.searchsorted
    return lambda must, cannot: link_scores(points, radii, find(must), find(cannot), squared=squared)


def rvalue(X: Any, labels: Any, *, k: int = 6, theta: int = 1, metric: str = "euclidean") -> float:
    """The share of rows that have more than `theta` of their `k` nearest neighbours in another class.

    It runs from 0, where classes lie apart, to 1. `X` and `metric` are as for `knn`. `labels` has a class for
    each row, and may be a Dask array or, if `X` is a path, the name of a column. Noise and missing labels
    together count as one more class.

    Oh (2011), A new dataset evaluation method based on category overlap.
    """
    theta = check_count("theta", theta, 0)
    if isinstance(X, str | os.PathLike) and isinstance(labels, str):
        X = read_rows(X, target=labels)
        labels = X.y
    return rvalue_of(as_space(X, metric), labels, k, theta)


def rvalue_of(X: Any, labels: Any, k: int, theta: int = 1) -> float:
    """`rvalue`, for a `Space` or for Euclidean rows that are known to be features."""
    rows = X if isinstance(X, Space) else as_rows(X)
    classes = lazy_labels(labels) if is_lazy(labels) else as_labels(labels)
    if len(classes) != rows.shape[0]:
        raise InputError(f"There are {len(classes):,} labels for {rows.shape[0]:,} rows.")
    return float(count_other_class(rows, classes, k)[theta + 1 :].sum() / len(classes))
