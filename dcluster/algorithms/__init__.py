"""Clustering algorithms, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dcluster.algorithms.registry import registered

if TYPE_CHECKING:
    from dcluster.algorithms.base import Member
    from dcluster.algorithms.centroids.em import EM
    from dcluster.algorithms.centroids.kmeans import KMeans
    from dcluster.algorithms.centroids.kprototypes import KPrototypes
    from dcluster.algorithms.centroids.latent_class import LatentClass
    from dcluster.algorithms.constrained.estimators import ConstrainedEM, PairwiseLogistic, ProjectedKMeans
    from dcluster.algorithms.density.dbscan import DBSCAN
    from dcluster.algorithms.graphs.chameleon.estimators import Chameleon, Chameleon2, ChameleonMO
    from dcluster.algorithms.graphs.cluto import ClutoGraph
    from dcluster.algorithms.graphs.leiden import Leiden
    from dcluster.algorithms.graphs.spectral.estimator import Spectral
    from dcluster.algorithms.hierarchical.agglomerative import Agglomerative
    from dcluster.algorithms.hierarchical.cure import CURE
    from dcluster.algorithms.hierarchical.genie import Genie
    from dcluster.algorithms.hierarchical.well_separated import WellSeparated
    from dcluster.algorithms.multiobjective.collaborative.estimator import Collaborative
    from dcluster.algorithms.multiobjective.ensemble.estimator import Consensus, consensus
    from dcluster.algorithms.multiobjective.law_topchy_jain import LawTopchyJain
    from dcluster.algorithms.multiobjective.mock.estimator import MOCK
    from dcluster.algorithms.pairwise_kmeans.estimators import COPKMeans, MPCKMeans, PCKMeans

__all__ = [
    "CURE",
    "DBSCAN",
    "EM",
    "MOCK",
    "Agglomerative",
    "COPKMeans",
    "Chameleon",
    "Chameleon2",
    "ChameleonMO",
    "ClutoGraph",
    "Collaborative",
    "Consensus",
    "ConstrainedEM",
    "Genie",
    "KMeans",
    "KPrototypes",
    "LatentClass",
    "LawTopchyJain",
    "Leiden",
    "MPCKMeans",
    "Member",
    "PCKMeans",
    "PairwiseLogistic",
    "ProjectedKMeans",
    "Spectral",
    "WellSeparated",
    "consensus",
]

# Imported on first use, so that listing the algorithms does not wait for scikit-learn and Numba.
_ESTIMATORS = {
    class_name: module
    for module, _, class_name in (algorithm.estimator.partition(":") for algorithm in registered().values())
    if class_name in __all__ and module.startswith(f"{__name__}.")
}
_HOMES = _ESTIMATORS | {
    "Member": f"{__name__}.base",
    "consensus": f"{__name__}.multiobjective.ensemble.estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
