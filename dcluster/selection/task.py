"""A dataset with the fits to make of it, and the rated pool that those fits give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dcluster.algorithms.common.copies import capped_count
from dcluster.algorithms.common.rules import DecisionRule
from dcluster.algorithms.common.validation import check_count
from dcluster.data.tables.arrays import is_lazy
from dcluster.errors import InputError, RunError
from dcluster.hashing import derive_seed, digest
from dcluster.preprocess import Dataset, Encoder
from dcluster.preprocess.checksums import row_hashes
from dcluster.preprocess.columns.fitting import fit_matrix
from dcluster.preprocess.datasets.blanks import spread_blanks
from dcluster.preprocess.datasets.metrics import looks_like_distances
from dcluster.preprocess.datasets.subsets import take
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import Choice, choose
from dcluster.selection.explain.records import Records
from dcluster.selection.large.sample import Sample, needs_sample
from dcluster.selection.limits import Limits
from dcluster.selection.pool.candidates import candidate_fits, given_fit, is_given
from dcluster.selection.pool.estimators import estimator_fit, rows_of
from dcluster.selection.pool.fits import Fit, Outcome, compact
from dcluster.selection.pool.own import OwnCandidates, checked_labeling, why_absent
from dcluster.selection.pool.pool import Pool, RatedFits, ratings
from dcluster.selection.questions import Questions
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.views import Views
from dcluster.warn import warn

MIN_ROWS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A dataset in memory, and what the user asks of its clustering.

    Attributes:
        sample: Set if `dataset` is a sample of a larger one. Rows are numbered within `dataset`.
        asked: The limits as the user gave them. `limits` are scaled to the sample.
        own: What the user adds to the pool. The labelings are those of the rows of `dataset`.
        pick: The rank of the candidate to take in place of the best clustering.
    """

    dataset: Dataset
    encoder: Encoder
    views: Views
    records: Records
    sample: Sample | None
    asked: Limits
    limits: Limits
    own: OwnCandidates
    pick: int | None
    seed: int

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        *,
        metric: str = "auto",
        weights: Mapping[str, float] | None = None,
        n_clusters: Any = None,
        min_cluster_size: int | None = None,
        outliers: bool = False,
        own: OwnCandidates | None = None,
        pick: int | None = None,
        show: Sequence[str] = (),
        seed: int = 0,
        said: Answers | None = None,
    ) -> Self:
        """Check the options. Of a large dataset, draw a sample with the rows of `said`."""
        n_rows = len(dataset.X)
        if n_rows < MIN_ROWS:
            raise InputError(f"select takes at least {MIN_ROWS} rows, and the data has {n_rows:,}.")
        if metric == "auto" and looks_like_distances(dataset.X):
            raise InputError(
                "The data is square and symmetric with a zero diagonal, like a matrix of distances. Give "
                'metric="precomputed" (--metric precomputed) if it is one, or else another metric.'
            )
        limits = Limits.of(n_rows, n_clusters, min_cluster_size, outliers)
        check_count("The seed", seed, least=0)
        check_count("The rank to pick", 1 if pick is None else pick)
        own = own or OwnCandidates()
        sample, given = None, own.labelings
        if needs_sample(dataset, metric):
            sample = Sample.draw(dataset, said or Answers(n_rows), limits, metric, weights)
            dataset, given = sample.dataset, {name: labels[sample.rows] for name, labels in given.items()}
            Limits.of(len(sample.rows), n_clusters)
        elif is_lazy(dataset.X):
            held = take(dataset, np.arange(n_rows))
            dataset = replace(held, data_hash=dataset.data_hash, target_hash=dataset.target_hash)
        if not np.ptp(dataset.X, axis=0).any():
            raise InputError("All rows are the same, so there is nothing to cluster.")
        encoder = dataset.encoder or fit_matrix(dataset.X, dataset.feature_names, None, is_named=True).encoder
        dataset, blank = spread_blanks(dataset)
        if limits.fewest > 2:
            count = capped_count(limits.fewest, len(np.unique(row_hashes(dataset.X))))
            limits = replace(limits, counts=(count, count)) if count < limits.fewest else limits
        geometry = Geometry.of(dataset, metric, weights)
        views = Views(dataset.X, replace(geometry, islands=sample.islands) if sample else geometry, blank)
        return cls(
            dataset=dataset,
            encoder=encoder,
            views=views,
            records=Records(dataset, views, show, sample),
            sample=sample,
            asked=limits,
            limits=sample.limits(limits) if sample else limits,
            own=replace(
                own, labelings={name: checked_labeling(name, labels) for name, labels in given.items()}
            ),
            pick=pick and int(pick),
            seed=int(seed),
        )

    @property
    def whole(self) -> Dataset:
        """The user's whole dataset, of which `dataset` may be a sample."""
        return self.sample.whole if self.sample else self.dataset

    @property
    def asked_digest(self) -> str:
        """A hash of the limits and the pick."""
        return digest(self.asked.params(), self.pick)

    def local(self, said: Answers) -> Answers:
        """Renumber the rows of answers from `whole` to `dataset`."""
        return self.sample.answers(said) if self.sample else said

    @cached_property
    def planned(self) -> list[Fit]:
        """The fits of the pool. The user's labelings and estimators come last."""
        views, data_hash, own = self.views, self.dataset.data_hash, self.own
        fits = candidate_fits(views, data_hash, self.limits, self.seed, own.entries, own.default_pool)
        fits += [given_fit(name, labels, views, data_hash) for name, labels in own.labelings.items()]
        given = own.data if own.data is None or not self.sample else rows_of(own.data, self.sample.rows)
        return fits + [
            estimator_fit(*each, self.dataset, views, given, self.seed) for each in own.estimators.items()
        ]

    def questions(self, pool: Pool | None = None) -> Questions:
        """What to ask the user. Without the fitted pool, a rough one that needs no fit is used."""
        pool = pool or Pool.rough(self.views)
        return Questions(pool, self.limits, derive_seed(self.seed), self.records.judgeable())

    def given_outcomes(self) -> dict[str, Outcome]:
        """The user's labelings, by the keys of the fits that stand for them."""
        own = {fit.key: self.own.labelings[fit.params["name"]] for fit in self.planned if is_given(fit)}
        return {key: Outcome(labels=compact(labels), seconds=0.0) for key, labels in own.items()}

    def rated(self, outcomes: Mapping[str, Outcome]) -> "FittedTask":
        """Rate the candidates. `outcomes` are by fit key, and lack the fits that there was no time for."""
        views, planned = self.views, self.planned
        done = [(fit, each) for fit in planned if (each := outcomes.get(fit.key)) and each.labels is not None]
        if not done:
            reason = next((each.message for each in outcomes.values()), "none was made")
            reasons = (
                " ".join(why_absent(planned, outcomes, [])) or f"No fit of the pool succeeded ({reason})."
            )
            raise RunError(f"No clustering could be chosen. {reasons}")
        fits, labels = [fit for fit, _ in done], np.array([outcome.labels for _, outcome in done])
        rated = RatedFits(fits, labels, ratings(views, fits, labels, self.limits, self.seed))
        try:
            pool = Pool.of(rated.eligible(self.limits, views.order), views)
        except RunError as error:
            raise RunError(" ".join([str(error), *why_absent(planned, outcomes, [])])) from None
        for reason in why_absent(planned, outcomes, pool.fits):
            warn(reason)
        return FittedTask(
            task=self,
            pool=pool,
            rules={fit.key: outcome.rule for fit, outcome in done if outcome.rule},
            n_pending=len(planned) - len(outcomes),
            n_failed=len(outcomes) - len(done),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedTask:
    """A task with its pool, the rules of fits that were made in this process, and counts of missing fits."""

    task: Task
    pool: Pool
    rules: Mapping[str, DecisionRule]
    n_pending: int
    n_failed: int

    @cached_property
    def questions(self) -> Questions:
        return self.task.questions(self.pool)

    def choose(self, answers: Answers) -> Choice:
        """The clustering that the task asks for, given those answers."""
        task = self.task
        return choose(
            self.pool,
            answers.constraints,
            limits=task.limits,
            seed=task.seed,
            pick=task.pick,
            named=answers.groups.values(),
        )
