"""The latent class mixture."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from dcluster.algorithms.centroids.gaussians import e_step
from dcluster.algorithms.centroids.mixed_table import MixedClusterer, MixedTable, Nominal
from dcluster.algorithms.common.copies import first_rows, labels_if_too_few_in
from dcluster.algorithms.common.rules import Mixture
from dcluster.algorithms.common.validation import check_count, check_number
from dcluster.aliases import MatrixLike

_LOG_FLOOR = -100.0
_TIE_SPREAD = 0.25  # On a five-point scale, this makes the least variance about that of rounding, 1/12.


class _Classes(NamedTuple):
    """The parameters, for standardised numbers. An offset is the log of the weight times the peak density."""

    means: np.ndarray
    precisions: np.ndarray
    log_probabilities: np.ndarray
    offsets: np.ndarray


class _Run(NamedTuple):
    log_likelihood: float
    n_iter: int
    converged: bool
    classes: _Classes
    responsibilities: np.ndarray


class LatentClass(MixedClusterer):
    """A mixture in whose components all columns are independent: numbers Gaussian, categories multinomial.

    It is fitted by expectation-maximisation from a k-means start, and does not depend on the columns' units.
    Priors keep a component from collapsing onto a rare category, tied values or the zeros of an amount.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of components. One that is no row's most likely makes no cluster.
    nominal : "auto" or list of [int, int], default="auto"
        As for `KPrototypes`.
    prior : float, default=1.0
        The weight of the priors, in rows. Each component is given that many rows with the whole table's
        variances and shares of the categories.
    tol : float, default=1e-3
        Stop when the mean log-likelihood changes by less.
    max_iter : int, default=200
        Stop after this many steps, with a warning.
    n_init : int, default=1
        The number of starts. The most likely result is kept.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's most likely component.
    nominal_, categories_
        As for `KPrototypes`.
    rule_ : object
        The components that make a cluster, as `predict` uses them.
    n_iter_ : int
        The number of steps taken.
    details_ : dict
        `log_likelihood` (the mean over the rows), `bic` and `icl` (lower is better), `n_iter` and
        `converged`. It is empty if there are fewer distinct rows than `n_clusters`: each is a cluster.

    References
    ----------
    Hunt and Jorgensen (1999), Mixture model clustering using the MULTIMIX program. Australian & New
    Zealand Journal of Statistics 41.

    Examples
    --------
    >>> import pandas as pd
    >>> from dcluster.algorithms import LatentClass
    >>> table = pd.DataFrame({"size": [1.0, 1.2, 3.0, 3.1], "colour": ["red", "red", "blue", "blue"]})
    >>> LatentClass(2).fit_predict(table).tolist()
    [1, 1, 0, 0]
    >>> new = pd.DataFrame({"size": [2.9], "colour": ["blue"]})
    >>> LatentClass(2).fit(table).predict(new).tolist()
    [0]
    """

    details_: dict[str, Any]

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        nominal: Nominal = "auto",
        prior: float = 1.0,
        tol: float = 1e-3,
        max_iter: int = 200,
        n_init: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.nominal = nominal
        self.prior = prior
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        X, table = self._read(X)
        check_count("n_clusters", self.n_clusters, rows=len(X))
        check_number("prior", self.prior, 1e-9, 1e9)
        check_number("tol", self.tol, 0, np.inf)
        check_count("max_iter", self.max_iter)
        check_count("n_init", self.n_init)
        if (few := labels_if_too_few_in(X, self.n_clusters)) is not None:
            rows = first_rows(X, few)
            whiteners = np.ones_like(rows) / np.where(table.extent > 1e-150, table.extent, np.inf)
            self.labels_, self.rule_ = few, Mixture(rows, whiteners, np.zeros(len(rows)))
            self.n_iter_, self.details_ = 0, {}
            return self

        model = _Model(table, self.prior)
        starts = self._starts(X, model.statistics[len(table.numbers) :])
        best = max((self._run(model, labels) for labels in starts), key=lambda run: run.log_likelihood)
        if not best.converged:
            message = f"LatentClass did not converge in {self.max_iter} steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

        means, precisions, log_probabilities, offsets = best.classes
        rule = table.rule(means * model.scales, precisions / model.scales**2, log_probabilities, offsets)
        components, self.labels_ = np.unique(rule.predict(X), return_inverse=True)
        self.rule_ = rule.keep(components)
        self.n_iter_ = best.n_iter

        log_likelihood = best.log_likelihood - float(np.log(model.scales).sum())
        n_parameters = self.n_clusters * (len(model.statistics) - len(table.starts) + 1) - 1
        bic = float(n_parameters * np.log(len(X)) - 2 * len(X) * log_likelihood)
        self.details_ = {
            "log_likelihood": log_likelihood,
            "bic": bic,
            "icl": bic - 2 * float(np.log(best.responsibilities.max(axis=0)).sum()),
            "n_iter": best.n_iter,
            "converged": best.converged,
        }
        return self

    def _run(self, model: "_Model", labels: np.ndarray) -> _Run:
        responsibilities = (labels == np.arange(self.n_clusters)[:, None]).astype(np.float64)
        likelihood, n_iter, converged = -np.inf, 0, False
        while n_iter < self.max_iter and not converged:
            previous, classes = likelihood, model.maximise(responsibilities)
            responsibilities, likelihood = model.expect(classes)
            n_iter, converged = n_iter + 1, bool(abs(likelihood - previous) < self.tol)
        return _Run(likelihood, n_iter, converged, classes, responsibilities)


class _Model:
    """The two steps. Each is one product with `statistics`: the squares, the numbers and the indicators."""

    def __init__(self, table: MixedTable, prior: float) -> None:
        self.prior = prior
        self.scales = table.spreads
        numbers = table.numbers / self.scales[:, None]
        self.statistics = np.vstack([numbers**2, numbers, table.indicators])
        self.least_variances = _TIE_SPREAD * _tie_probabilities(numbers)
        self.shares = table.indicators.mean(axis=1)

    def maximise(self, responsibilities: np.ndarray) -> _Classes:
        sizes, width = responsibilities.sum(axis=1, keepdims=True), len(self.scales)
        totals = responsibilities @ self.statistics.T
        squares, sums, counts = totals[:, :width], totals[:, width : 2 * width], totals[:, 2 * width :]
        means = sums / np.maximum(sizes, 1e-12)
        sizes += self.prior
        variances = (np.maximum(squares - sums * means, 0) + self.prior) / sizes
        precisions = 1 / np.maximum(variances, self.least_variances)
        offsets = np.log(sizes[:, 0] / sizes.sum()) + np.log(precisions / (2 * np.pi)).sum(axis=1) / 2
        return _Classes(means, precisions, np.log((counts + self.prior * self.shares) / sizes), offsets)

    def expect(self, classes: _Classes) -> tuple[np.ndarray, float]:
        """The responsibilities, and the mean log-likelihood."""
        means, precisions, log_probabilities, offsets = classes
        joint = np.hstack([-precisions / 2, precisions * means, log_probabilities]) @ self.statistics
        joint += (offsets - (precisions * means**2).sum(axis=1) / 2)[:, None]
        return e_step(joint, _LOG_FLOOR)


def _tie_probabilities(columns: np.ndarray) -> np.ndarray:
    """For each column, the chance that two different rows have the same value."""
    ordered, n = np.sort(columns, axis=1), columns.shape[1]
    is_step, chances = ordered[:, 1:] != ordered[:, :-1], np.zeros(len(columns))
    for column in np.flatnonzero(~is_step.all(axis=1)):
        runs = np.diff(np.flatnonzero(is_step[column]), prepend=-1, append=n - 1)
        chances[column] = runs @ (runs - 1) / (n * (n - 1))
    return chances
