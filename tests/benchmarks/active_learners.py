"""Two ordinary active learners, which ask for the classes of the rows with the smallest margins.

Each yields the rows that it has asked about and its labels, after every round.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize, scale

FIRST_ROWS, ROUND = 10, 5


def logistic(X, name, seed):
    """For vectors: logistic regression on unit rows, and on one and two averages over their 10 neighbours."""
    X = normalize(X).astype(np.float32)
    neighbours = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X, return_distance=False)
    once = X[neighbours].mean(axis=1)
    features = np.hstack([X, once, once[neighbours].mean(axis=1)])
    return _by_margins(features, LogisticRegression(C=30, max_iter=200), name, seed)


def extra_trees(X, name, seed):
    """For tables: 100 extremely randomised trees."""
    return _by_margins(scale(X), ExtraTreesClassifier(random_state=seed), name, seed)


def _by_margins(X, classifier, name, seed):
    centres = KMeans(FIRST_ROWS, random_state=seed).fit(X).cluster_centers_
    names = {row: name(row) for row in pairwise_distances_argmin(centres, X).tolist()}
    rng = np.random.default_rng(seed)
    while True:
        rows, classes = [*names], np.array([*names.values()])
        labels, margins = np.full(len(X), classes[0]), 1e-6 * rng.random(len(X))
        if len(set(classes)) > 1:
            chances = classifier.fit(X[rows], classes).predict_proba(X)
            labels = classifier.classes_[chances.argmax(axis=1)]
            margins += np.diff(np.sort(chances, axis=1)[:, -2:])[:, 0]
        labels[rows], margins[rows] = classes, np.inf
        yield rows, labels
        names |= {row: name(row) for row in np.argsort(margins)[: ROUND - len(rows) % ROUND].tolist()}
