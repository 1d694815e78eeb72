"""Islands: small groups of rows, far from all others, that a random sample of a large dataset would miss."""

from dataclasses import dataclass

import numpy as np

from dcluster.algorithms.spaces import Space
from dcluster.data import ConstraintSet
from dcluster.preprocess.scaling.scalers import Scaler


@dataclass(frozen=True, eq=False)
class Islands:
    """A ball around each island, in the view of `scaler`. The largest island comes first.

    `transform` clips the islands' rows to the range of the others, from `low` to `high`. A few rows that lie
    very far out would otherwise squeeze all the rest together in any scaled view.
    """

    scaler: Scaler | Space
    centres: np.ndarray
    radii: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def of_rows(self, X: np.ndarray) -> np.ndarray:
        """Each encoded row's island, or -1."""
        points, found = self.scaler.transform(X), np.full(len(X), -1)
        for island, (centre, radius) in enumerate(zip(self.centres, self.radii, strict=True)):
            offsets = points - centre
            found[(found < 0) & (np.einsum("ij,ij->i", offsets, offsets) <= radius**2)] = island
        return found

    def transform(self, X: np.ndarray) -> np.ndarray:
        if (inside := self.of_rows(X) >= 0).any():
            X = X.copy()
            X[inside] = X[inside].clip(self.low, self.high)
        return X


def undisputed(islands: np.ndarray, constraints: ConstraintSet) -> np.ndarray:
    """Each row's island, or -1 if a must-link leads out of that island or a cannot-link lies within it."""
    must, cannot = islands[constraints.must_link], islands[constraints.cannot_link]
    disputed = np.append(must[must[:, 0] != must[:, 1]], cannot[cannot[:, 0] == cannot[:, 1]])
    return np.where(np.isin(islands, disputed), -1, islands)
