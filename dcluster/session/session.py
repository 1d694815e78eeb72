"""`Session`: one dataset with its options, its answers, its edits and its folder."""

import os
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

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
from dcluster.data.tables.columns import folded
from dcluster.errors import InputError
from dcluster.grid.chunks import ChunkCluster
from dcluster.grid.options import WAIT_SECONDS, ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.preprocess.datasets.metrics import check_metric
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.row_names import RowNames
from dcluster.selection.trend import Trend
from dcluster.session import editor
from dcluster.session.core import Core
from dcluster.session.editor import find_cluster
from dcluster.session.options import Options
from dcluster.session.reading import dataset_of, own_candidates, with_index_as_ids
from dcluster.session.result import Result
from dcluster.session.selection import Selection, selection_of
from dcluster.warn import warn

if TYPE_CHECKING:
    from distributed import Client


class Session(Core):
    """Fits the candidates once, takes answers and edits one at a time, and gives a result at any moment.

    It takes the arguments of `select`, which is ``Session(...).result()``.

    An answer is evidence, and may change any cluster. An edit is a decision: it changes just what it names,
    and later answers leave it standing. An edit takes a cluster by its number or its name.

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
        A folder for the fits, the answers and each new result. Every answer and edit is written there
        at once, and a later session, `select` or command goes on from it.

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

    Edits:

    >>> session.rename(0, "north")
    >>> session.preview_split("north", n_clusters=2).n_clusters
    4
    >>> session.split("north", n_clusters=2)
    >>> session.merge([0, 3])
    >>> session.move([5, 6], "north")
    >>> found = session.result()
    >>> found.edits[-1], found.labels[[5, 6]].tolist()
    ('Moved 2 rows to “north”', [0, 0])
    >>> session.use_level(len(found.levels.columns) - 1)
    >>> session.take(rank=2)
    >>> session.choose_afresh()
    """

    _shown: tuple[Result, Selection] | None = None
    _offered: frozenset[frozenset[int]] = frozenset()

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
            The name of a group, old or new, or of a renamed cluster. None stands for "unsure".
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
        if isinstance(group, str) and folded(group) in map(folded, self._renamed().values()):
            group = self.group_called(group)
        self._say(self._said.then(Answer(self._rows(row), None if pd.isna(group) is True else group)))

    def rename(self, cluster: int | str, name: str) -> None:
        """Give a cluster a name.

        Parameters
        ----------
        cluster : int or str
            Its number or its name.
        name : str
            The new one. Another cluster's name is refused: to unite the two, call `merge`.
        """
        result = self.current()
        self.accept(editor.rename(result, find_cluster(result, cluster), name))

    def merge(self, clusters: Iterable[int | str]) -> None:
        """Unite clusters. The union has the first one's number, and the first name that you gave one of them.

        Parameters
        ----------
        clusters : list of int or str
            Two or more, but not all.
        """
        if not pd.api.types.is_list_like(clusters):
            raise InputError(f"merge takes a list of clusters, such as [0, 2], not {clusters!r}.")
        result = self.current()
        self.accept(editor.merge(result, [find_cluster(result, each) for each in clusters]))

    def split(self, cluster: int | str, n_clusters: int | None = None) -> None:
        """Choose a clustering of one cluster's rows, and put its parts in the cluster's place.

        The largest part keeps the number, and a name that you gave.

        Parameters
        ----------
        cluster : int or str
            Its number or its name.
        n_clusters : int, default=None
            The number of parts. By default it is chosen too.
        """
        self.accept(self.proposed_split(find_cluster(self.current(), cluster), n_clusters))

    def preview_split(self, cluster: int | str, n_clusters: int | None = None) -> Selection:
        """The result that `split` would give. Nothing changes.

        Parameters
        ----------
        cluster, n_clusters
            As for `split`.

        Returns
        -------
        preview : `Selection`
            Its `difference` names the parts.
        """
        proposal = self.proposed_split(find_cluster(self.current(), cluster), n_clusters)
        return selection_of(proposal.before.edited(proposal.after.clusters), self._names, f"{proposal.text}.")

    def move(self, rows: Hashable | Iterable[Hashable], cluster: int | str) -> None:
        """Move rows to a cluster. No other row follows them, and later answers leave them there.

        Parameters
        ----------
        rows : int, index label, or list of those
            One row or several. At most 10,000 can be moved in all.
        cluster : int or str
            Its number or its name.
        """
        is_label = (
            isinstance(rows, tuple) and self._names.by_index and isinstance(self._names.index, pd.MultiIndex)
        )
        names = [*rows] if isinstance(rows, Iterable) and not (is_label or isinstance(rows, str)) else [rows]
        result, numbers = self.current(), self._rows(*names)
        with self._computing_chunks(self.task.whole):
            self.accept(editor.move(result, numbers, find_cluster(result, cluster)))

    def take(self, rank: int) -> None:
        """Take one of `Selection.alternatives` in place of the clusters and of the edits so far.

        Parameters
        ----------
        rank : int
            Its `rank`, or that of any other candidate.
        """
        self.accept(editor.take(self.current(), rank))

    def use_level(self, level: int) -> None:
        """Make a coarser or a finer one of `Selection.levels` the clusters. The levels and their names stay.

        Parameters
        ----------
        level : int
            Its position, from 0 for the coarsest.
        """
        self.accept(editor.use_level(self.current(), level))

    def choose_afresh(self) -> None:
        """Follow the answers alone. A cluster that stays much the same keeps its name. It is an edit too."""
        self.accept(self.proposed_afresh())

    def undo(self) -> None:
        """Take back the last answer or edit."""
        self.take_back()

    def result(self) -> Selection:
        """The best clustering, given the constraints, answers and edits so far. The session goes on.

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
        return self.timeline.trends.of(answers)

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

    def _offer(self, rows: np.ndarray) -> list[Any]:
        self._offered |= {frozenset(self.task.records.numbers[rows].tolist())}
        return self._fitted_names.listed(rows)

    def _rows(self, *names: Any) -> tuple[int, ...]:
        were_offered = all(isinstance(name, Hashable) for name in names) and frozenset(names) in self._offered
        return tuple(sorted(self._names.answered([*names], were_offered=were_offered).tolist()))
