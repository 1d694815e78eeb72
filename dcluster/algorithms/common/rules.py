"""Rules by which a fit places any row. They are arrays alone, which a model can save."""

from dataclasses import dataclass

import numpy as np

from dcluster.distances import distance_block
from dcluster.distances.nearest import nearest_rows
from dcluster.jit import kernel
from dcluster.parallel import spans

_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Centres:
    """A row joins its nearest centre."""

    centres: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        blocks = (X[start:stop] for start, stop in spans(len(X), _BLOCK_ROWS))
        return np.concatenate([cheapest(distance_block(self.centres, b, squared=True))[0] for b in blocks])

    def keep(self, clusters: np.ndarray) -> "Centres":
        """Those clusters, numbered in that order."""
        return Centres(self.centres[clusters])


@dataclass(frozen=True, eq=False)
class Mixture:
    """A row x joins the component with the highest `offset` - |W (x - `mean`)|^2 / 2.

    Attributes:
        means: (components, features).
        whiteners: Each W, as (components, axes, features), or its diagonal. A shared W is given once.
        offsets: The log of the weight times the density at the mean.
    """

    means: np.ndarray
    whiteners: np.ndarray
    offsets: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        blocks = (X[start:stop] for start, stop in spans(len(X), _BLOCK_ROWS))
        return np.concatenate([cheapest(self._squares(b) - 2 * self.offsets[:, None])[0] for b in blocks])

    def keep(self, components: np.ndarray) -> "Mixture":
        """Those components, numbered in that order."""
        whiteners = self.whiteners if len(self.whiteners) == 1 else self.whiteners[components]
        return Mixture(self.means[components], whiteners, self.offsets[components])

    def _squares(self, X: np.ndarray) -> np.ndarray:
        origin = np.median(self.means, axis=0)  # One far component must not cost the others their digits.
        columns, means = np.subtract(X.T, origin[:, None], order="C"), self.means - origin
        if self.whiteners.ndim == 2:
            precisions = self.whiteners**2
            constants = (precisions * means**2).sum(axis=1, keepdims=True)
            return precisions @ columns**2 - 2 * (precisions * means) @ columns + constants
        if len(self.whiteners) == 1:
            return distance_block(means @ self.whiteners[0].T, (self.whiteners[0] @ columns).T, squared=True)
        white = (W @ (columns - mean[:, None]) for W, mean in zip(self.whiteners, means, strict=True))
        return np.array([np.einsum("fr,fr->r", each, each) for each in white])


@dataclass(frozen=True, eq=False)
class Prototypes:
    """A row x gets the label of the point that is nearest to (x - `origin`) `axes`."""

    origin: np.ndarray
    axes: np.ndarray
    points: np.ndarray
    labels: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.labels[nearest_rows((X - self.origin) @ self.axes, self.points)]

    def keep(self, clusters: np.ndarray) -> "Prototypes":
        """Those clusters, numbered in that order."""
        points, numbers = np.nonzero(self.labels[:, None] == clusters)
        return Prototypes(self.origin, self.axes, self.points[points], numbers)


DecisionRule = Centres | Mixture | Prototypes


@kernel()
def cheapest(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`costs.argmin(axis=0)` and those costs, without NumPy's transposed copy."""
    best, lowest = np.zeros(costs.shape[1], np.intp), costs[0].copy()
    for cluster in range(1, len(costs)):
        own = costs[cluster]
        for row in range(len(own)):
            best[row] = cluster if own[row] < lowest[row] else best[row]
            lowest[row] = min(own[row], lowest[row])
    return best, lowest
