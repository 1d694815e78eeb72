"""Chameleon, and the hierarchical and density-based algorithms that it is compared with."""

from functools import partial

from dcluster.algorithms.base import ANY_METRIC, WITHOUT_COORDINATES, Algorithm, Params


def _neighbour_seconds(rows: int, features: int, params: Params) -> float:
    """A search tree serves few features; beyond that, all pairs are compared."""
    by_tree = 1e-6 * rows * 1.8 ** min(features, 30)
    return 5e-3 + min(by_tree, 3e-10 * rows**2 * (features + 5))


def _graph_seconds(rows: int, features: int, params: Params, *, per_row: float) -> float:
    return _neighbour_seconds(rows, features, params) + per_row * rows


def _graph_bytes(rows: int, features: int, params: Params, *, neighbours: int) -> float:
    return rows * (16.0 * features + 24 * min(rows, params["n_neighbors"] or neighbours))


def _cure_seconds(rows: int, features: int, params: Params) -> float:
    sample = min(rows, params["sample_size"] or rows)
    return 2e-4 * sample + 3e-9 * (sample**2 + 10 * rows) * (features + 10)


def _dense_seconds(rows: int, features: int, params: Params) -> float:
    return 1e-3 + 5e-10 * rows**2 * (features + 40)


def _dense_bytes(rows: int, features: int, params: Params) -> float:
    return 8.0 * rows**2


def _single_seconds(rows: int, features: int, params: Params) -> float:
    estimate = _dense_seconds if params["metric"] in WITHOUT_COORDINATES else _neighbour_seconds
    return estimate(rows, features, params)


def _single_bytes(rows: int, features: int, params: Params) -> float:
    return 8.0 * rows * (rows if params["metric"] in WITHOUT_COORDINATES else 2 * features)


def _hdbscan_seconds(rows: int, features: int, params: Params) -> float:
    return 5e-3 + 1e-9 * rows**2 * (features + 3)


def _dense_linkage(name: str, summary: str) -> Algorithm:
    return Algorithm(
        name=name,
        estimator="dcluster.algorithms.hierarchical.agglomerative:Agglomerative",
        summary=summary,
        fixed={"linkage": name} | ({"metric": "euclidean"} if name == "ward" else {}),
        metrics=() if name == "ward" else ANY_METRIC,
        cut_parameters=("n_clusters",),
        seconds=_dense_seconds,
        memory=_dense_bytes,
    )


def _chameleon(name: str, estimator: str, summary: str, seconds_per_row: float) -> Algorithm:
    return Algorithm(
        name=name,
        estimator=f"dcluster.algorithms.graphs.chameleon.estimators:{estimator}",
        summary=summary,
        cut_parameters=("n_clusters",),
        seconds=partial(_graph_seconds, per_row=seconds_per_row),
        memory=partial(_graph_bytes, neighbours=15),
    )


ALGORITHMS = [
    _chameleon("chameleon", "Chameleon", "Merges graph parts by relative closeness and connectivity.", 4e-5),
    _chameleon(
        "chameleon2", "Chameleon2", "Merges graph parts by their border's strength and density.", 1e-5
    ),
    _chameleon("chameleon-mo", "ChameleonMO", "Chameleon that merges only Pareto-optimal pairs.", 6e-5),
    Algorithm(
        name="cure",
        estimator="dcluster.algorithms.hierarchical.cure:CURE",
        summary="Merges clusters by their closest representatives, which are shrunk towards the centroid.",
        randomized=True,
        seconds=_cure_seconds,
    ),
    Algorithm(
        name="cluto-graph",
        estimator="dcluster.algorithms.graphs.cluto:ClutoGraph",
        summary="Bisects the mutual-neighbour graph, then merges: an approximation of CLUTO's graph method.",
        partitioner="pymetis",
        seconds=partial(_graph_seconds, per_row=5e-5),
        memory=partial(_graph_bytes, neighbours=40),
    ),
    Algorithm(
        name="genie",
        estimator="dcluster.algorithms.hierarchical.genie:Genie",
        summary="Single linkage that keeps the Gini index of the cluster sizes under a threshold.",
        cut_parameters=("n_clusters",),
        seconds=_neighbour_seconds,
    ),
    Algorithm(
        name="single",
        estimator="dcluster.algorithms.hierarchical.agglomerative:Agglomerative",
        summary="Single linkage, read off the minimum spanning tree.",
        fixed={"linkage": "single"},
        cut_parameters=("n_clusters",),
        metrics=ANY_METRIC,
        seconds=_single_seconds,
        memory=_single_bytes,
    ),
    _dense_linkage("average", "Average linkage: merges by the mean distance between two clusters."),
    _dense_linkage("complete", "Complete linkage: merges by the largest distance between two clusters."),
    _dense_linkage("ward", "Ward's linkage: merges by the smallest rise in squared error."),
    Algorithm(
        name="dbscan",
        estimator="dcluster.algorithms.density.dbscan:DBSCAN",
        summary="DBSCAN, with its radius at a quantile of the neighbour distances.",
        metrics=ANY_METRIC,
        seconds=_neighbour_seconds,
    ),
    Algorithm(
        name="hdbscan",
        estimator="dcluster.algorithms.density.hdbscan:HDBSCAN",
        summary="HDBSCAN: the most stable clusters over all of DBSCAN's radii.",
        fixed={"copy": True},
        metrics=WITHOUT_COORDINATES,
        seconds=_hdbscan_seconds,
    ),
]
