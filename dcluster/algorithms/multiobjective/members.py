"""What the estimators that combine clusterings share: reading their members, and refitting them on a part."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import isqrt
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from dcluster.algorithms.base import Member
from dcluster.algorithms.centroids.kmeans import KMeans
from dcluster.algorithms.hierarchical.agglomerative import Agglomerative
from dcluster.algorithms.hierarchical.genie import Genie
from dcluster.algorithms.registry import registered
from dcluster.data import as_labels
from dcluster.data.labels.labels import check_order
from dcluster.errors import InputError
from dcluster.measures.external import NOISE, canonical
from dcluster.measures.indices import score_labelings

SILHOUETTE_ROWS = 500


def stack_labelings(labelings: Any, n_rows: int | None = None) -> np.ndarray:
    """A row of canonical codes for each item, or each column of a DataFrame. Missing labels become -1."""
    if isinstance(labelings, pd.DataFrame | Mapping):
        labelings = [labels for _, labels in labelings.items()]
    if not isinstance(labelings, Iterable) or isinstance(labelings, str):
        raise InputError(f"Expected a list of labelings or a DataFrame, not {type(labelings).__name__}.")
    items = list(labelings)
    if not items:
        raise InputError("There are no labelings to combine.")
    if any(np.isscalar(labels) for labels in items):
        raise InputError("Expected a list of labelings, but an item is a single label.")
    check_order(items, items[0], "the first labeling's")
    coded = [canonical(as_labels(labels)) for labels in items]
    expected = len(coded[0]) if n_rows is None else n_rows
    for at, labels in enumerate(coded):
        if len(labels) != expected:
            raise InputError(f"Labeling {at} has {len(labels):,} labels, but there are {expected:,} rows.")
    stacked = np.array(coded)
    if (stacked == NOISE).all():
        raise InputError("No labeling has a cluster: every label is missing or noise.")
    return stacked


def read_members(members: Any, n_rows: int) -> tuple[np.ndarray, list[Any]]:
    """The labelings and the estimators. A bare labeling is a member without an estimator."""
    if isinstance(members, pd.DataFrame):
        members = stack_labelings(members)
    members = [member if isinstance(member, Member) else Member(member) for member in members]
    return stack_labelings([m.labels for m in members], n_rows), [m.estimator for m in members]


def default_counts(n_rows: int) -> range:
    """The numbers of clusters to try when nothing is known: 2 to 8, or fewer for few rows."""
    return range(min(2, n_rows), min(max(isqrt(n_rows // 2), 2), 8, n_rows) + 1)


def default_members(X: np.ndarray, counts: Iterable[int], rng: np.random.Generator) -> list[Member]:
    """k-means, Genie and single linkage at each number of clusters: quick, and biased to different shapes."""
    estimators = [
        estimator
        for k in counts
        for estimator in (KMeans(k, n_init=3), Genie(k), Agglomerative(k, linkage="single"))
    ]
    fits = zip(refit(estimators, X, int(rng.integers(2**31))), estimators, strict=True)
    return [Member(labels, estimator) for labels, estimator in fits if labels is not None]


def refit(estimators: Sequence[Any], X: np.ndarray, seed: int) -> Iterator[np.ndarray | None]:
    """The labels that a copy of each estimator gives X with this seed, or None if it rejects these rows.

    Estimators that differ only in where they cut share one tree or embedding.
    """
    prepared: dict[tuple[type, str], Any] = {}
    for original in estimators:
        estimator = clone(original, safe=False)
        params = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
        if "random_state" in params:
            params["random_state"] = estimator.set_params(random_state=seed).random_state
        cut = {name: params.pop(name) for name in _cut_parameters(type(estimator))}
        try:
            with warnings.catch_warnings(action="ignore"):  # they would be about rows the user never gave
                if cut:
                    key = type(estimator), json.dumps(params, default=repr)
                    if key not in prepared:
                        prepared[key] = estimator.prepare(X)
                    labels = prepared[key].set_params(**cut).cut()
                else:
                    labels = estimator.fit_predict(X)
        except ValueError:  # too few rows for its parameters, or a singular covariance
            yield None
        else:
            yield canonical(labels)


def _cut_parameters(kind: type) -> tuple[str, ...]:
    path = f"{kind.__module__}:{kind.__name__}"
    return next((a.cut_parameters for a in registered().values() if a.estimator == path), ())


def contingency(a: np.ndarray, b: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The number of rows in each pair of clusters. The last row and column of `shape` take the label -1."""
    cells = np.ravel_multi_index((a, b), shape, mode="wrap")
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def sampled_silhouette(X: np.ndarray, rng: np.random.Generator) -> Callable[[np.ndarray], float]:
    """A function that gives the silhouette of labels on one fixed sample of X, or -1 where it has none."""
    rows = np.sort(rng.permutation(len(X))[:SILHOUETTE_ROWS])
    sample = X[rows]

    def silhouette(labels: np.ndarray) -> float:
        value = score_labelings(sample, labels[None, rows], ["silhouette"]).values[0, 0]
        return -1.0 if np.isnan(value) else float(value)

    return silhouette
