"""Active learning by margin sampling: ask for the classes of the rows that a classifier is least sure of."""

import warnings
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize, scale

from dcluster.algorithms.questions.oracle import Oracle

_FIRST_ROWS, _ROUND, _NEIGHBOURS = 10, 5, 10

# The rows named so far and every row's label: before any question, and then after each round.
Rounds = Iterator[tuple[list[int], np.ndarray]]


def logistic(X: np.ndarray, oracle: Oracle, random_state: int = 0) -> np.ndarray:
    """Classify vectors by logistic regression, asking for the classes of the rows with the smallest margins.

    The features are the unit rows, and their averages over one and two steps of the 10-neighbour graph.
    """
    return _last_labels(logistic_rounds(X, oracle, random_state))


def extra_trees(X: np.ndarray, oracle: Oracle, random_state: int = 0) -> np.ndarray:
    """Classify a table by 100 extra trees, asking for the classes of the rows with the smallest margins."""
    return _last_labels(extra_trees_rounds(X, oracle, random_state))


def logistic_rounds(X: np.ndarray, oracle: Oracle, seed: int) -> Rounds:
    X = normalize(X).astype(np.float32)
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS + 1, len(X))).fit(X)
    neighbours = search.kneighbors(X, return_distance=False)
    once = X[neighbours].mean(axis=1)
    features = np.hstack([X, once, once[neighbours].mean(axis=1)])
    return _rounds(features, LogisticRegression(C=30, max_iter=200), oracle, seed)


def extra_trees_rounds(X: np.ndarray, oracle: Oracle, seed: int) -> Rounds:
    return _rounds(scale(X), ExtraTreesClassifier(random_state=seed), oracle, seed)


def _last_labels(rounds: Rounds) -> np.ndarray:
    return deque(rounds, maxlen=1)[0][1]


def _rounds(X: np.ndarray, classifier: Any, oracle: Oracle, seed: int) -> Rounds:
    """Name the medoids, and then the smallest margins up to each multiple of five. Every name is believed."""
    yield [], np.zeros(len(X), np.int64)
    rng, names = np.random.default_rng(seed), {}
    wanted = _medoids(X, oracle.rows, min(_FIRST_ROWS, oracle.left), seed) if oracle.left else []
    while wanted:
        names.update({row: oracle.name(row) for row in wanted})
        rows, classes = [*names], np.unique([*names.values()], return_inverse=True)[1]
        labels, margins = np.zeros(len(X), np.int64), 1e-6 * rng.random(len(X))  # ties fall at random
        if classes.any():
            with warnings.catch_warnings():  # it is usual here that most classes have one row
                warnings.filterwarnings("ignore", "The number of unique classes")
                chances = classifier.fit(X[rows], classes).predict_proba(X)
            labels = chances.argmax(axis=1)
            margins += np.diff(np.sort(chances, axis=1)[:, -2:])[:, 0]
        labels[rows] = classes
        yield rows, labels
        unnamed = np.setdiff1d(oracle.rows, rows)
        count = min(_ROUND - len(rows) % _ROUND, oracle.left)
        wanted = unnamed[margins[unnamed].argsort()[:count]].tolist()


def _medoids(X: np.ndarray, askable: np.ndarray, count: int, seed: int) -> list[int]:
    """The askable row nearest each of at most `count` k-means centres. A row may come twice."""
    kmeans = KMeans(min(count, len(np.unique(X, axis=0))), random_state=seed).fit(X)
    return askable[pairwise_distances_argmin(kmeans.cluster_centers_, X[askable])].tolist()
