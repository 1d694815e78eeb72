"""The learners as scikit-learn estimators. Without constraints, each is close to k-means."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.utils import check_random_state

from dcluster.algorithms.common.clusterer import Constrained
from dcluster.algorithms.common.copies import first_rows, labels_if_too_few_in
from dcluster.algorithms.common.validation import (
    SWAMPS_VARIANCES,
    FarRows,
    check_choice,
    check_count,
    check_new_rows,
    check_rows,
)
from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.algorithms.constrained.logistic import fit_logistic, imitate
from dcluster.algorithms.constrained.mixture import fit_mixture
from dcluster.algorithms.constrained.models import Linear, SoftClusters, one_hot, take_fits
from dcluster.algorithms.constrained.projection import fit_projected, learn_directions
from dcluster.algorithms.spaces import Space
from dcluster.aliases import MatrixLike, Pairs
from dcluster.data import as_constraints
from dcluster.data.tables.sampling import sample_rows
from dcluster.parallel import spans
from dcluster.warn import warn

_SAMPLE_ROWS, _BLOCK_ROWS, _MOST_FEATURES, _STARTS = 2000, 10_000, 50, 4
_SAFE_RADIUS = 1e9


class _Learner(Constrained, ABC):
    """Fits from several starts on the constrained rows and a sample. The one that satisfies most is kept."""

    n_clusters: int
    random_state: int | None

    def _fit(self, X: MatrixLike, must_link: Pairs | None, cannot_link: Pairs | None) -> None:
        X = check_rows(self, X, swamping=np.inf)  # `bounded_space` deals with far rows
        check_count("n_clusters", self.n_clusters, rows=len(X))
        constraints = WeightedConstraints.of(as_constraints(must_link, cannot_link, len(X)))
        sample, m = sample_rows(len(X), max(_SAMPLE_ROWS, self.n_clusters)), len(constraints)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        self._features = self._space(bounded_space(X).principal(X[sample], _MOST_FEATURES), X[sample])
        Z = self._features.transform(X[np.concatenate([constraints.ends, sample])])
        model = self._learn(Z, constraints.must, np.tile(constraints.weights, (_STARTS, 1)), rng)

        q = model.memberships(Z)
        together = (q[..., :m] * q[..., m : 2 * m]).sum(axis=1)
        best = (np.where(constraints.must, together, -together) @ constraints.weights).argmax()
        self._model = take_fits(model, slice(best, best + 1))
        if (few := labels_if_too_few_in(X, self.n_clusters)) is not None:
            self._model = _nearest(self._features.transform(first_rows(X, few)))
        self._clusters, self.labels_ = np.unique(self._likeliest(X, slice(None)), return_inverse=True)

    def predict(self, X: MatrixLike) -> np.ndarray:
        X = check_new_rows(self, X)
        return self._likeliest(X, self._clusters)

    def _likeliest(self, X: np.ndarray, clusters: np.ndarray | slice) -> np.ndarray:
        blocks = (self._features.transform(X[start:stop]) for start, stop in spans(len(X), _BLOCK_ROWS))
        return np.concatenate([self._model.memberships(Z)[0, clusters].argmax(axis=0) for Z in blocks])

    def _space(self, linear: Space, sample: np.ndarray) -> Space:
        return linear

    def _projected(
        self, Z: np.ndarray, must: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
    ) -> SoftClusters:
        if must.any():
            directions = learn_directions(Z, must, weights)[:, :count]
        else:
            directions = np.tile(np.eye(Z.shape[1], dtype=np.float32), (_STARTS, 1, 1))
        return fit_projected(Z[2 * len(must) :], directions, self.n_clusters, rng)

    def _start(
        self, Z: np.ndarray, must: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        model = self._projected(Z, must, weights, self.n_clusters, rng)
        return one_hot(model.memberships(Z).argmax(axis=1), self.n_clusters)

    @abstractmethod
    def _learn(
        self, Z: np.ndarray, must: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> SoftClusters: ...


def _nearest(points: np.ndarray) -> Linear:
    """A cluster around each point."""
    return Linear(np.column_stack([points, -(points**2).sum(axis=1) / 2])[None])


class ProjectedKMeans(_Learner):
    """k-means along the directions in which must-linked rows differ least.

    They are the leading generalised eigenvectors of the total covariance against the shrunk covariance of
    the must-links' differences. Without must-links nothing is projected.

    Parameters
    ----------
    n_clusters : int, default=2
        The most clusters.
    n_components : int, default=2
        The number of directions.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import ProjectedKMeans
    >>> X, y = make_blobs(100, centers=[[0, 0], [0, 9]], shuffle=False, random_state=0)
    >>> X[:, 0] *= 20  # a wide column of noise
    >>> together = [(row, row + 1) for row in range(0, 100, 5)]
    >>> model = ProjectedKMeans(2, n_components=1).fit(X, must_link=together)
    >>> adjusted_rand_score(y, model.predict(X))
    1.0
    """

    def __init__(self, n_clusters: int = 2, *, n_components: int = 2, random_state: int | None = 0) -> None:
        self.n_clusters = n_clusters
        self.n_components = n_components
        self.random_state = random_state

    def _learn(
        self, Z: np.ndarray, must: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> SoftClusters:
        check_count("n_components", self.n_components)
        return self._projected(Z, must, weights, self.n_components, rng)


class ConstrainedEM(_Learner):
    """A Gaussian mixture that assigns the two rows of a constraint jointly, and allows for wrong ones.

    Like `MPCKMeans`, it learns a metric along with the clusters.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of components. One that is no row's most likely makes no cluster.
    covariance_type : {"tied", "full"}, default="tied"
        One metric for all clusters, or one for each.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import ConstrainedEM
    >>> X, y = make_blobs(100, centers=[[0, 0], [0, 9]], shuffle=False, random_state=0)
    >>> X[:, 0] *= 20  # a wide column of noise
    >>> together = [(row, row + 1) for row in range(0, 100, 5)]
    >>> model = ConstrainedEM(2).fit(X, must_link=together)
    >>> adjusted_rand_score(y, model.predict(X))
    1.0
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        covariance_type: Literal["tied", "full"] = "tied",
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.covariance_type = covariance_type
        self.random_state = random_state

    def _learn(
        self, Z: np.ndarray, must: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> SoftClusters:
        check_choice("covariance_type", self.covariance_type, ("tied", "full"))
        start = self._start(Z, must, weights, rng)
        return fit_mixture(Z, must, weights, start, tied=self.covariance_type == "tied")


class PairwiseLogistic(_Learner):
    """Logistic regression, fitted to the likelihood of the constraints in place of class labels.

    It starts from the clusters of `ProjectedKMeans`. Without constraints it stays there.

    Parameters
    ----------
    n_clusters : int, default=2
        The most clusters.
    features : {"linear", "kernel"}, default="linear"
        "linear" gives flat borders between the clusters. "kernel" gives curved ones, from Gaussian kernel
        features.
    random_state : int or None, default=0
        Seeds the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import PairwiseLogistic
    >>> X, y = make_blobs(100, centers=[[0, 0], [0, 9]], shuffle=False, random_state=0)
    >>> X[:, 0] *= 20  # a wide column of noise
    >>> together = [(row, row + 1) for row in range(0, 100, 5)]
    >>> model = PairwiseLogistic(2).fit(X, must_link=together)
    >>> adjusted_rand_score(y, model.predict(X))
    1.0
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        features: Literal["linear", "kernel"] = "linear",
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.features = features
        self.random_state = random_state

    def _space(self, linear: Space, sample: np.ndarray) -> Space:
        check_choice("features", self.features, ("linear", "kernel"))
        return linear.gaussian_kernel(sample) if self.features == "kernel" else linear

    def _learn(
        self, Z: np.ndarray, must: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> SoftClusters:
        start = imitate(Z, self._start(Z, must, weights, rng))
        return fit_logistic(Z[: 2 * len(must)], must, weights, start, anchors=0.5) if len(must) else start


@dataclass(frozen=True, eq=False)
class Box:
    """Rows measured from `centre`, held to ±`reach` in each feature, and divided by `unit`."""

    centre: np.ndarray
    reach: np.ndarray | float
    unit: float

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre).clip(-self.reach, self.reach) / self.unit


def bounded_space(X: np.ndarray) -> Space:
    """Rows brought within what float32 features, and ridges that are shares of the variance, can resolve.

    The space has no step unless X has far rows, or an extreme scale.
    """
    far = FarRows.of(X, SWAMPS_VARIANCES)
    if len(far.rows):
        warn(f"{far}. Values are clipped to twice the others' greatest distance from it, in each column.")
        reach = 2 * np.abs(np.delete(X, far.rows, axis=0) - far.centre).max(axis=0)  # they still stand apart
        return Space().then(Box(far.centre, reach, far.radius))
    if not far.radius or 1 / _SAFE_RADIUS < far.radius < _SAFE_RADIUS:
        return Space()
    return Space().then(Box(far.centre, np.inf, far.radius))
