"""The blend, by which a model of format 3 or earlier labels rows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Blend:
    """A consensus clustering, stored as a linear classifier on the candidates' votes.

    The product of two rows' `votes` is the probability that they are together.

    Attributes:
        profiles: (clusters, votes), the sum of the votes of each cluster's rows, over the number of all rows.
        costs: What a row must have in common with each cluster before joining it raises the ARI.
        expected_ari: Against a clustering drawn from the candidates.
    """

    profiles: np.ndarray
    costs: np.ndarray
    expected_ari: float

    def place(self, votes: np.ndarray, scales: np.ndarray | float = 1.0) -> np.ndarray:
        """Each row's cluster, given `scales * votes`. Passing the two apart saves a large product."""
        return (self.profiles * scales @ votes - self.costs[:, None]).argmax(axis=0)
