"""The published forms of k-means under constraints."""

from dcluster.algorithms.base import Algorithm, Params


def _seconds(rows: int, features: int, params: Params) -> float:
    metrics = params["n_clusters"] if params.get("per_cluster") else 1
    width = {"diag": 4, "full": 4 + features / 10}.get(params.get("metric_type", ""), 1)
    return params["n_init"] * (3e-3 + 1e-8 * rows * features * (params["n_clusters"] + 2 * metrics * width))


def _bytes(rows: int, features: int, params: Params) -> float:
    return 8.0 * rows * (3 * features + params["n_clusters"])


def _variant(name: str, estimator: str, summary: str) -> Algorithm:
    return Algorithm(
        name=name,
        estimator=f"dcluster.algorithms.pairwise_kmeans.estimators:{estimator}",
        summary=summary,
        randomized=True,
        uses_constraints=True,
        seconds=_seconds,
        memory=_bytes,
    )


ALGORITHMS = [
    _variant("cop-kmeans", "COPKMeans", "k-means in which every constraint must hold."),
    _variant("pckmeans", "PCKMeans", "k-means with a penalty for each violated constraint."),
    _variant("mpckmeans", "MPCKMeans", "k-means with penalties for violations, and a learned metric."),
]
