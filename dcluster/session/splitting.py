"""A choice of its own within one cluster."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.common.validation import check_count
from dcluster.data import ConstraintSet
from dcluster.distances.nearest import follow_nearest
from dcluster.errors import InputError
from dcluster.grid.options import ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.preprocess import as_dataset
from dcluster.preprocess.datasets.subsets import take
from dcluster.selection.answers.answers import Answers
from dcluster.selection.explain import Card, cards_of
from dcluster.selection.explain.names import quoted
from dcluster.selection.large.sample import SAMPLED_ABOVE
from dcluster.selection.task import MIN_ROWS, Task
from dcluster.session.fitting import Fitting
from dcluster.session.options import Options
from dcluster.session.result import Result


class Parts(NamedTuple):
    """Each fitted row's part, from 0 for the largest, or -1 if it is elsewhere; and a card for each part."""

    labels: np.ndarray
    cards: list[Card]


def parts_of(result: Result, cluster: int, n_clusters: int | None, options: Options) -> Parts:
    """Fit a pool to the cluster's rows, with scales and views of their own, and choose from it."""
    task, is_home = result.task, result.clusters.homes == cluster
    # In a sample, a moved row must not draw a part to where it lies, among the rows of another cluster.
    is_fitted = (result.fitted_labels == cluster) & (is_home | (not task.sample))
    rows = np.setdiff1d(np.flatnonzero(is_fitted), task.views.blank)[:SAMPLED_ABOVE]
    name = quoted(result.names[cluster].text)
    n_distinct = len(np.unique(task.views.main[rows], axis=0))
    if n_clusters is not None:
        check_count("n_clusters", n_clusters, least=2)
    if len(rows) < MIN_ROWS or n_distinct < (n_clusters or 2):
        rows_there = f"{len(rows):,} row{'s' * (len(rows) != 1)}{' in the sample' * bool(task.sample)}"
        cause = (
            f"it has only {rows_there}" if len(rows) < MIN_ROWS else f"only {n_distinct:,} of its rows differ"
        )
        cause = "its rows are all the same" if n_distinct == 1 < len(rows) else cause
        raise InputError(f"{name} cannot be split{f' in {n_clusters:,}' if n_clusters else ''}: {cause}.")
    metric, least = task.views.geometry.metric, task.limits.min_size
    inner = Task.of(
        as_dataset(task.dataset.X[np.ix_(rows, rows)], missing=None)
        if metric == "precomputed"
        else take(task.dataset, rows),
        metric=metric,
        weights=options.weights,
        n_clusters=n_clusters,
        min_cluster_size=least if least and least * (n_clusters or 2) <= len(rows) else None,
        seed=task.seed,
    )
    here = replace(options, where=ClusterOptions(), progress=Progress(silent=True), time_budget=None)
    chosen = inner.rated(Fitting(inner, here).outcomes(inner.planned)).choose(_within(result.answers, rows))
    parts = np.argsort(-np.bincount(chosen.nearest), kind="stable").argsort()[chosen.nearest]
    labels, is_member = np.full(len(is_home), -1), is_home | (result.nearest == cluster)
    labels[np.intersect1d(task.views.blank, np.flatnonzero(is_member))], labels[rows] = 0, parts
    labels[is_member] = follow_nearest(task.views.main[is_member], labels[is_member])
    return Parts(labels, cards_of(inner.records, parts))


def _within(answers: Answers, rows: np.ndarray) -> Answers:
    """The constraints among the rows, if any of them parts two. Must-links alone only made the cluster."""
    must, cannot = (
        rows.searchsorted(pairs[np.isin(pairs, rows).all(axis=1)])
        for pairs in (answers.constraints.must_link, answers.constraints.cannot_link)
    )
    return Answers(len(rows), ConstraintSet(must, cannot)) if len(cannot) else Answers(len(rows))
