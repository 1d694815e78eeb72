"""Predicting whether spectral clustering beats EM on a dataset, from the other datasets."""

from typing import Any

import numpy as np
import pandas as pd

from dcluster.analysis.datasets import count_once, original_of

CLASSIFIERS = ("svm", "lr", "dt")
MIN_DATASETS = 3


def predict_spectral(
    cases: pd.DataFrame, features: list[str], original: pd.Series, seed: int
) -> pd.DataFrame:
    """For the cases of one view, whether each classifier prefers spectral clustering.

    The training set has a row for every other dataset on which the two algorithms differ, with its features
    averaged over its main constraint sets. Copies of a dataset are one row, and are left out together. If the
    training set lacks one of the classes the other is predicted, and EM if it is empty.
    """
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    state = seed % 2**32
    models = [SVC(), LogisticRegression(), DecisionTreeClassifier(random_state=state)]
    datasets = cases[cases.is_main].groupby("dataset")[[*features, "em_ari", "sc_ari"]].mean()
    datasets = count_once(datasets, original)
    lead = datasets.sc_ari - datasets.em_ari
    datasets = datasets[lead.abs() > 0]
    X, y = datasets[features].to_numpy(np.float64), lead[datasets.index].to_numpy() > 0
    queries = cases[features].to_numpy(np.float64)

    predicted = np.empty((len(cases), len(models)), dtype=bool)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for dataset, rows in cases.groupby(np.array(original_of(cases.dataset, original))).indices.items():
            others = datasets.index != dataset
            predicted[rows] = _fold(models, X[others], y[others], queries[rows])
    return pd.DataFrame(predicted, index=cases.index, columns=CLASSIFIERS)


def _fold(models: list[Any], X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Impute the mean of X, scale to its mean and deviation, and predict. A fixed feature becomes 0."""
    if len(set(y)) < 2:
        return np.array(y.any())
    is_known = ~np.isnan(X)
    mean = np.nansum(X, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    deviation = np.where(is_known, X, mean).std(axis=0)
    deviation[deviation <= 1e-12 * np.abs(mean)] = np.inf
    X, queries = (np.nan_to_num((rows - mean) / deviation) for rows in (X, queries))
    return np.column_stack([model.fit(X, y).predict(queries) for model in models])
