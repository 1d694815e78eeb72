"""Algorithms for tables of numbers and categories."""

from dcluster.algorithms.base import Algorithm, Params


def _kprototypes_seconds(rows: int, features: int, params: Params) -> float:
    return 2e-3 + params["n_init"] * (1e-3 + 5e-9 * rows * (features + 15) * params["n_clusters"])


def _latent_class_seconds(rows: int, features: int, params: Params) -> float:
    return 2e-3 + params["n_init"] * (2e-3 + 1.5e-8 * rows * (features + 15) * params["n_clusters"])


def _bytes(rows: int, features: int, params: Params) -> float:
    return 8.0 * rows * (5 * features + 2 * params["n_clusters"])


ALGORITHMS = [
    Algorithm(
        name="kprototypes",
        estimator="dcluster.algorithms.centroids.kprototypes:KPrototypes",
        summary="k-prototypes: k-means on the numbers, with a cost for each category that differs.",
        version=2,
        randomized=True,
        seconds=_kprototypes_seconds,
        memory=_bytes,
    ),
    Algorithm(
        name="latent-class",
        estimator="dcluster.algorithms.centroids.latent_class:LatentClass",
        summary="A mixture of independent Gaussian numbers and multinomial categories.",
        version=2,
        randomized=True,
        seconds=_latent_class_seconds,
        memory=_bytes,
    ),
]
