"""`Session`: one dataset with its options, its answers and its folder."""

import os
import time
from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from dcluster.aliases import (
    Candidates,
    Labels,
    Location,
    MetricName,
    MissingValues,
    Pairs,
    RowName,
    TableLike,
)
from dcluster.data.cells.missing import Missing
from dcluster.data.tables.arrays import is_lazy
from dcluster.errors import InputError
from dcluster.grid.chunks import ChunkCluster
from dcluster.grid.options import WAIT_SECONDS, ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.preprocess import Dataset
from dcluster.preprocess.datasets.metrics import check_metric
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.constraints import contradiction_warning, contradictions
from dcluster.selection.choice.choose import Choice
from dcluster.selection.row_names import RowNames
from dcluster.selection.task import FittedTask, Task
from dcluster.selection.trend import Trend, Trends
from dcluster.session.fitting import Fitting
from dcluster.session.options import Options
from dcluster.session.reading import dataset_of, own_candidates, with_index_as_ids
from dcluster.session.result import Result
from dcluster.session.selection import Selection, selection_of
from dcluster.warn import warn

if TYPE_CHECKING:
    from distributed import Client

    from dcluster.session.folder.results import ResultsFolder
    from dcluster.session.folder.stored_answers import StoredAnswers


class Session:
    """Fits the candidates once, takes answers one at a time, and gives a result at any moment.

    It takes the arguments of `select`, which is ``Session(...).result()``.

    Parameters
    ----------
    X : array-like, DataFrame, sparse matrix, Dask collection or path
        The rows, as for `select`.
    must_link, cannot_link, labels, by_index
        What is known at the start, and how rows are named, as for `select`.
    n_clusters, min_cluster_size, outliers, candidates, default_pool, pick
        What may be chosen, as for `select`.
    metric, weights, text, text_model, missing, not_missing
        How rows are read and compared, as for `select`.
    client, workers, wait, time_budget, random_state, progress
        How the candidates are fitted, as for `select`.
    out : path, default=None
        A folder for the fits, the answers and each new result. Every answer is written to its answers.csv
        at once, and a later session, `select` or command goes on from there.

    Examples
    --------
    >>> import dcluster
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> session = dcluster.Session(X)
    >>> for _ in range(5):
    ...     a, b = session.next_pair()
    ...     session.answer(a, b, y[a] == y[b])
    >>> session.result().satisfied
    5
    >>> session.trend().n_answers, len(session.doubtful())
    (5, 0)

    Naming a row's group says more than a pair does, and names its cluster:

    >>> row = session.next_row()
    >>> session.place(row, "regulars")
    >>> found = session.result()
    >>> found.names[found.labels[row]]
    'regulars'
    >>> session.undo()
    """

    options: Options
    task: Task
    fitted: FittedTask  # from `fit` on
    trends: Trends  # likewise
    stored: "StoredAnswers"  # if there is a folder
    _folder: "ResultsFolder | None"
    _said: Answers  # about the rows of the whole dataset
    _answers: Answers | None  # the same about the rows of `task`, or None until they are next needed
    _chosen: tuple[Answers, Choice] | None
    _result: Result | None
    _shown: tuple[Result, Selection] | None

    def __init__(
        self,
        X: TableLike | Location,
        *,
        must_link: Pairs | None = None,
        cannot_link: Pairs | None = None,
        labels: Labels | None = None,
        by_index: bool | None = None,
        n_clusters: int | tuple[int, int] | None = None,
        min_cluster_size: int | None = None,
        outliers: bool = False,
        metric: MetricName = "auto",
        weights: Mapping[str, float] | None = None,
        text: str | Sequence[str] | None = None,
        text_model: Location | None = None,
        missing: MissingValues | None = None,
        not_missing: MissingValues | None = None,
        candidates: Candidates | None = None,
        default_pool: bool = True,
        pick: int | None = None,
        client: "Client | None" = None,
        workers: int | None = None,
        wait: float = WAIT_SECONDS,
        out: Location | None = None,
        time_budget: float | None = None,
        random_state: int = 0,
        progress: bool = False,
    ) -> None:
        started, where = time.monotonic(), ClusterOptions.of(client, workers, wait)
        told = Progress(silent=not progress)
        with ChunkCluster(where) as cluster, told.chunks():
            gaps = Missing.of(missing, not_missing)
            dataset = dataset_of(X, check_metric(metric), weights, text, text_model, gaps, cluster.start)
            names = RowNames(len(dataset.X), X.index if isinstance(X, pd.DataFrame) else None, by_index)
            if by_index:
                dataset = with_index_as_ids(dataset, names.index)
            labelled = {} if labels is None else names.groups(labels)
            given = Answers(names.n_rows, names.constraints(must_link, cannot_link), labelled)
            options = Options(
                metric=metric,
                weights=weights,
                n_clusters=n_clusters,
                min_cluster_size=min_cluster_size,
                outliers=outliers,
                candidates=own_candidates(candidates, default_pool, names, X),
                pick=pick,
                seed=random_state,
                out=None if out is None else os.fspath(out),
                where=cluster.where,
                progress=told,
                time_budget=time_budget,
                started=started,
            )
            self._open(dataset, given, options, names)
            if dataset.treatment:
                warn(f"X: {'; '.join(dataset.treatment)}.")
            self.fit()
        self.options = replace(options, where=where)  # a cluster that was started for the data has closed

    def next_pair(self) -> tuple[RowName, RowName] | None:
        """The two rows that are most worth asking about. They stay the same until an answer is given.

        Returns
        -------
        pair : tuple or None
            Two positions, or index labels with `by_index=True`. None if no pair is open.
        """
        answers = self.answers
        if (pair := self.fitted.questions.pair(answers)) is None:
            return None
        a, b = self._offer(np.array(pair))
        return a, b

    def answer(self, a: Hashable, b: Hashable, same: bool | np.bool_ | None) -> None:
        """Say whether two rows belong together.

        Any pair can be answered. A later answer about it replaces the earlier one.

        Parameters
        ----------
        a, b : int or index label
            Two different rows.
        same : bool or None
            True if they belong together, False if they do not, and None for "unsure".
        """
        if not (same is None or isinstance(same, bool | np.bool_)):
            raise InputError(f"An answer is True, False or None, not {same!r}.")
        rows = self._rows(a, b)
        if rows[0] == rows[1]:
            raise InputError(f"An answer is about two rows, but both are row {a}.")
        self._say(self._said.then(Answer(rows, same if same is None else bool(same))))

    def next_row(self) -> RowName | None:
        """A row that is worth placing in a group.

        Returns
        -------
        row : int, index label or None
            Its position, or its label with `by_index=True`. None if no row is left.
        """
        answers = self.answers
        row = self.fitted.questions.row(answers)
        return None if row is None else self._offer(np.array([row]))[0]

    def place(self, row: Hashable, group: Hashable) -> None:
        """Put a row into a named group.

        Rows of one group belong together, and rows of two do not. Placing a row again moves it. The
        names become those of the clusters.

        Parameters
        ----------
        row : int or index label
            Any row.
        group : str, int or None
            The name of a group, old or new. None stands for "unsure".
        """
        try:
            hash(group)
        except TypeError:
            raise InputError(f"A group's name is text or a number, not {group!r}.") from None
        if (
            self.options.out is not None
            and group not in self._said.groups
            and str(group) in self._said.groups
        ):
            group = str(group)  # answers.csv has the name 3 as "3"
        self._say(self._said.then(Answer(self._rows(row), None if pd.isna(group) is True else group)))

    def undo(self) -> None:
        """Take back the last `answer` or `place`."""
        self._say(self._said.undone())

    def result(self) -> Selection:
        """The best clustering, given the constraints and the answers so far. The session goes on.

        Returns
        -------
        found : `Selection`
            It stays as it is when more answers arrive.
        """
        result = self.keep()
        if self._shown is None or self._shown[0] is not result:
            self._shown = result, selection_of(result, self._names)
        return self._shown[1]

    def trend(self) -> Trend:
        """How much the last answers changed the result, and whether more are unlikely to help.

        Returns
        -------
        trend : named tuple
            `n_answers` is how many of the last answers are meant, at most ten. `moved` is the share of the
            rows that they moved to another cluster, and `is_settled` is True if more are unlikely to help.
            Printed, it is a sentence or two.
        """
        answers = self.answers
        return self.trends.of(answers)

    def doubtful(self) -> pd.DataFrame:
        """The answers that the others make unlikely, the least likely first.

        Returns
        -------
        answers : DataFrame
            A pair has its rows in `a` and `b`, and True or False as its `answer`. A placed row has no `b`,
            and its group's name as the answer.
        """
        answers = self.answers
        found = [
            (*[*self._fitted_names.listed(np.array(rows)), None][:2], value)
            for rows, value in self.fitted.questions.doubtful(answers)
        ]
        return pd.DataFrame(found, columns=["a", "b", "answer"], dtype=object)

    def __repr__(self) -> str:
        n_rows, n_candidates, count = self._names.n_rows, len(self.fitted.pool.labels), len(self._said.steps)
        return f"Session({n_rows:,} rows, {n_candidates:,} candidates, {count:,} answers)"

    # The command line and the page drive a session through the following. They are no part of the API.

    @classmethod
    def open(cls, dataset: Dataset, given: Answers, options: Options, files: Sequence[str] = ()) -> Self:
        """A session that has fitted nothing yet. `files` are the paths of further constraints.

        :meta private:
        """
        session = cls.__new__(cls)
        session._open(dataset, given, options, RowNames(given.n_rows), files)  # noqa: SLF001
        return session

    def fit(self) -> None:
        """Fit the candidates that the folder lacks, and rate them all.

        :meta private:
        """
        task, options = self.task, self.options
        self._warn_of_contradictions()
        if self._folder:
            outcomes = self._folder.outcomes(self.answers.constraints)
        else:
            outcomes = Fitting(task, options).outcomes(task.planned)
        self.fitted = task.rated(outcomes)
        self.trends = Trends(self.fitted)

    @property
    def answers(self) -> Answers:
        """All that was said, with the rows numbered as in `task`.

        If an answer names a row that the sample of a large dataset lacks, a new one is drawn and fitted.

        :meta private:
        """
        if self._answers is None:
            if self.task.sample and not self.task.sample.holds(self._said):
                self._resample()
            self._answers = self.task.local(self._said)
        return self._answers

    def record(self, answers: Answers) -> None:
        """Replace `answers` by a version with more or fewer steps. They are on disk before they are in use.

        :meta private:
        """
        numbers = self.task.records.numbers
        steps = answers.renumbered(lambda rows: numbers[np.asarray(rows)], self._said.n_rows).steps
        self._say(replace(self._said, steps=steps), answers)

    def choose(self, answers: Answers) -> Choice:
        """The clustering that the answers lead to. Nothing is written.

        :meta private:
        """
        if self._chosen is None or not self._chosen[0].says_the_same(answers):
            self._chosen = answers, self.fitted.choose(answers)
            self.trends.remember(answers, self._chosen[1].nearest)
        return self._chosen[1]

    def keep(self) -> Result:
        """The result of the present answers, which is written to the folder if it is new.

        :meta private:
        """
        answers = self.answers
        if self._result is None or not self._result.answers.says_the_same(answers):
            self._warn_of_contradictions()
            result = Result(self.fitted, self.choose(answers), answers, self.options)
            if self._folder:
                with self._computing_chunks(self.task.whole):
                    result = self._folder.keep(result)
            self._result = result
        return self._result

    def _open(
        self, dataset: Dataset, given: Answers, options: Options, names: RowNames, files: Sequence[str] = ()
    ) -> None:
        self.options, self._names, self._said = options, names, given
        self._offered: set[frozenset[int]] = set()
        self._n_contradictions = 0
        if options.out is not None:
            from dcluster.session.folder.stored_answers import StoredAnswers  # with DuckDB

            self.stored = StoredAnswers(options.out, dataset, options.progress.say)
            self._said = self.stored.added_to(given, files)
        self._prepare(dataset)

    def _prepare(self, dataset: Dataset) -> None:
        """Check the options, sample large data, and claim the folder."""
        options = self.options
        with self._computing_chunks(dataset):
            self.task = Task.of(
                dataset,
                metric=options.metric,
                weights=options.weights,
                n_clusters=options.n_clusters,
                min_cluster_size=options.min_cluster_size,
                outliers=options.outliers,
                own=options.candidates,
                pick=options.pick,
                show=options.show,
                seed=options.seed,
                said=self._said,
            )
        if self.task.sample:
            options.progress.say(f"choosing on a sample of {len(self.task.dataset.X):,} rows")
        self._answers = self.task.local(self._said)
        self._chosen = self._result = self._shown = self._folder = None
        if options.out is not None:
            from dcluster.session.folder.results import ResultsFolder  # with the analyses and the stages
            from dcluster.session.folder.suggestions import forget_dropped

            self._folder = ResultsFolder(options.out, self.task, options)
            self._folder.claim()
            forget_dropped(self.stored, self.task, self._said)

    def _resample(self) -> None:
        """Draw and fit a new sample. If that fails or is interrupted, the session stays as it was."""
        before = vars(self).copy()
        try:
            self.options = replace(self.options, started=time.monotonic())
            self._prepare(self.task.whole)
            self.fit()
        except BaseException:
            vars(self).update(before)
            raise

    def _computing_chunks(self, dataset: Dataset) -> AbstractContextManager[None]:
        return self.options.computing_chunks() if is_lazy(dataset.X) else self.options.progress.chunks()

    def _say(self, said: Answers, local: Answers | None = None) -> None:
        if self.options.out is not None:
            self.stored.save(said.steps, self.task.sample)
        self._said, self._answers = said, local

    def _warn_of_contradictions(self) -> None:
        """Warn if the constraints have more contradictions than when they were last checked."""
        answers = self.answers
        count = contradictions(answers.constraints, answers.n_rows)[0]
        if count > self._n_contradictions:
            ids = self.task.records.names if self.options.command else self._fitted_names.ids
            warn(str(contradiction_warning(answers.constraints, answers.n_rows, ids)))
        self._n_contradictions = count

    @property
    def _fitted_names(self) -> RowNames:
        return self._names.within(self.task.sample)

    def _offer(self, rows: np.ndarray) -> list[Any]:
        self._offered.add(frozenset(self.task.records.numbers[rows].tolist()))
        return self._fitted_names.listed(rows)

    def _rows(self, *names: Any) -> tuple[int, ...]:
        were_offered = all(isinstance(name, Hashable) for name in names) and frozenset(names) in self._offered
        return tuple(sorted(self._names.answered([*names], were_offered=were_offered).tolist()))
