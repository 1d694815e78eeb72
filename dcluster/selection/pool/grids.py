"""The algorithms and parameters of the pool, by view, for each kind of data."""

from collections.abc import Iterator
from typing import Any

from dcluster.selection.views.catalog import GRAPH_ROWS
from dcluster.selection.views.geometry import Geometry

FEW = (2, 3, 4, 5, 6, 7, 8, 10)
MANY = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40)
BETWEEN = (11, 13, 14, 16, 17, 18, 22, 27, 35, 45, 50)  # shapes are often many, and clear enough to count
HUNDREDS = (60, 72, 86, 104, 125, 150, 180, 215, 260, 310, 370, 450)
SCALES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50, *HUNDREDS)
_FINER_SCALES = (9, 11, 13, 15, 16, 18, 19, 21, 22, 25, 27, 32, 38, 46, 55)  # for trees, whose cuts are free
RESOLUTIONS = (0.05, 0.1, 0.2, 0.35, 0.6, 1.0, 1.6, 2.5, 4.0, 6.5, 10.0, 16.0, 25.0, 40.0)
SPATIAL_FEATURES = 3  # up to here columns are often coordinates, and clusters have shapes
MANY_ROWS = 200_000

# The most rows that an algorithm is fitted on. The others are placed as new rows.
_DENSE_ROWS, _TABLE_ROWS, _SPATIAL_ROWS = 2_000, 5_000, 10_000

Line = tuple[str, int, dict[str, Any]]
"""An algorithm, the most rows to fit it on, and its parameters. A tuple or a list of values is an axis."""


def grids(geometry: Geometry, n_rows: int, n_features: int, *, has_count: bool) -> dict[str, list[Line]]:
    """The lines of each view. `has_count` says that the user gave the number of clusters, or a range."""
    spatial = n_features <= SPATIAL_FEATURES
    if geometry.kind == "vectors":
        lines = _of_vectors(has_count)
    elif geometry.kind == "mixed":
        lines = _of_mixed_table(geometry)
    elif geometry.kind == "distances":
        more = _shapes() if spatial else _other_families()
        lines = {"coordinates": [*_everywhere(n_features), *more, *_hundreds()]}
    elif spatial:
        lines = {
            "raw": [*_everywhere(n_features), *_shapes(), *_hundreds()],
            "standard": [*_everywhere(n_features)],
        }
    else:
        lines = {view: [*_everywhere(n_features)] for view in ("minmax", "standard", "quantile")}
        lines["minmax"] += _other_families()
        lines["standard"] += _hundreds()
        lines["raw"] = [*_in_own_units()]
    # Every candidate stores a label for every row.
    kept = "embedded" if geometry.kind == "vectors" else geometry.view
    return lines if n_rows <= MANY_ROWS else {kept: lines[kept]}


def _of_vectors(has_count: bool) -> dict[str, list[Line]]:
    levels = {"n_clusters": SCALES} if has_count else {"resolution": RESOLUTIONS}
    starts = 5 if has_count else 1
    return {
        "principal": [
            ("leiden", GRAPH_ROWS, levels),
            ("kmeans", _TABLE_ROWS, {"n_clusters": SCALES[:-9], "n_init": starts}),
        ],
        "smoothed": [
            ("kmeans", _TABLE_ROWS, {"n_clusters": SCALES, "n_init": starts}),
            ("ward", 2 * _DENSE_ROWS, {"n_clusters": (*SCALES, *_FINER_SCALES)}),
        ],
        "embedded": [
            ("kmeans", GRAPH_ROWS, {"n_clusters": SCALES, "n_init": 2 * starts}),
            ("ward", 2 * _DENSE_ROWS, {"n_clusters": (*SCALES, *_FINER_SCALES)}),
        ],
    }


def _of_mixed_table(geometry: Geometry) -> dict[str, list[Line]]:
    """Mixtures and k-prototypes set each column's scale themselves, so they would undo any weights."""
    n_features = sum(block.width for block in geometry.blocks)
    n_numbers = sum(block.width for block in geometry.blocks if block.kind != "nominal")
    basic: list[Line] = [
        ("kmeans", _TABLE_ROWS, {"n_clusters": MANY, "n_init": 2}),
        ("ward", _DENSE_ROWS, {"n_clusters": (*MANY, *BETWEEN[:6])}),
        ("spectral", _TABLE_ROWS, {"n_clusters": MANY[:-3], "n_init": 1}),
    ]
    lines = {"balanced": [*basic, *_hundreds()], "ranked": [*basic]}
    lines["balanced"] += [("genie", _TABLE_ROWS, {"n_clusters": MANY})]
    if not geometry.is_weighted:
        lines["balanced"] += [
            ("kprototypes", _TABLE_ROWS, {"n_clusters": FEW, "gamma": 2.0, "n_init": 2}),
            ("latent-class", _TABLE_ROWS, {"n_clusters": MANY, "n_init": 2}),
        ]
        if n_features <= 200:
            for view in lines:
                lines[view] += [("em", _TABLE_ROWS, {"n_clusters": MANY, "covariance_type": "tied"})]
    if 0 < n_numbers < n_features:
        lines["categories"] = [*basic]
        lines["numbers"] = [*basic, ("genie", _TABLE_ROWS, {"n_clusters": MANY})]
        if not geometry.is_weighted and n_numbers <= 200:
            lines["numbers"] += [("em", _TABLE_ROWS, {"n_clusters": FEW, "covariance_type": "tied"})]
    return lines


def _hundreds() -> Iterator[Line]:
    yield "ward", _DENSE_ROWS, {"n_clusters": HUNDREDS}


def _everywhere(n_features: int) -> Iterator[Line]:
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


def _other_families() -> Iterator[Line]:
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


def _in_own_units() -> Iterator[Line]:
    yield "kmeans", _TABLE_ROWS, {"n_clusters": FEW, "n_init": 2}
    yield "spectral", _TABLE_ROWS, {"n_clusters": FEW, "n_init": 1}
    yield "genie", _TABLE_ROWS, {"n_clusters": FEW}


def _shapes() -> Iterator[Line]:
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
