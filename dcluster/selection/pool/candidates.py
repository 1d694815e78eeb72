"""The clusterings that `select` chooses among. They depend on the kind of data, never on constraints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from dcluster.algorithms.base import Algorithm
from dcluster.algorithms.partitioners import why_missing
from dcluster.algorithms.registry import resolve
from dcluster.hashing import array_digest, digest
from dcluster.preprocess.checksums import row_hashes
from dcluster.selection.kinds import KINDS
from dcluster.selection.kinds.grids import Grid, Problem
from dcluster.selection.kinds.vector_grid import further_cuts
from dcluster.selection.limits import Limits
from dcluster.selection.pool.fits import Fit, Method
from dcluster.selection.views.views import Views
from dcluster.warn import warn

GIVEN = "given"
RESERVED_NAMES = ("select", "unaided", "truth", GIVEN, "random", "file")  # special in the result tables
GIVEN_METHOD = Method(
    algorithm=Algorithm(name=GIVEN, estimator="", summary="A clustering that was given.", reads_rows=False),
    estimator=object,
    defaults={},
)

OWN_ROWS = 10_000  # the most that an algorithm of the user's is fitted on, unless its entry says otherwise
MANY_ROWS = 200_000  # past this only one view is clustered, since a candidate stores a label for every row

_ROWS_PER_CLUSTER, _ROWS_PER_ONE_OF_HUNDREDS = 4, 8
_COUNTS_IN_A_RANGE = 8
_ENOUGH_ROWS = 20_000  # to tell that there are plenty of distinct ones


@dataclass(frozen=True)
class PoolEntry:
    """An algorithm that a job adds to the pool, with each setting of its parameters.

    Attributes:
        algorithm: As the entry names it. That of `method` goes by the entry's label, if it has one.
        view: The scaling to fit on, or None for the data's main view.
        most_rows: The most rows to fit on. The others are placed as new rows.
    """

    algorithm: Algorithm
    method: Method
    points: list[dict[str, Any]]
    view: str | None
    most_rows: int


def candidate_fits(
    views: Views,
    data_hash: str,
    limits: Limits,
    seed: int,
    entries: Sequence[PoolEntry] = (),
    default_pool: bool = True,
) -> list[Fit]:
    """The fits of the default pool, if it is wanted, and of the entries. Each comes once.

    Their order breaks ties between ratings, so it depends on no hash of the data.
    """
    lines = [*_default_lines(views, limits)] if default_pool else []
    for entry in entries:
        subset = entry.most_rows if len(views.X) > entry.most_rows else None
        lines.append((entry.view or views.geometry.view, replace(entry.method, subset=subset), entry.points))
    identity = views.geometry.identify(data_hash)
    fits = (
        Fit.of(method, each, view, identity, seed=seed, is_ordered=True)
        for view, method, points in lines
        for each in points
    )
    found = {(fit.view, fit.key): fit for fit in fits}
    return _installed(sorted(found.values(), key=_place))


def given_fit(name: str, labels: np.ndarray, views: Views, data_hash: str) -> Fit:
    """A fit that stands for a labeling which the user gave."""
    geometry = views.geometry
    identity, content = geometry.identify(data_hash), array_digest(labels)
    return Fit.of(GIVEN_METHOD, {"name": name}, geometry.view, identity, seed=0, members_hash=content)


def is_given(fit: Fit) -> bool:
    return fit.method.algorithm.name == GIVEN


def is_essential(fit: Fit) -> bool:
    """Whether a fit is one of the few quick fits that are made whatever the time budget."""
    return fit.method.algorithm.name == "kmeans" and any(fit.view == kind.core_view for kind in KINDS)


def _place(fit: Fit) -> tuple[str, str, str]:
    return fit.view, fit.method.algorithm.name, digest(fit.changed, fit.method.subset)


def _installed(fits: list[Fit]) -> list[Fit]:
    """The fits whose graph partitioner is installed, with a warning for each algorithm that is left out."""
    for name, package in {
        fit.method.algorithm.name: fit.method.algorithm.partitioner for fit in fits
    }.items():
        if package and (problem := why_missing(package)):
            warn(f"The candidates leave out {name}. It {problem}")
            fits = [fit for fit in fits if fit.method.algorithm.name != name]
    return fits


def _grid(views: Views, limits: Limits) -> Grid:
    kind = views.geometry.kind
    n_rows, n_features = views.X.shape if kind.is_embedding else views.shape  # no PCA is needed to plan
    grid = kind.grid(Problem(views.geometry.blocks, n_features, has_count=bool(limits.counts)))
    return grid if n_rows <= MANY_ROWS else {kind.core_view: grid[kind.core_view]}


def _default_lines(views: Views, limits: Limits) -> Iterator[tuple[str, Method, list[dict[str, Any]]]]:
    """The view, the method and the parameter settings of each line of the grid, within the limits.

    Vectors get `further_cuts` too.
    """
    n_rows, n_distinct = len(views.X), _n_distinct(views.X)
    for view, lines in _grid(views, limits).items():
        for name, most_rows, axes in lines:
            if "n_clusters" in axes:
                counts = _counts(axes["n_clusters"], limits, n_rows, n_distinct)
                if views.geometry.kind.is_embedding:
                    unlimited = _counts(axes["n_clusters"], Limits(), n_rows, n_distinct)
                    counts += further_cuts(name, unlimited, limits.exact, n_distinct)
                axes = axes | {"n_clusters": sorted({*counts})}
            if "min_cluster_size" in axes:
                sizes = np.atleast_1d(axes["min_cluster_size"]).tolist()
                axes = axes | {"min_cluster_size": [size for size in sizes if 2 * size <= n_rows]}
            most_rows = max(most_rows, 10 * (limits.counts[1] if limits.counts else 0))
            values = product(*(axis if isinstance(axis, list | tuple) else [axis] for axis in axes.values()))
            points = [dict(zip(axes, each, strict=True)) for each in values]
            yield view, Method.of(resolve(name), most_rows if n_rows > most_rows else None), points


def _counts(usual: Sequence[int], limits: Limits, n_rows: int, n_distinct: int) -> list[int]:
    """The numbers of clusters that one line tries."""
    if limits.counts is None:
        most = max(2, min(n_distinct, n_rows // max(_ROWS_PER_CLUSTER, limits.min_size or 0)))
        return [k for k in usual if k <= most and (k <= 50 or k * _ROWS_PER_ONE_OF_HUNDREDS <= n_distinct)]
    fewest, most = limits.fewest, max(limits.fewest, min(limits.most(n_rows), n_distinct))
    spread = np.geomspace(fewest, most, _COUNTS_IN_A_RANGE).round().astype(int).tolist()
    own = [k for k in usual if fewest <= k <= most]
    return sorted({*spread, *own} if len(own) < _COUNTS_IN_A_RANGE else {*own, fewest, most})


def _n_distinct(X: Any) -> int:
    """The number of distinct rows, or of all rows if the first ones differ plenty."""
    head = np.asarray(X[: _ENOUGH_ROWS * 20 // max(20, X.shape[1]) + 1000])
    if (count := len(np.unique(row_hashes(head)))) >= min(len(X), 500) or not isinstance(X, np.ndarray):
        return len(X)
    return count if len(head) == len(X) else len(np.unique(row_hashes(X)))
