"""A rule for new rows that stands in for a user's pipeline, which a model cannot hold without a pickle."""

from typing import Any

import numpy as np

from dcluster.algorithms.common.rules import Prototypes
from dcluster.distances.nearest import nearest_rows


def stand_in(X: np.ndarray, Z: Any, labels: np.ndarray, centres: Any) -> Prototypes:
    """A rule on the encoded rows X, for an estimator that clustered them as Z. No label may be noise.

    The rule measures distances after the linear map that best turns X into Z. That is exact for scalers, PCA
    and a choice of columns. If plain standardising predicts the labels better, it is used instead. The points
    are the `centres` of k-means, or else its clusters' means, if they give every row its label; or all rows.
    """
    origin, spread = X.mean(axis=0), X.std(axis=0)
    spread[spread == 0] = 1
    standard = (X - origin) / spread

    def held_out_accuracy(axes: np.ndarray) -> float:
        return float(
            np.mean(labels[::2][nearest_rows(standard[1::2] @ axes, standard[::2] @ axes)] == labels[1::2])
        )

    axes = np.eye(X.shape[1])
    if held_out_accuracy(_linear_map(standard[::2], Z[::2])) >= held_out_accuracy(axes):
        axes = _linear_map(standard, Z)
    axes = axes / spread[:, None]
    points = (X - origin) @ axes
    clusters = np.unique(labels)
    if centres is not None:
        means = np.array([points[labels == each].mean(axis=0) for each in clusters])
        in_space = np.asarray(centres)[clusters] - np.asarray(Z.mean(axis=0)).ravel()
        for each in [in_space] * (in_space.shape == means.shape) + [means]:
            if np.array_equal((rule := Prototypes(origin, axes, each, clusters)).predict(X), labels):
                return rule
    return Prototypes(origin, axes, points, labels)


def _linear_map(X: np.ndarray, Z: Any) -> np.ndarray:
    """The least-squares map from X to Z. If Z is wider, a square map that gives the same distances."""
    axes = (Z.T @ np.linalg.pinv(X - X.mean(axis=0), 1e-8).T).T
    return axes if axes.shape[1] <= len(axes) else np.linalg.qr(axes.T)[1].T
