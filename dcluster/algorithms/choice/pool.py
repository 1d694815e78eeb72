"""The clusterings that were made without constraints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dcluster.distances.nearest import follow_nearest
from dcluster.measures.external import canonical
from dcluster.preprocess import apply_view

LEARNING_VIEWS = ("standard", "quantile")

_PRIOR_SCALE = 0.25  # so much more expected ARI makes a candidate e times as likely beforehand
_FILL_ROWS = 10_000


@dataclass(frozen=True)
class Pool:
    """Labelings without noise, (candidates, rows), the ARI expected of each unaided, and the data's views."""

    labels: np.ndarray
    expected: np.ndarray
    views: Mapping[str, np.ndarray]

    @property
    def log_prior(self) -> np.ndarray:
        """How likely each candidate is before any constraint."""
        return self.expected / _PRIOR_SCALE


@dataclass(frozen=True)
class Fits:
    """A pool as it is stored and sent: with its noise, and with the name of each labeling's view."""

    labels: np.ndarray
    expected: np.ndarray
    views: Sequence[str]

    def pool(self, X: np.ndarray) -> Pool:
        """Each noise row joins the cluster of the nearest row that has one."""
        views = {view: apply_view(X, view) for view in {*self.views, *LEARNING_VIEWS}}
        filled = self.labels.copy()
        for labels, view in zip(filled, self.views, strict=True):
            if (labels < 0).any() and (labels >= 0).any():
                labels[:] = canonical(follow_nearest(views[view], labels))
        return Pool(filled.clip(min=0), self.expected, views)
