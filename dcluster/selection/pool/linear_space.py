"""A rule for new rows that stands in for a user's pipeline, which a model cannot hold without a pickle."""

from typing import Any

import numpy as np

from dcluster.algorithms.common.rules import Centres, DecisionRule, Mixture, Prototypes
from dcluster.distances.nearest import nearest_rows


def stand_in(X: np.ndarray, Z: Any, labels: np.ndarray, last: DecisionRule | None) -> DecisionRule:
    """A rule that labels the encoded rows X as a pipeline did, whose earlier steps turned them into Z.

    A least-squares map from X to Z replaces those steps. It is exact for scalers, PCA and picked columns.
    `last`, the last step's rule, follows the map if together they give every row its label. Otherwise a new
    row joins the nearest fitted one: after the map, or standardised if that is better. No label may be noise.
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
    axes = _linear_map(standard, Z)
    if isinstance(last, Centres):
        points, clusters = standard @ axes, np.unique(labels)
        means = np.array([points[labels == each].mean(axis=0) for each in clusters])
        centres = last.centres[clusters] - z_origin
        for each in [centres, means] if centres.shape == means.shape else [means]:
            rule = Prototypes(origin, axes / spread[:, None], each, clusters)
            if np.array_equal(rule.predict(X), labels):
                return rule

    def held_out_accuracy(axes: np.ndarray) -> float:
        nearest = nearest_rows(standard[1::2] @ axes, standard[::2] @ axes)
        return float(np.mean(labels[::2][nearest] == labels[1::2]))

    if held_out_accuracy(_linear_map(standard[::2], Z[::2])) < held_out_accuracy(np.eye(X.shape[1])):
        axes = np.eye(X.shape[1])
    axes = axes / spread[:, None]
    return Prototypes(origin, axes, (X - origin) @ axes, labels)


def _linear_map(X: np.ndarray, Z: Any) -> np.ndarray:
    """The least-squares map from X to Z. If Z is wider, a square map that gives the same distances."""
    axes = _least_squares(X, Z)
    return axes if axes.shape[1] <= len(axes) else np.linalg.qr(axes.T)[1].T


def _least_squares(X: np.ndarray, Z: Any) -> np.ndarray:
    return np.asarray(Z.T @ np.linalg.pinv(X - X.mean(axis=0), 1e-8).T).T
