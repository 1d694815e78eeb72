"""The decision rule of a fitted estimator: one of ours, or scikit-learn's k-means or Gaussian mixture."""

from typing import Any

import numpy as np
from scipy.special import digamma

from dcluster.algorithms.common.clusterer import Inductive
from dcluster.algorithms.common.rules import Centres, DecisionRule, Mixture

_KNOWN = {"KMeans", "MiniBatchKMeans", "GaussianMixture", "BayesianGaussianMixture"}


def has_rule(estimator: type) -> bool:
    return issubclass(estimator, Inductive) or _is_known(estimator)


def rule_of(fitted: Any) -> DecisionRule | None:
    """The arrays that predict as the estimator does, if a model can hold them."""
    if not _is_known(type(fitted)):
        return rule if isinstance(rule := getattr(fitted, "rule_", None), DecisionRule) else None
    if hasattr(fitted, "cluster_centers_"):
        return Centres(fitted.cluster_centers_)
    means, factors = fitted.means_, fitted.precisions_cholesky_
    if fitted.covariance_type in ("full", "tied"):
        whiteners = factors.reshape(-1, *factors.shape[-2:]).swapaxes(1, 2)
        diagonals = whiteners.diagonal(axis1=1, axis2=2)
    else:
        whiteners = diagonals = factors.reshape(len(means), -1) * np.ones_like(means)
    return Mixture(means, whiteners, np.log(diagonals).sum(axis=1) + _log_weights(fitted))


def _is_known(estimator: type) -> bool:
    """Goes by name, since these classes are slow to import. A subclass may fit and predict in its own way."""
    return estimator.__module__.startswith("sklearn.") and estimator.__name__ in _KNOWN


def _log_weights(mixture: Any) -> np.ndarray:
    """Each component's log weight, up to a constant. A variational mixture's also allow for uncertainty."""
    if not hasattr(mixture, "degrees_of_freedom_"):
        return np.log(mixture.weights_)
    if mixture.weight_concentration_prior_type == "dirichlet_process":
        taken, left = digamma(mixture.weight_concentration_) - digamma(sum(mixture.weight_concentration_))
        weights = taken + np.append(0, left[:-1].cumsum())
    else:
        weights = digamma(mixture.weight_concentration_)
    n, freedom = mixture.n_features_in_, np.reshape(mixture.degrees_of_freedom_, (-1, 1))
    of_precision = (digamma((freedom - np.arange(n)) / 2) - np.log(freedom)).sum(axis=1)
    return weights + (of_precision - n / mixture.mean_precision_) / 2
