"""The pool: the clusterings that were made without constraints, and that can be chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from dcluster.distances.nearest import follow_nearest, sample_rows
from dcluster.errors import RunError
from dcluster.hashing import array_digest
from dcluster.measures.external import canonical
from dcluster.selection.fits import Fit
from dcluster.selection.views import Views

MOST_CLUSTERS = 100
SAMPLE_ROWS = 2000

_PRIOR_SCALE = 0.25  # so much more expected ARI makes a candidate e times as likely beforehand


@dataclass(frozen=True, eq=False)
class RatedFits:
    """Fits with their labels, (fits, rows), and the ARI that each can expect without constraints."""

    fits: Sequence[Fit]
    labels: np.ndarray
    expected: np.ndarray

    def eligible(self, n_clusters: int | None) -> "RatedFits":
        """One fit for each labeling that has `n_clusters`, or else a sensible number. The best rated lead."""
        counts = self.labels.max(axis=1).astype(int) + 1
        fewest, most = n_clusters or 2, n_clusters or min(MOST_CLUSTERS, self.labels.shape[1] // 2)
        distinct: dict[str, int] = {}
        for i in np.argsort(-self.expected, kind="stable"):
            if fewest <= counts[i] <= most:
                distinct.setdefault(array_digest(self.labels[i]), i)
        if not (kept := list(distinct.values())):
            raise RunError(
                f"No clustering could be chosen: no fit of the pool succeeded with "
                f"{n_clusters or 'two or more'} clusters."
            )
        return RatedFits([self.fits[i] for i in kept], self.labels[kept], self.expected[kept])


@dataclass(frozen=True, eq=False)
class Pool(RatedFits):
    """Rated fits whose labels are those that a model would give: no row is noise, and equal rows agree."""

    views: Views

    @classmethod
    def of(cls, rated: RatedFits, views: Views) -> Self:
        labels, first_equal = rated.labels.copy(), _first_equal(views.X)
        for fit, own in zip(rated.fits, labels, strict=True):
            if (own < 0).any():
                own[:] = _without_noise(own, views, fit.view, fit.method.sample)
            if first_equal is not None and (alike := canonical(own[first_equal])).max() == own.max():
                own[:] = alike
        return cls(rated.fits, labels, rated.expected, views)

    @property
    def n_rows(self) -> int:
        return self.labels.shape[1]

    @property
    def log_prior(self) -> np.ndarray:
        """How likely each candidate is before any constraint."""
        return self.expected / _PRIOR_SCALE

    @cached_property
    def n_clusters(self) -> np.ndarray:
        """Each candidate's number of clusters."""
        return self.labels.max(axis=1).astype(int) + 1

    @cached_property
    def sample(self) -> np.ndarray:
        """The rows on which clusterings are compared: random ones, and one of each cluster that they miss."""
        rows = sample_rows(self.n_rows, SAMPLE_ROWS)
        for labels, count in zip(self.labels, self.n_clusters, strict=True):
            for missed in np.flatnonzero(np.bincount(labels[rows], minlength=count) == 0):
                rows = np.union1d(rows, [np.argmax(labels == missed)])
        return rows


def _without_noise(labels: np.ndarray, views: Views, view: str, size: int | None) -> np.ndarray:
    """Each noise row that the fit saw joins the nearest one that has a cluster. Unseen rows follow."""
    filled = follow_nearest(views.fitted(view, size), labels[views.sample(size)])
    return canonical(filled if size is None else filled[views.nearest(view, size)])


def row_hashes(X: np.ndarray) -> np.ndarray:
    """64 bits for each row, the same for equal rows."""
    return pd.util.hash_pandas_object(pd.DataFrame(X + 0.0, copy=False), index=False).to_numpy()


def _first_equal(X: np.ndarray) -> np.ndarray | None:
    """For each row, the first one with its values; None if no two are equal."""
    _, first, position = np.unique(row_hashes(X), return_index=True, return_inverse=True)
    return first[position] if len(first) < len(X) else None
