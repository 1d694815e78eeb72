"""The clusterings that `select` chooses among. They depend on the shape of the data, never on constraints."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from dcluster.algorithms.registry import resolve
from dcluster.selection.fits import Fit, Method

FEW = (2, 3, 4, 5, 6, 7, 8, 10)
MANY = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40)
BETWEEN = (11, 13, 14, 16, 17, 18, 22, 27, 35, 45, 50)  # shapes are often many, and clear enough to count
SPATIAL_FEATURES = 3  # up to here columns are often coordinates, and clusters have shapes
MANY_ROWS = 200_000

# The most rows that an algorithm is fitted on. The others are placed as new rows.
_DENSE_ROWS, _TABLE_ROWS, _SPATIAL_ROWS = 2_000, 5_000, 10_000

_Line = tuple[str, int, dict[str, Any]]


def candidate_fits(data_hash: str, shape: tuple[int, int], n_clusters: int | None, seed: int) -> list[Fit]:
    """The fits to make, each once, by view and key. `n_clusters` fixes the number where it is a parameter."""
    found: dict[tuple[str, str], Fit] = {}
    for view, method, axes in _grids(*shape, n_clusters):
        for values in product(
            *(axis if isinstance(axis, list | tuple) else [axis] for axis in axes.values())
        ):
            fit = Fit.of(method, dict(zip(axes, values, strict=True)), view, data_hash, seed=seed)
            found.setdefault((view, fit.key), fit)
    return [found[place] for place in sorted(found)]


def is_essential(fit: Fit) -> bool:
    """Whether it is one of the few quick fits that are made whatever the time budget."""
    return fit.method.algorithm.name == "kmeans" and fit.view == "standard"


def _grids(
    n_rows: int, n_features: int, n_clusters: int | None
) -> Iterator[tuple[str, Method, dict[str, Any]]]:
    if n_features <= SPATIAL_FEATURES:
        lines = {"raw": [*_everywhere(n_features), *_shapes()], "standard": [*_everywhere(n_features)]}
    else:
        lines = {view: [*_everywhere(n_features)] for view in ("minmax", "standard", "quantile")}
        lines["minmax"] += _other_families()
        lines["raw"] = [*_in_own_units()]
    if n_rows > MANY_ROWS:  # every candidate stores a label for every row
        lines = {"standard": lines["standard"]}
    for view, of_view in lines.items():
        for name, most_rows, axes in of_view:
            if counts := axes.get("n_clusters"):
                feasible = [count for count in counts if count <= max(2, n_rows // 4)]
                if not (feasible or n_clusters):
                    continue
                axes = axes | {"n_clusters": n_clusters or feasible}
            most_rows = max(most_rows, 10 * (n_clusters or 0))
            yield view, Method.of(resolve(name), most_rows if n_rows > most_rows else None), axes


def _everywhere(n_features: int) -> Iterator[_Line]:
    spatial = n_features <= SPATIAL_FEATURES
    graph_rows = _SPATIAL_ROWS if spatial else _TABLE_ROWS
    yield "kmeans", _TABLE_ROWS, {"n_clusters": MANY, "n_init": 2}
    yield "em", _TABLE_ROWS, {"n_clusters": FEW, "covariance_type": "diag"}
    if n_features <= 200:
        yield "em", _TABLE_ROWS, {"n_clusters": FEW, "covariance_type": "tied"}
    if n_features <= 40:
        yield "em", _TABLE_ROWS, {"n_clusters": MANY[:-3] if spatial else FEW, "covariance_type": "full"}
    yield "spectral", graph_rows, {"n_clusters": MANY[:-3], "n_init": 1}
    yield "genie", graph_rows, {"n_clusters": MANY}
    yield "chameleon2", graph_rows, {"n_clusters": MANY}
    yield "ward", _DENSE_ROWS, {"n_clusters": MANY}
    yield "average", _DENSE_ROWS, {"n_clusters": MANY}


def _other_families() -> Iterator[_Line]:
    yield "spectral", _DENSE_ROWS, {"n_clusters": FEW, "affinity": "rbf", "n_landmarks": 700, "n_init": 1}
    yield "single", _TABLE_ROWS, {"n_clusters": FEW}
    yield "chameleon", _DENSE_ROWS, {"n_clusters": FEW}
    yield "chameleon-mo", _DENSE_ROWS, {"n_clusters": FEW}
    yield "cluto-graph", _DENSE_ROWS, {"n_clusters": [2, 3, 5]}
    yield "complete", _DENSE_ROWS, {"n_clusters": FEW}
    yield "cure", _DENSE_ROWS, {"n_clusters": [2, 3, 5], "sample_size": 400}
    yield "mock", _DENSE_ROWS, {"n_clusters": FEW, "delta": "auto", "generations": 100, "n_controls": 1}
    yield "hdbscan", _DENSE_ROWS, {"min_cluster_size": 15}
    yield "dbscan", _DENSE_ROWS, {"eps_quantile": [0.5, 0.8]}


def _in_own_units() -> Iterator[_Line]:
    yield "kmeans", _TABLE_ROWS, {"n_clusters": FEW, "n_init": 2}
    yield "spectral", _TABLE_ROWS, {"n_clusters": FEW, "n_init": 1}
    yield "genie", _TABLE_ROWS, {"n_clusters": FEW}


def _shapes() -> Iterator[_Line]:
    yield "spectral", _DENSE_ROWS, {"n_clusters": FEW, "affinity": "rbf", "n_landmarks": 700, "n_init": 1}
    yield "kmeans", _TABLE_ROWS, {"n_clusters": BETWEEN, "n_init": 2}
    yield "ward", _DENSE_ROWS, {"n_clusters": BETWEEN}
    yield "genie", _SPATIAL_ROWS, {"n_clusters": BETWEEN}
    yield "chameleon", _DENSE_ROWS, {"n_clusters": FEW}
    yield "chameleon-mo", _DENSE_ROWS, {"n_clusters": FEW}
    yield "cluto-graph", _DENSE_ROWS, {"n_clusters": [2, 3, 5]}
    yield "chameleon2", _SPATIAL_ROWS, {"n_clusters": BETWEEN}
    yield "chameleon2", _SPATIAL_ROWS, {"n_clusters": MANY, "n_neighbors": [6, 30]}
    yield "chameleon2", _SPATIAL_ROWS, {"n_clusters": MANY, "noise": "dbscan"}
    yield "genie", _SPATIAL_ROWS, {"n_clusters": MANY, "gini_threshold": [0.1, 0.5, 0.7]}
    yield "single", _SPATIAL_ROWS, {"n_clusters": MANY}
    yield "cure", _DENSE_ROWS, {"n_clusters": [2, 3, 5], "sample_size": 400}
    yield "mock", _DENSE_ROWS, {"n_clusters": FEW, "delta": "auto", "generations": 100, "n_controls": 1}
    yield "hdbscan", _TABLE_ROWS, {"min_cluster_size": [10, 40]}
    yield "dbscan", _SPATIAL_ROWS, {"eps_quantile": [0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99]}
