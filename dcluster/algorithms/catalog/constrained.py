"""The clusterers that learn from constraints, and the published forms of k-means under constraints."""

from functools import partial

from dcluster.algorithms.base import Algorithm, Params

_constrained = partial(Algorithm, randomized=True, uses_constraints=True)


def _learner_seconds(rows: int, features: int, params: Params) -> float:
    return 0.02 + 0.01 * params["n_clusters"] + 1e-7 * rows * features


def _learner(name: str, estimator: str, summary: str) -> Algorithm:
    path = f"dcluster.algorithms.constrained.estimators:{estimator}"
    return _constrained(name, path, summary, seconds=_learner_seconds)


def _pairwise_seconds(rows: int, features: int, params: Params) -> float:
    metrics = params["n_clusters"] if params.get("per_cluster") else 1
    width = {"diag": 4, "full": 4 + features / 10}.get(params.get("metric_type", ""), 1)
    return params["n_init"] * (3e-3 + 1e-8 * rows * features * (params["n_clusters"] + 2 * metrics * width))


def _pairwise_bytes(rows: int, features: int, params: Params) -> float:
    return 8.0 * rows * (3 * features + params["n_clusters"])


def _variant(name: str, estimator: str, summary: str) -> Algorithm:
    path = f"dcluster.algorithms.pairwise_kmeans.estimators:{estimator}"
    return _constrained(name, path, summary, seconds=_pairwise_seconds, memory=_pairwise_bytes)


ALGORITHMS = [
    _learner("projected-kmeans", "ProjectedKMeans", "k-means on a projection learned from the must-links."),
    _learner("constrained-em", "ConstrainedEM", "A Gaussian mixture that assigns linked rows jointly."),
    _learner("pairwise-logistic", "PairwiseLogistic", "Logistic regression on the likelihood of the links."),
    _variant("cop-kmeans", "COPKMeans", "k-means in which every constraint must hold."),
    _variant("pckmeans", "PCKMeans", "k-means with a penalty for each violated constraint."),
    _variant("mpckmeans", "MPCKMeans", "k-means with penalties for violations, and a learned metric."),
]
