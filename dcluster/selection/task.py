"""A dataset to choose a clustering of, and what is known of it once its candidates are fitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dcluster.algorithms.rules import Rule
from dcluster.algorithms.validation import check_count
from dcluster.data.arrays import is_lazy
from dcluster.errors import InputError, RunError
from dcluster.hashing import derive_seed
from dcluster.parallel import one_native_thread
from dcluster.preprocess import Dataset, Encoder
from dcluster.selection.candidates import candidate_fits
from dcluster.selection.fits import Fit, Outcome
from dcluster.selection.pool import Pool, RatedFits
from dcluster.selection.questions import Questions
from dcluster.selection.rating import rate
from dcluster.selection.views import Views

MIN_ROWS, MAX_ROWS = 4, 2_000_000

Fitter = Callable[[Sequence[Fit], Views], Mapping[str, Outcome]]
"""Makes fits, anywhere, and gives their outcomes by key. It may leave some out."""


@dataclass(frozen=True, eq=False)
class Task:
    """A dataset in memory, the number of clusters if it is known, and the seed."""

    dataset: Dataset
    encoder: Encoder
    n_clusters: int | None
    seed: int

    @classmethod
    def of(cls, dataset: Dataset, n_clusters: int | None, seed: int) -> Self:
        """Check what a user gave."""
        n_rows = len(dataset.X)
        if not MIN_ROWS <= n_rows <= MAX_ROWS:
            raise InputError(f"select takes {MIN_ROWS} to {MAX_ROWS:,} rows, and the data has {n_rows:,}.")
        if n_clusters is not None:
            check_count("n_clusters", n_clusters, least=2, rows=n_rows)
        check_count("The seed", seed, least=0)
        if is_lazy(dataset.X):
            y, ids = (None if each is None else np.asarray(each) for each in (dataset.y, dataset.ids))
            dataset = replace(dataset, X=np.ascontiguousarray(dataset.X), y=y, ids=ids)
        if not np.ptp(dataset.X, axis=0).any():
            raise InputError("All rows are the same, so there is nothing to cluster.")
        encoder = dataset.encoder or Encoder.of_matrix(dataset.X, dataset.feature_names, is_named=True)
        return cls(dataset, encoder, n_clusters and int(n_clusters), int(seed))

    def fit(self, fitter: Fitter) -> "FittedTask":
        """Have the candidates fitted, and rate them."""
        views = Views(self.dataset.X)
        planned = candidate_fits(self.dataset.data_hash, views.X.shape, self.n_clusters, self.seed)
        outcomes = fitter(planned, views)
        done = [(fit, each) for fit in planned if (each := outcomes.get(fit.key)) and each.labels is not None]
        if not done:
            reason = next((each.message for each in outcomes.values()), "none was made")
            raise RunError(f"No clustering could be chosen: no fit of the pool succeeded ({reason}).")
        fits, labels = [fit for fit, _ in done], np.array([outcome.labels for _, outcome in done])
        with one_native_thread():
            rated = RatedFits(fits, labels, rate(views, fits, labels, self.seed))
        return FittedTask(
            task=self,
            pool=Pool.of(rated.eligible(self.n_clusters), views),
            rules={fit.key: outcome.rule for fit, outcome in done if outcome.rule},
            n_pending=len(planned) - len(outcomes),
            n_failed=len(outcomes) - len(done),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedTask:
    """A task with its pool, the rules of fits that were made in this process, and counts of missing fits."""

    task: Task
    pool: Pool
    rules: Mapping[str, Rule]
    n_pending: int
    n_failed: int

    @property
    def questions(self) -> Questions:
        return Questions(self.pool, self.task.n_clusters, derive_seed(self.task.seed))
