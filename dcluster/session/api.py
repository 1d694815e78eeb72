"""`select` and `Session`."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dcluster.aliases import Labelings, Labels, Location, MetricName, MissingValues, Pairs, TableLike
from dcluster.data import ConstraintSet
from dcluster.data.cells.missing import Missing
from dcluster.data.tables.arrays import is_lazy, is_sparse
from dcluster.errors import InputError
from dcluster.grid.chunks import ChunkCluster, on_cluster
from dcluster.grid.options import WAIT_SECONDS, ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.preprocess import Dataset, as_dataset, read_dataset
from dcluster.preprocess.datasets.chunked import is_large
from dcluster.preprocess.datasets.metrics import check_metric
from dcluster.selection.answers.answers import Answers
from dcluster.selection.answers.constraints import contradiction_warning
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.result import Selection
from dcluster.selection.row_names import RowNames
from dcluster.selection.task import FittedTask, Task
from dcluster.session.request import Request
from dcluster.session.session import BaseSession, Keeper
from dcluster.warn import warn

if TYPE_CHECKING:
    from distributed import Client

MOST_LABELLED_AT_ONCE = 10**8  # rows. The labels of more are computed when they are first read.


def select(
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
    candidates: Labels | Labelings | None = None,
    pick: int | None = None,
    client: "Client | None" = None,
    workers: int | None = None,
    wait: float = WAIT_SECONDS,
    out: Location | None = None,
    time_budget: float | None = None,
    random_state: int = 0,
    progress: bool = False,
) -> Selection:
    """Fit a pool of clusterings to the rows of X, and choose by the constraints, or without any.

    With no `client`, `workers` or DASK_SCHEDULER_ADDRESS, a table of ordinary size is fitted on threads of
    this process. The labels are the same wherever the fits run. With over 200,000 rows, the choice is made
    on a sample, and its model labels the others in chunks.

    Parameters
    ----------
    X : array-like, DataFrame, sparse matrix, Dask collection or path
        An array of numbers, unscaled; a sparse matrix; a list of texts; or a DataFrame, whose columns are
        treated as those of a file. A warning says what was encoded, filled in or left out. A path or URL
        names a file or a Parquet folder.
    must_link : array-like of shape (n_pairs, 2), default=None
        Pairs of rows that belong together.
    cannot_link : array-like of shape (n_pairs, 2), default=None
        Pairs that do not. Contradictions give a warning.
    labels : array-like of shape (n_samples,), default=None
        A class for some of the rows, in their order, and -1 or a missing value for the others. The classes
        name the clusters. With `by_index=True`, a Series is aligned by its index.
    by_index : bool, default=None
        True if rows go by the labels of a DataFrame's index, and False if by position from 0. By default
        pairs are read as whichever they can be, and refused if they could be both. Results then name rows by
        position.
    n_clusters : int or (int, int), default=None
        The number of clusters, or a range as (fewest, most). By default, from 2 to 500.
    min_cluster_size : int, default=None
        The fewest rows of a cluster. By default, a cluster with under 1% of the rows and under a tenth of the
        largest one's joins its neighbours, unless it has 15 rows or a constraint.
    outliers : bool, default=False
        Whether rows that lie far from their cluster get the label -1.
    metric : str, default="auto"
        "euclidean", "cosine", "manhattan", "gower", or "precomputed" if X holds distances. "auto" is cosine
        for vectors and text, and else Euclidean on scaled columns.
    weights : dict, default=None
        How much some columns count, by name. With ``{"price": 3}``, the price counts as three columns.
    text : str or list of str, default=None
        The columns of a DataFrame or a file to embed as text.
    text_model : str or path, default=None
        A sentence model's name or folder, or "tfidf".
    missing : list or dict, default=None
        Values that stand for a gap, such as ``[999, "unknown"]``, or ``{"age": [0]}`` for one column. Codes
        such as 999 or -9999 that lie far from a column's other values need not be listed.
    not_missing : list or dict, default=None
        Values that are real, although they look like such codes, or like NA.
    candidates : array-like, list, mapping or DataFrame, default=None
        Your own clusterings, to be ranked with the others: one, a list, a mapping from their names, or the
        columns of a DataFrame.
    pick : int, default=None
        Take the candidate of this rank, such as one of `Selection.alternatives`, in place of the best
        clustering.
    client : distributed.Client, default=None
        A Dask client to fit on, whose cluster is left running.
    workers : int, default=None
        A number of local processes to fit on.
    wait : float, default=30.0
        The seconds to wait for a worker, whenever the cluster has none.
    out : path, default=None
        A folder for the labels, the model, the report and the fits. A later call reuses the fits, keeps
        the clusters' numbers, and uses the answers that the folder holds.
    time_budget : float, default=None
        Seconds. Fits that would not end in time are left out.
    random_state : int, default=0
        The seed.
    progress : bool, default=False
        Whether to report on stderr.

    Returns
    -------
    found : `Selection`
        The labels, the reasons for them, and a model for new rows.

    Raises
    ------
    InputError
        An argument is wrong. Nothing was computed.
    RunError
        The cluster or the store failed, or no candidate succeeded.

    See Also
    --------
    Session : The same, with answers given one at a time.
    ClusterSelector : The same, as a scikit-learn estimator.

    Examples
    --------
    >>> import dcluster
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
    >>> found = dcluster.select(X, must_link=[(0, 1)], cannot_link=[(0, 89)])
    >>> found.n_clusters, found.satisfied
    (3, 2)
    """
    with ChunkCluster(ClusterOptions.of(client, workers, wait)) as cluster:
        if is_lazy(X) or (isinstance(X, str | os.PathLike) and is_large(os.fspath(X))):
            cluster.start()
        found = Session(
            X,
            must_link=must_link,
            cannot_link=cannot_link,
            labels=labels,
            by_index=by_index,
            n_clusters=n_clusters,
            min_cluster_size=min_cluster_size,
            outliers=outliers,
            metric=metric,
            weights=weights,
            text=text,
            text_model=text_model,
            missing=missing,
            not_missing=not_missing,
            candidates=candidates,
            pick=pick,
            client=cluster.where.client,
            workers=workers,
            wait=wait,
            out=out,
            time_budget=time_budget,
            random_state=random_state,
            progress=progress,
        ).result()
        _compute_while_there_are_workers(found)
    return found


def _compute_while_there_are_workers(found: Selection) -> None:
    """The caller may close the cluster next, or change the file."""
    if (sample := found._fitted.task.sample) and is_lazy(sample.whole.X):
        wanted = ["certainty"] * (sample.n_rows <= MOST_HELD)
        wanted += ["_totals", "cbo"] * (sample.n_rows <= MOST_LABELLED_AT_ONCE)
        for name in wanted:
            getattr(found, name)


class Session(BaseSession):
    """Fits the candidates once, takes answers one at a time, and gives a result at any moment.

    It takes the arguments of `select`, which is ``Session(...).result()``.

    Parameters
    ----------
    X : array-like, DataFrame, sparse matrix, Dask collection or path
        The rows, as for `select`.
    must_link, cannot_link, labels, by_index
        What is known at the start, and how rows are named, as for `select`.
    n_clusters, min_cluster_size, outliers, candidates, pick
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
        candidates: Labels | Labelings | None = None,
        pick: int | None = None,
        client: "Client | None" = None,
        workers: int | None = None,
        wait: float = WAIT_SECONDS,
        out: Location | None = None,
        time_budget: float | None = None,
        random_state: int = 0,
        progress: bool = False,
    ) -> None:
        started = time.monotonic()
        where, told = ClusterOptions.of(client, workers, wait), Progress(silent=not progress)
        with ChunkCluster(where) as cluster, told.chunks():
            dataset = _dataset(
                X,
                check_metric(metric),
                weights,
                text,
                text_model,
                Missing.of(missing, not_missing),
                cluster.start,
            )
            names = RowNames(len(dataset.X), X.index if isinstance(X, pd.DataFrame) else None, by_index)
            labelled = {} if labels is None else names.groups(labels)
            given = Answers(names.n_rows, names.constraints(must_link, cannot_link), labelled)
            if by_index and names.index is not None:
                ids, id_column = np.array([*map(str, names.index)], dtype=object), names.index.name
                dataset = replace(
                    dataset,
                    ids=ids,
                    id_column=None if id_column is None else str(id_column),
                    is_id_found=False,
                )
            stored = None
            if out is not None:
                from dcluster.session.folder.stored_answers import StoredAnswers  # with DuckDB

                stored = StoredAnswers(os.fspath(out), dataset, told.say)
                given = stored.added_to(given)
            clusterings = None if candidates is None else names.clusterings(candidates)

            def fit(said: Answers) -> tuple[FittedTask, Keeper]:
                is_first = said is given
                with _running(cluster.where if is_first else where, told, dataset):
                    task = Task.of(
                        dataset,
                        metric=metric,
                        weights=weights,
                        n_clusters=n_clusters,
                        min_cluster_size=min_cluster_size,
                        outliers=outliers,
                        given=clusterings,
                        pick=pick,
                        seed=random_state,
                        said=said,
                        running=partial(_running, where, told, dataset),
                    )
                request = Request(
                    task=task,
                    where=cluster.where if is_first else where,
                    out=out,
                    time_budget=time_budget,
                    started=started if is_first else time.monotonic(),
                    command="dcluster.select(...)",
                    progress=told,
                )
                constraints = task.local(said).constraints
                if is_first:
                    _warn_of(task, constraints, names)
                fit_pool, keep = request.open(constraints)
                return fit_pool(), keep

            super().__init__(fit, given, names, stored.save if stored else None)


