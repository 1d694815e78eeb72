"""`dcluster.score`: labelings in any usual form, scores as a DataFrame."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from dcluster.aliases import Labelings, Labels, Location, MetricName, TableLike
from dcluster.data import NOISE, as_labels, as_matrix
from dcluster.data.labels.labels import check_order, named_labelings
from dcluster.data.large.chunks import lazy_labels, with_known_chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.distances.given import read_given
from dcluster.distances.metric import Metric
from dcluster.errors import InputError
from dcluster.measures.indices.registry import expand_names
from dcluster.measures.indices.sampled import SAMPLED_ABOVE, estimate_scores
from dcluster.measures.indices.scoring import gather, score_labelings


def score(
    X: TableLike | Location,
    labelings: Labels | Labelings,
    indices: str | Iterable[str] | None = None,
    *,
    metric: MetricName = "euclidean",
    exact: bool = False,
) -> pd.DataFrame:
    """Internal validity indices of clusterings of `X`.

    Parameters
    ----------
    X : array-like, DataFrame, sparse matrix, Dask collection or path
        The rows, as for `knn`. Long work runs on the active Dask client, if there is one.
    labelings : array-like, list of array-like, mapping or DataFrame
        One labeling per item of a sequence or mapping, or per column of a DataFrame; or a single labeling. -1
        and missing labels are noise.
    indices : str or list of str, default=None
        Names, which `dcluster list indices` shows; "package.module:function"; or "all". None is "all", which
        leaves out "gap", and also "stability" and "expected_ari", which only a job computes.
    metric : str, default="euclidean"
        As for `knn`. An index that needs coordinates is computed on unit rows under "cosine", and is
        undefined under "manhattan", "gower" and "precomputed".
    exact : bool, default=False
        Use all rows, however many. By default, with over 200,000 the indices that compare pairs of rows are
        means over ten samples of 5,000.

    Returns
    -------
    scores : DataFrame
        A row per labeling and a column per index, with NaN where the index is undefined. In its `attrs`,
        "reasons" is {labeling: {index: why it is undefined}}, "approximate" lists the indices that were
        estimated from a sample, "intervals" is {labeling: {index: its 95% interval}} where samples of rows
        give one, and "noise_share" is {labeling: the share of its rows that are noise}.

    Examples
    --------
    >>> import dcluster
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> labelings = {"halves": [0, 0, 0, 1, 1, 1], "mixed": [0, 1, 0, 1, 0, 1], "one": [0] * 6}
    >>> scores = dcluster.score(X, labelings, ["silhouette", "dunn"])
    >>> scores.round(2)
              silhouette  dunn
    labeling
    halves          0.87  4.00
    mixed          -0.11  0.09
    one              NaN   NaN
    >>> scores.attrs["reasons"]["one"]["silhouette"]
    'there is only one cluster'
    """
    names = expand_names("all" if indices is None else indices)
    check_order(labelings, X)
    return score_frame(*read_given(X, metric), labelings, names, exact=exact)


def score_frame(
    X: Any, metric: Metric, labelings: Any, names: list[str], *, exact: bool = False
) -> pd.DataFrame:
    """`score`, for a matrix whose metric is settled."""
    X = with_known_chunks(X) if is_lazy(X) else X
    keys, codes = _encode(labelings, X.shape[0])
    if X.shape[0] > SAMPLED_ABOVE and not exact and codes and names:
        scores, margins = estimate_scores(X[:, None] if X.ndim == 1 else X, metric, codes, names)
    else:
        X = as_matrix(gather(X)) if is_lazy(X) else X
        stacked = np.array([*map(np.asarray, codes)], np.int32).reshape(len(codes), X.shape[0])
        scores = score_labelings(metric.space(X), stacked, names)
        margins = np.full(scores.values.shape, np.nan)
    frame = pd.DataFrame(scores.values, index=keys, columns=names)
    frame.attrs = {
        "reasons": {
            key: {name: reason for name, reason in zip(names, reasons, strict=True) if reason}
            for key, reasons in zip(keys, scores.reasons, strict=True)
            if any(reasons)
        },
        "approximate": frame.columns[scores.approximate.any(axis=0)].tolist(),
        "intervals": {
            key: {name: (v - m, v + m) for name, v, m in zip(names, values, own, strict=True) if m >= 0}
            for key, values, own in zip(keys, scores.values.tolist(), margins.tolist(), strict=True)
            if not np.isnan(own).all()
        },
        "noise_share": {key: float((each == NOISE).mean()) for key, each in zip(keys, codes, strict=True)},
    }
    return frame


def _encode(labelings: Any, n_rows: int) -> tuple[pd.Index, list[Any]]:
    """The labelings' names, and their codes. Those of a Dask array or series stay in chunks."""
    if is_lazy(labelings) and hasattr(labelings, "columns"):
        labelings = {name: labelings[name] for name in labelings.columns}
    elif is_lazy(labelings):
        labelings = {0: labelings} if labelings.ndim == 1 else dict(enumerate(labelings))
    named, codes = named_labelings(labelings, "labelings"), []
    for key, labels in named:
        codes.append(lazy_labels(labels) if is_lazy(labels) else as_labels(labels))
        if len(codes[-1]) != n_rows:
            hint = " If its columns are the labelings, transpose it." if len(named) == n_rows else ""
            raise InputError(
                f"Labeling {key!r} has {len(codes[-1]):,} labels, but X has {n_rows:,} rows.{hint}"
            )
    return pd.Index([key for key, _ in named], name="labeling", tupleize_cols=False), codes
