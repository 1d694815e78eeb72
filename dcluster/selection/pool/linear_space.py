"""A rule for new rows that stands in for a user's pipeline, which a model cannot hold without a pickle."""

from typing import Any

import numpy as np

from dcluster.algorithms.common.rules import Centres, Mixture, Prototypes, Rule
from dcluster.distances.nearest import nearest_rows


def stand_in(X: np.ndarray, Z: Any, labels: np.ndarray, last: Rule | None) -> Rule:
    """A rule on the encoded rows X, for an estimator that clustered them as Z. No label may be noise.

    It works after the linear map that best turns X into Z, which is exact for scalers, PCA and a choice of
    columns. `last` is the last step's rule on Z. A mixture is kept if it then gives every row its label.
    Otherwise rows join the nearest point: the centres of k-means, or else its clusters' means, if they give
    every row its label; or all rows. If plain standardising predicts better, it replaces the map.
    """
    origin, spread = X.mean(axis=0), X.std(axis=0)
    spread[spread == 0] = 1
    standard, z_origin = (X - origin) / spread, np.asarray(Z.mean(axis=0)).ravel()
    if isinstance(last, Mixture):
        axes = _least_squares(standard, Z)
        means = origin + spread * ((last.means - z_origin) @ np.linalg.pinv(axes, 1e-8))
        W, onto = last.whiteners, axes.T / spread
        mixture = Mixture(means, W @ onto if W.ndim == 3 else W[:, :, None] * onto, last.offsets)
        if np.array_equal(mixture.predict(X), labels):
            return mixture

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
    if isinstance(last, Centres):
        means = np.array([points[labels == each].mean(axis=0) for each in clusters])
        in_space = last.centres[clusters] - z_origin
        for each in [in_space] * (in_space.shape == means.shape) + [means]:
            if np.array_equal((rule := Prototypes(origin, axes, each, clusters)).predict(X), labels):
                return rule
    return Prototypes(origin, axes, points, labels)


def _linear_map(X: np.ndarray, Z: Any) -> np.ndarray:
    """The least-squares map from X to Z. If Z is wider, a square map that gives the same distances."""
    axes = _least_squares(X, Z)
    return axes if axes.shape[1] <= len(axes) else np.linalg.qr(axes.T)[1].T


def _least_squares(X: np.ndarray, Z: Any) -> np.ndarray:
    return np.asarray(Z.T @ np.linalg.pinv(X - X.mean(axis=0), 1e-8).T).T