@contextmanager
def _running(where: ClusterOptions, progress: Progress, dataset: Dataset) -> Iterator[None]:
    """Rows in memory are labelled where they are."""
    with on_cluster(where) if is_lazy(dataset.X) else nullcontext(), progress.chunks():
        yield


def _warn_of(task: Task, constraints: ConstraintSet, names: RowNames) -> None:
    dataset = task.dataset
    if dataset.treatment:
        warn(f"X: {'; '.join(dataset.treatment)}.")
    if warning := contradiction_warning(constraints, len(dataset.X), names.within(task.sample).ids):
        warn(warning)


def _dataset(
    X: Any,
    metric: str,
    weights: Any,
    text: Any,
    text_model: Any,
    missing: Missing,
    before_chunks: Callable[[], None],
) -> Dataset:
    if not (weights is None or isinstance(weights, Mapping)):
        raise InputError(f"weights maps columns to numbers, as in {{'price': 3}}, and is not {weights!r}.")
    if is_sparse(X) and metric not in ("auto", "cosine", "euclidean"):
        raise InputError(f"select takes a sparse matrix under the cosine or euclidean metric, not {metric}.")
    if isinstance(X, str | os.PathLike):
        reading = {
            "text": [text] if isinstance(text, str) else text or (),
            "text_model": text_model and os.fspath(text_model),
            "missing_values": missing.values,
            "not_missing": missing.real,
        }
        return read_dataset(X, used=[*(weights or ())], before_chunks=before_chunks, **reading)
    if is_lazy(X):
        before_chunks()
    return as_dataset(
        X,
        text=text,
        text_model=text_model,
        used=[*(weights or ())],
        unit=metric != "euclidean",
        missing=None if metric == "precomputed" else missing,
    )
