"""k-means and mixtures, of numbers or with categories too; spectral clustering, and Leiden."""

from dcluster.algorithms.base import Algorithm, Params


def _kmeans_seconds(rows: int, features: int, params: Params) -> float:
    return 1e-3 + params["n_init"] * (4e-4 + 6e-9 * rows * (features + 15) * params["n_clusters"])


def _em_seconds(rows: int, features: int, params: Params) -> float:
    width = features + 8
    each = 3.5e-9 * width**2 + 5e-7 if params["covariance_type"] == "full" else 4e-8 * width
    return params["n_init"] * (4e-3 + each * rows * params["n_clusters"])


def _em_bytes(rows: int, features: int, params: Params) -> float:
    matrices = {"full": params["n_clusters"] + 2, "tied": 3}.get(params["covariance_type"], 0)
    return 8.0 * (rows * (3 * features + 2 * params["n_clusters"]) + matrices * features**2)


def _spectral_seconds(rows: int, features: int, params: Params) -> float:
    if params["affinity"] == "rbf":
        landmarks = min(rows, params["n_landmarks"])
        return 0.02 + 6e-8 * landmarks**2 + (8e-9 + 1e-10 * features) * rows * landmarks
    return 0.02 + 1e-6 * rows * (20 + params["n_neighbors"]) + min(4e-11 * features, 1e-9) * rows**2


def _spectral_bytes(rows: int, features: int, params: Params) -> float:
    if params["affinity"] == "rbf":
        graph = 17.0 * min(rows, params["n_landmarks"]) ** 2
    else:
        graph = 40.0 * rows * min(rows, params["n_neighbors"])
    return graph + 16.0 * rows * (features + 10)


def _kprototypes_seconds(rows: int, features: int, params: Params) -> float:
    return 2e-3 + params["n_init"] * (1e-3 + 5e-9 * rows * (features + 15) * params["n_clusters"])


def _latent_class_seconds(rows: int, features: int, params: Params) -> float:
    return 2e-3 + params["n_init"] * (2e-3 + 1.5e-8 * rows * (features + 15) * params["n_clusters"])


def _mixed_bytes(rows: int, features: int, params: Params) -> float:
    return 8.0 * rows * (5 * features + 2 * params["n_clusters"])


def _leiden_seconds(rows: int, features: int, params: Params) -> float:
    return (
        0.01 + 4e-6 * rows * params["n_neighbors"] * params["n_init"] + min(4e-11 * features, 1e-9) * rows**2
    )


def _leiden_bytes(rows: int, features: int, params: Params) -> float:
    return rows * (16.0 * features + 100 * params["n_neighbors"])


ALGORITHMS = [
    Algorithm(
        name="kmeans",
        estimator="dcluster.algorithms.centroids.kmeans:KMeans",
        summary="k-means, the best of several k-means++ starts.",
        randomized=True,
        seconds=_kmeans_seconds,
    ),
    Algorithm(
        name="em",
        estimator="dcluster.algorithms.centroids.em:EM",
        summary="A Gaussian mixture fitted by expectation-maximisation.",
        randomized=True,
        seconds=_em_seconds,
        memory=_em_bytes,
    ),
    Algorithm(
        name="spectral",
        estimator="dcluster.algorithms.graphs.spectral.estimator:Spectral",
        version=2,
        summary="Normalised spectral clustering on a neighbour graph or a Gaussian kernel.",
        cut_parameters=("n_clusters",),
        randomized=True,
        seconds=_spectral_seconds,
        memory=_spectral_bytes,
    ),
    Algorithm(
        name="kprototypes",
        estimator="dcluster.algorithms.centroids.kprototypes:KPrototypes",
        summary="k-prototypes: k-means on the numbers, with a cost for each category that differs.",
        version=2,
        randomized=True,
        seconds=_kprototypes_seconds,
        memory=_mixed_bytes,
    ),
    Algorithm(
        name="latent-class",
        estimator="dcluster.algorithms.centroids.latent_class:LatentClass",
        summary="A mixture of independent Gaussian numbers and multinomial categories.",
        version=2,
        randomized=True,
        seconds=_latent_class_seconds,
        memory=_mixed_bytes,
    ),
    Algorithm(
        name="leiden",
        estimator="dcluster.algorithms.graphs.leiden:Leiden",
        summary="Communities of high modularity in a neighbour graph, by the Leiden algorithm.",
        cut_parameters=("n_clusters", "resolution"),
        randomized=True,
        seconds=_leiden_seconds,
        memory=_leiden_bytes,
    ),
]
