"""Estimators, strategies, views and measures as a researcher would write them."""

import random

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from tests.support.estimators import misbehave


class ShortNames:
    """Has no fit_predict. The must-links' rows make one cluster, and the cannot-links' other rows another."""

    def fit(self, X, y=None, ml=(), cl=()):
        self.labels_ = np.zeros(len(X), int)
        self.labels_[np.array(cl, int)], self.labels_[np.array(ml, int)] = 1, 2


class Anything:
    def fit_predict(self, X, **kwargs):
        return np.isin(np.arange(len(X)), kwargs.get("together", [0]))


class Dice:
    def __init__(self, source="numpy", label="mine"):
        self.source, self.label = source, label

    def fit_predict(self, X):
        if self.source == "numpy":
            return np.random.randint(3, size=len(X))  # noqa: NPY002
        return random.choices(range(3), k=len(X))


class Seeded:
    def __init__(self, seed=None):
        self.seed = seed

    def fit_predict(self, X):
        return np.random.default_rng(self.seed).integers(3, size=len(X))


def with_most_clusters(fits, fault=None):
    misbehave(fault)
    return {"past the end": len(fits), "nothing": None}.get(fault, fits.n_clusters.argmax())


def intersection(labelings):
    return np.unique(labelings, axis=1, return_inverse=True)[1].ravel()


def in_order(oracle, step=1):
    """Asks until it is stopped."""
    for a, b in zip(oracle.rows, np.roll(oracle.rows, step), strict=True):
        oracle.ask(a, b)


def like_the_first(X, oracle):
    labels = np.zeros(len(X), int)
    for row in oracle.rows[1:][: oracle.left]:
        labels[row] = oracle.ask(oracle.rows[0], row)
    return labels


def as_named(X, oracle, n_pairs=0):
    labels = np.full(len(X), -1)
    for row in oracle.rows[1 : n_pairs + 1]:
        oracle.ask(oracle.rows[0], row)
    for row in oracle.rows[::5][: oracle.left]:
        labels[row] = oracle.name(row)
    return labels


def cheat(X, oracle):
    oracle.ask(0, np.setdiff1d(np.arange(len(X)), oracle.rows)[-1])


def largest_class_share(truth, labels):
    return np.bincount(truth[labels == 0]).max() / len(truth)


def broken_measure(truth, labels):
    raise KeyError("no such class")


reduced = make_pipeline(StandardScaler(), PCA())
projected = make_pipeline(GaussianRandomProjection(2))


def powers(power):
    return FunctionTransformer(lambda X: X**power)
