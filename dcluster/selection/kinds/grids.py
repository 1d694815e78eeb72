"""The algorithms and parameters of the pool, by view, for each kind of data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dcluster.preprocess.columns.blocks import Blocks

FEW = (2, 3, 4, 5, 6, 7, 8, 10)
MANY = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40)
BETWEEN = (11, 13, 14, 16, 17, 18, 22, 27, 35, 45, 50)  # shapes are often many, and clear enough to count
HUNDREDS = (60, 72, 86, 104, 125, 150, 180, 215, 260, 310, 370, 450)
# So few columns are often coordinates. Their own pool helps on shapes of many thousands of rows.
SPATIAL_FEATURES = 3

# The most rows that an algorithm is fitted on. The others are placed as new rows.
DENSE_ROWS, TABLE_ROWS, GRAPH_ROWS = 2_000, 5_000, 10_000

Line = tuple[str, int, dict[str, Any]]
"""An algorithm, the most rows to fit it on, and its parameters. A tuple or a list of values is an axis."""

Grid = dict[str, list[Line]]
"""The lines of each view."""


class Problem(NamedTuple):
    """What a grid depends on. `has_count` says that the user gave the number of clusters, or a range."""

    blocks: Blocks
    n_features: int
    has_count: bool


class Traits(NamedTuple):
    """What the values of a table of numbers show about its columns.

    Attributes:
        has_tails: Many have long tails, or one is an amount that is often 0.
        is_counts: They count many kinds of one thing.
        vector_share: From 0 to 1, how far the rows are rated as vectors.
        table_share: From 0 to 1, how far clear clusters in the table's own views count against that.
        scaled_share: From 0 to 1, how far the columns are put on one scale for the views of vectors.
    """

    has_tails: bool = False
    is_counts: bool = False
    vector_share: float = 0.0
    table_share: float = 0.0
    scaled_share: float = 0.0


def for_numbers(problem: Problem, traits: Traits) -> Grid:
    """The pool thins out as that of vectors takes over."""
    common = [*_everywhere(problem.n_features)]
    if traits.vector_share == 1:
        return {"standard": [*_basic(), *_separated()]} if traits.table_share else {"standard": [*_core()]}
    lines = {"balanced": [*_basic()]} if traits.has_tails else {}
    if problem.n_features <= SPATIAL_FEATURES:
        return lines | {"minmax": [*common, *_shapes(), *_hundreds()], "standard": [*common, *_separated()]}
    if traits.vector_share:
        standard = [*_basic(), *_hundreds(), *_separated()]
        return lines | {"minmax": common, "standard": standard, "quantile": [*_basic()]}
    return lines | {
        "minmax": [*common, *_other_families()],
        "standard": [*common, *_hundreds(), *_separated()],
        "quantile": common,
    }


def for_distances(problem: Problem) -> Grid:
    more = _shapes() if problem.n_features <= SPATIAL_FEATURES else _other_families()
    return {"coordinates": [*_everywhere(problem.n_features), *more, *_hundreds(), *_separated()]}


def for_mixed(problem: Problem) -> Grid:
    """With weights there are no mixtures and no k-prototypes, which rescale the columns themselves."""
    blocks, n_features = problem.blocks, problem.n_features
    n_numbers = sum(block.width for block in blocks if block.kind != "nominal")
    is_weighted = any(block.weight != 1 for block in blocks)
    basic: list[Line] = [
        ("kmeans", TABLE_ROWS, {"n_clusters": MANY, "n_init": 2}),
        ("ward", DENSE_ROWS, {"n_clusters": (*MANY, *BETWEEN[:6])}),
        ("spectral", TABLE_ROWS, {"n_clusters": MANY[:-3], "n_init": 1}),
    ]
    lines = {"balanced": [*basic, *_hundreds()], "ranked": [*basic]}
    lines["balanced"] += [("genie", TABLE_ROWS, {"n_clusters": MANY})]
    if not is_weighted:
        lines["balanced"] += [
            ("kprototypes", TABLE_ROWS, {"n_clusters": FEW, "gamma": 2.0, "n_init": 2}),
            ("latent-class", TABLE_ROWS, {"n_clusters": MANY, "n_init": 2}),
        ]
        if n_features <= 200:
            for view in lines:
                lines[view] += [("em", TABLE_ROWS, {"n_clusters": MANY, "covariance_type": "tied"})]
    if 0 < n_numbers < n_features:
        lines["categories"] = [*basic]
        lines["numbers"] = [*basic, ("genie", TABLE_ROWS, {"n_clusters": MANY})]
        if not is_weighted and n_numbers <= 200:
            lines["numbers"] += [("em", TABLE_ROWS, {"n_clusters": FEW, "covariance_type": "tied"})]
    return lines


def _hundreds() -> Iterator[Line]:
    yield "ward", DENSE_ROWS, {"n_clusters": HUNDREDS}


def _separated() -> Iterator[Line]:
    yield "well-separated", GRAPH_ROWS, {}


def _core() -> Iterator[Line]:
    yield "kmeans", TABLE_ROWS, {"n_clusters": FEW, "n_init": 2}


def _basic() -> Iterator[Line]:
    yield from _core()
    yield "em", TABLE_ROWS, {"n_clusters": FEW, "covariance_type": "diag"}
    yield "ward", DENSE_ROWS, {"n_clusters": MANY}
    yield "genie", TABLE_ROWS, {"n_clusters": FEW}


def _everywhere(n_features: int) -> Iterator[Line]:
    spatial = n_features <= SPATIAL_FEATURES
    graph_rows = GRAPH_ROWS if spatial else TABLE_ROWS
    yield "kmeans", TABLE_ROWS, {"n_clusters": MANY, "n_init": 2}
    yield "em", TABLE_ROWS, {"n_clusters": FEW, "covariance_type": "diag"}
    if n_features <= 200:
        yield "em", TABLE_ROWS, {"n_clusters": FEW, "covariance_type": "tied"}
    if n_features <= 40:
        yield "em", TABLE_ROWS, {"n_clusters": MANY[:-3] if spatial else FEW, "covariance_type": "full"}
    yield "spectral", graph_rows, {"n_clusters": MANY[:-3], "n_init": 1}
    yield "genie", graph_rows, {"n_clusters": MANY}
    yield "chameleon2", graph_rows, {"n_clusters": MANY}
    yield "ward", DENSE_ROWS, {"n_clusters": MANY}
    yield "average", DENSE_ROWS, {"n_clusters": MANY}


def _costly() -> Iterator[Line]:
    yield "spectral", DENSE_ROWS, {"n_clusters": FEW, "affinity": "rbf", "n_landmarks": 700, "n_init": 1}
    yield "chameleon", DENSE_ROWS, {"n_clusters": FEW}
    yield "chameleon-mo", DENSE_ROWS, {"n_clusters": FEW}
    yield "cluto-graph", DENSE_ROWS, {"n_clusters": [2, 3, 5]}
    yield "cure", DENSE_ROWS, {"n_clusters": [2, 3, 5], "sample_size": 400}
    yield "mock", DENSE_ROWS, {"n_clusters": FEW, "delta": "auto", "generations": 100, "n_controls": 1}


def _other_families() -> Iterator[Line]:
    yield from _costly()
    yield "single", TABLE_ROWS, {"n_clusters": FEW}
    yield "complete", DENSE_ROWS, {"n_clusters": FEW}
    yield "hdbscan", DENSE_ROWS, {"min_cluster_size": 15}
    yield "dbscan", DENSE_ROWS, {"eps_quantile": [0.5, 0.8]}


def _shapes() -> Iterator[Line]:
    yield from _costly()
    yield "kmeans", TABLE_ROWS, {"n_clusters": BETWEEN, "n_init": 2}
    yield "ward", DENSE_ROWS, {"n_clusters": BETWEEN}
    yield "genie", GRAPH_ROWS, {"n_clusters": BETWEEN}
    yield "chameleon2", GRAPH_ROWS, {"n_clusters": BETWEEN}
    yield "chameleon2", GRAPH_ROWS, {"n_clusters": MANY, "n_neighbors": [6, 30]}
    yield "chameleon2", GRAPH_ROWS, {"n_clusters": MANY, "noise": "dbscan"}
    yield "genie", GRAPH_ROWS, {"n_clusters": MANY, "gini_threshold": [0.1, 0.5, 0.7]}
    yield "single", GRAPH_ROWS, {"n_clusters": MANY}
    yield "hdbscan", TABLE_ROWS, {"min_cluster_size": [10, 40]}
    yield "dbscan", GRAPH_ROWS, {"eps_quantile": [0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99]}
