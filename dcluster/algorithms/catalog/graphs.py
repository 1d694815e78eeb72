"""Communities of a neighbour graph."""

from dcluster.algorithms.base import Algorithm, Params


def _leiden_seconds(rows: int, features: int, params: Params) -> float:
    return 0.01 + 4e-6 * rows * params["n_neighbors"] + min(4e-11 * features, 1e-9) * rows**2


def _leiden_bytes(rows: int, features: int, params: Params) -> float:
    return rows * (16.0 * features + 100 * params["n_neighbors"])


ALGORITHMS = [
    Algorithm(
        name="leiden",
        estimator="dcluster.algorithms.graphs.leiden:Leiden",
        summary="Communities of high modularity in a neighbour graph, by the Leiden algorithm.",
        cut_parameters=("n_clusters", "resolution"),
        randomized=True,
        seconds=_leiden_seconds,
        memory=_leiden_bytes,
    )
]
