"""The clustering at clear gaps."""

from dcluster.algorithms.base import Algorithm, Params


def _seconds(rows: int, features: int, params: Params) -> float:
    return 0.01 + 2e-5 * rows + 1e-10 * (features + 30) * rows**2


def _bytes(rows: int, features: int, params: Params) -> float:
    return 0.1 * rows**2 + 32.0 * rows * features + 16.0 * features**2


ALGORITHMS = [
    Algorithm(
        name="well-separated",
        estimator="dcluster.algorithms.hierarchical.well_separated:WellSeparated",
        summary="As many clusters as clear gaps separate, however many or small they are.",
        seconds=_seconds,
        memory=_bytes,
    ),
]
