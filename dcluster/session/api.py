"""`select`: a session with no further answers."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from dcluster.aliases import Candidates, Labels, Location, MetricName, MissingValues, Pairs, TableLike
from dcluster.data.tables.arrays import is_lazy
from dcluster.grid.chunks import ChunkCluster
from dcluster.grid.options import WAIT_SECONDS, ClusterOptions
from dcluster.preprocess.datasets.chunked import is_large
from dcluster.session.selection import Selection
from dcluster.session.session import Session

if TYPE_CHECKING:
    from distributed import Client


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
    candidates : mapping, list, DataFrame, array-like, estimator or path, default=None
        Your own labelings, scikit-learn estimators and pipelines, to be ranked with the others: one, a list,
        or a mapping from their names, such as ``{"mine": Birch(n_clusters=7)}``. An estimator is cloned, and
        fitted on up to 10,000 rows in their own units, with categories and texts encoded and gaps filled. A
        pipeline with a ColumnTransformer or a category encoder gets X as it is. A path names a TOML file of
        ``[[candidates]]``.
    default_pool : bool, default=True
        Whether dcluster's own algorithms are fitted too. If False, the pool has just `candidates`.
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
        session = Session(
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
            default_pool=default_pool,
            pick=pick,
            client=cluster.where.client,
            workers=workers,
            wait=wait,
            out=out,
            time_budget=time_budget,
            random_state=random_state,
            progress=progress,
        )
        result = session.keep()
        if result.task.sample and is_lazy(result.task.whole.X):  # the cluster may close, or the file change
            result.compute_passes()
    return session.result()
