"""The Gaussian mixture."""

import warnings
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from dcluster.algorithms.centroids.gaussians import FAMILIES, NEGLIGIBLE, Gaussians, e_step
from dcluster.algorithms.centroids.lloyd import kmeans
from dcluster.algorithms.common.clusterer import Inductive
from dcluster.algorithms.common.rules import Mixture
from dcluster.algorithms.common.validation import check_choice, check_count, check_number, check_rows
from dcluster.aliases import MatrixLike
from dcluster.errors import InputError

_REG_COVAR = 1e-6
_EMPTY_SIZE = 10 * np.finfo(np.float64).eps
_LOG_FLOOR = np.log(NEGLIGIBLE) - 1


class _Run(NamedTuple):
    log_likelihood: float
    n_iter: int
    converged: bool
    labels: np.ndarray
    mixture: Mixture


class EM(Inductive):
    """A Gaussian mixture fitted by expectation-maximisation (Dempster, Laird and Rubin, 1977).

    The model, the k-means start and the stopping rule are those of scikit-learn's `GaussianMixture`, and
    so is the partition for the same seed. This one is faster, and works on centred float64 data.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of components. One that is no row's most likely makes no cluster.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A whole matrix for each component, one matrix for all, a variance for each component and feature, or
        one variance for each component.
    reg_covar : float, default=1e-6
        Added to every variance. A covariance that is still singular is an error. If no feature's variance
        reaches 1e-5, the default would hide the clusters, and is multiplied by the largest variance.
    tol : float, default=1e-3
        Stop when the mean log-likelihood changes by less.
    max_iter : int, default=100
        Stop after this many steps, with a warning.
    n_init : int, default=1
        The number of starts. The most likely result is kept.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's most likely component.
    rule_ : object
        The components that make a cluster, as `predict` uses them.
    n_iter_ : int
        The number of steps taken.
    details_ : dict
        `log_likelihood` (the mean over the rows), `n_iter` and `converged`; and `reg_covar`, if less than the
        default was added.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import EM
    >>> X, y = load_iris(return_X_y=True)
    >>> model = EM(3).fit(X)
    >>> round(adjusted_rand_score(y, model.predict(X)), 2), model.details_["converged"]
    (0.9, True)
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        covariance_type: Literal["full", "tied", "diag", "spherical"] = "full",
        reg_covar: float = _REG_COVAR,
        tol: float = 1e-3,
        max_iter: int = 100,
        n_init: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.covariance_type = covariance_type
        self.reg_covar = reg_covar
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        X = check_rows(self, X)
        check_count("n_clusters", self.n_clusters, rows=len(X))
        check_choice("covariance_type", self.covariance_type, FAMILIES)
        check_number("reg_covar", self.reg_covar, 0, np.inf)
        check_number("tol", self.tol, 0, np.inf)
        check_count("max_iter", self.max_iter)
        check_count("n_init", self.n_init)

        mean = X.mean(axis=0)
        columns = np.subtract(X.T, mean[:, None], order="C")
        gaussians = FAMILIES[self.covariance_type](columns, self._regularisation(columns))
        random = check_random_state(self.random_state)
        runs = (
            self._run(gaussians, kmeans(X, self.n_clusters, 1, random).labels) for _ in range(self.n_init)
        )
        best = max(runs, key=lambda run: run.log_likelihood)
        if not best.converged:
            warnings.warn(f"EM did not converge in {self.max_iter} steps.", ConvergenceWarning, stacklevel=2)

        components, self.labels_ = np.unique(best.labels, return_inverse=True)
        self.rule_ = replace(best.mixture, means=best.mixture.means + mean).keep(components)
        self.n_iter_ = best.n_iter
        self.details_ = {name: getattr(best, name) for name in ("log_likelihood", "n_iter", "converged")}
        if gaussians.reg_covar != self.reg_covar:
            self.details_["reg_covar"] = gaussians.reg_covar
        return self

    def _regularisation(self, columns: np.ndarray) -> float:
        largest = float(np.einsum("fr,fr->f", columns, columns).max()) / columns.shape[1]
        is_swamped = self.reg_covar == _REG_COVAR and 0 < largest < 10 * _REG_COVAR
        return self.reg_covar * largest if is_swamped else self.reg_covar

    def _run(self, gaussians: Gaussians, labels: np.ndarray) -> _Run:
        shares = (labels == np.arange(self.n_clusters)[:, None]).astype(np.float64)
        likelihood, n_iter, converged = -np.inf, 0, False
        while n_iter < self.max_iter and not converged:
            previous = likelihood
            shares, likelihood, _ = _step(gaussians, shares)
            n_iter, converged = n_iter + 1, bool(abs(likelihood - previous) < self.tol)
        shares, _, mixture = _step(gaussians, shares)
        return _Run(likelihood, n_iter, converged, shares.argmax(axis=0), mixture)


def _step(gaussians: Gaussians, shares: np.ndarray) -> tuple[np.ndarray, float, Mixture]:
    """An M step, then an E step: the new responsibilities, the mean log-likelihood, and their mixture."""
    sizes = shares.sum(axis=1) + _EMPTY_SIZE
    means = shares @ gaussians.columns.T / sizes[:, None]
    joint = gaussians.log_densities(shares, sizes, means)
    log_weights = np.log(sizes / sizes.sum())
    joint += log_weights[:, None]
    shares, likelihood = e_step(joint, _LOG_FLOOR)
    if not np.isfinite(likelihood):
        raise InputError("The likelihood overflows: the values are too large. Scale the data.")
    return shares, likelihood, Mixture(means, gaussians.whiteners, gaussians.peaks + log_weights)
