"""The gap statistic (Tibshirani, Walther and Hastie 2001)."""

import math
from collections.abc import Callable

import numpy as np

from dcluster.data import NOISE
from dcluster.measures.external import canonical
from dcluster.measures.indices.noise import completions
from dcluster.measures.indices.partition import Partition, SharedData
from dcluster.parallel import map_threads

N_REFERENCES = 10

Refit = Callable[[np.ndarray], np.ndarray]


def gap(X: np.ndarray, labels: np.ndarray, refit: Refit, seed: int) -> tuple[float, float]:
    """The mean of ln W over clusterings of reference data, minus ln W of `labels`; and its standard error.

    W is the sum of squared distances to centroids. The references are uniform in the bounding box of `X`,
    and `refit` clusters each as `X` was clustered. One cluster has a gap too: it is what more clusters have
    to beat. Both results are NaN if every row is noise, or if W is 0.
    """
    rows, labels = SharedData(np.require(X, np.float64, ["C", "W"])), canonical(labels)
    if labels.max() == NOISE:
        return math.nan, math.nan
    within = max(Partition(rows, full).within_squares for full in completions(rows, [labels], map_threads)[0])
    if within == 0:
        return math.nan, math.nan
    expected, error = expected_log_within(rows.X, refit, seed)
    return expected - math.log(within), error


def expected_log_within(X: np.ndarray, refit: Refit, seed: int) -> tuple[float, float]:
    """The mean of ln W over the R references, and its sd x sqrt(1 + 1 / R). Their noise is one cluster."""
    random, low, high = np.random.default_rng(seed), X.min(axis=0), X.max(axis=0)
    within = np.empty(N_REFERENCES)
    for at in range(N_REFERENCES):
        reference = random.uniform(low, high, X.shape)
        labels = canonical(canonical(refit(reference)) + 1)
        within[at] = Partition(SharedData(reference), labels).within_squares
    if not within.all():
        return math.nan, math.nan
    logs = np.log(within)
    return float(logs.mean()), float(logs.std() * math.sqrt(1 + 1 / N_REFERENCES))
